"""Delimited text as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from charset_normalizer import from_bytes
from jaxtyping import Float, Int

from gsi_lightning.errors import InputError
from gsi_lightning.sources.recording import MAX_BYTES, check_limit

# The comma comes late, because in a file with another separator it may be the decimal mark.
SEPARATORS = ("\t", ";", "|", ",")
MISSING = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "?"]
MAX_COLUMNS = 10_000
SAMPLE_LINES = 40


@dataclass(frozen=True)
class TextTable:
    """Cells as text, without empty rows. Whatever stands above the data is still there."""

    cells: pl.DataFrame

    def row(self, at: int) -> list[str]:
        return [(cell or "").strip() for cell in self.cells.row(at)]

    def head(self) -> list[list[str]]:
        return [[(cell or "").strip() for cell in row] for row in self.cells[:SAMPLE_LINES].rows()]

    def categories(self, column: int) -> tuple[list[str], Int[np.ndarray, " row"]]:
        """A column's values in the order in which they first come, and each row's among them.

        Values that differ only in letter case or punctuation are one.
        """
        cells = self.cells.to_series(column)
        spellings = cells.unique(maintain_order=True).to_list()
        names = [re.sub(r"[\W_]", "", spelling or "").lower() for spelling in spellings]
        number = {name: at for at, name in enumerate(dict.fromkeys(names))}
        if None in spellings:
            raise InputError(f"column {column + 1} has an empty cell; fill it in")
        codes = cells.cast(pl.Enum(spellings)).to_physical().to_numpy()
        return list(number), np.array([number[name] for name in names])[codes]

    def below(self, at: int) -> "TextTable":
        return TextTable(self.cells[at + 1 :])

    def text(self, column: int) -> pl.Series:
        return self.cells.to_series(column).fill_null("").str.strip_chars()

    def numbers(self, columns: list[int]) -> Float[np.ndarray, "row column"]:
        """NaN for an empty cell; an error for one that holds something else than a number."""
        values = np.empty((len(self.cells), len(columns)))
        for at, column in enumerate(columns):
            cells = self.cells.to_series(column)
            parsed = cells.cast(pl.Float64, strict=False)
            if parsed.null_count() > cells.null_count():
                parsed = _parse_loosely(self.text(column))
            values[:, at] = parsed.to_numpy()
        return values


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", cell, re.IGNORECASE))


def read_table(path: Path) -> TextTable:
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    if not decoded:
        raise InputError("it is not text; save it as CSV in UTF-8")
    # Valid UTF-8 is never meant as anything else, however few of its characters show that.
    best = max(decoded, key=lambda match: "utf_8" in match.could_be_from_charset)
    text = str(best).lstrip("\ufeff\r\n")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    sample = [
        line for line in text[:200_000].split("\n", 4 * SAMPLE_LINES)[:-1] or [text] if line.strip()
    ]
    if not sample:
        raise InputError("it is empty")
    try:
        separator = next((mark for mark in SEPARATORS if _separates(mark, sample)), None)
        if separator is None or (
            separator == "," and re.match(r"\s*\S+,\d+ +\S+,\d+ ", sample[-1])
        ):
            text, separator = re.sub(r" +", " ", re.sub(r"(?m)^ +", "", text)), " "
        width = max(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))
        check_limit(width, MAX_COLUMNS, "columns")
        # A header of our own sets the width, whatever the file's first line is.
        header = separator.join(map(str, range(width)))
        text = f"{header}\n{text}"
        cells = pl.read_csv(
            text.encode(),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except (csv.Error, pl.exceptions.PolarsError) as error:
        raise InputError("it is not a well-formed table; check its quotation marks") from error
    if re.search(r"\n[\s,;|\"]", text):  # Only such a row can be empty.
        cells = cells.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    return TextTable(cells)


def _separates(mark: str, lines: list[str]) -> bool:
    lines = lines[-SAMPLE_LINES:]
    widths = Counter(len(row) > 1 for row in csv.reader(lines, delimiter=mark))
    return widths[True] > widths[False]


def _parse_loosely(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace("\u2212", "-")
    if cells.str.contains(",").any() and cells.str.contains(".", literal=True).any():
        raise InputError(
            f"{cells.filter(cells.str.contains(','))[0]!r} stands in a column with decimal points;"
            " save the numbers without thousands separators"
        )
    parsed = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    wrong = parsed.is_null() & ~cells.str.to_lowercase().is_in(MISSING)
    if wrong.any():
        at = wrong.arg_true()[0]
        raise InputError(f"{cells[at][:40]!r} in data row {at + 1} is not a number; correct it")
    return parsed
