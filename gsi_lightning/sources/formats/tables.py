"""Delimited text as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from charset_normalizer import from_bytes
from jaxtyping import Float, Int

from gsi_lightning.errors import InputError
from gsi_lightning.names import label_key
from gsi_lightning.sources.recording import MAX_BYTES, MAX_FRAMES, check_limit

# The comma comes late, because in a file with another separator it may be the decimal mark.
SEPARATORS = ("\t", ";", "|", ",")
MISSING = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "?"]
MAX_COLUMNS = 10_000
MAX_ROWS = 10_000_000  # with one joint a row: 500,000 frames of 20 joints
SAMPLE_LINES = 40
START_BYTES = 2**17
TIME_OF_DAY = r"(?:([0-9]{1,2}):)?([0-9]{1,2}):([0-9]{2}(?:\.[0-9]+)?)"
GROUPED = r"^[-+\u2212]?[1-9]\d{0,2}([.,]\d{3})+$"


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

    def below(self, at: int) -> TextTable:
        return TextTable(self.cells[at + 1 :])

    def rows(self, chosen: Int[np.ndarray, " row"]) -> TextTable:
        return TextTable(self.cells[chosen])

    def split_by(self, column: int, limit: int) -> dict[str, TextTable]:
        """The rows of each value in a column. Rows where it is empty belong to none."""
        cells = self.text(column)
        spellings = cells.unique(maintain_order=True).to_list()
        check_limit(len(spellings), limit, f"different values in column {column + 1}")
        groups: dict[str, list[str]] = {}
        for spelling in spellings:
            if spelling.lower() not in MISSING:
                groups.setdefault(label_key(spelling), []).append(spelling)
        return {key: TextTable(self.cells.filter(cells.is_in(own))) for key, own in groups.items()}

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

    def coordinates(self, columns: list[int]) -> Float[np.ndarray, "row column"]:
        """Like `numbers`, but `2,586` beside `471` is a whole number with its thousands marked."""
        # The first rows settle it for nearly every table, without a look at the others.
        sample = [
            row[column] or "" for row in self.cells[:SAMPLE_LINES].rows() for column in columns
        ]
        marked = [cell.strip() for cell in sample if "." in cell or "," in cell]
        if not all(re.search(GROUPED, cell) for cell in marked):
            return self.numbers(columns)
        cells = [self.text(column) for column in columns]
        if not _have_grouped_thousands(pl.concat(cells)):
            return self.numbers(columns)
        whole = pl.DataFrame([own.str.replace_all(r"[.,]", "") for own in cells])
        return TextTable(whole).numbers(list(range(len(columns))))

    def clock(self, column: int) -> Float[np.ndarray, " row"]:
        """Numbers, or seconds from text such as `2024-05-01 09:30:00.033`. NaN for the rest."""
        with suppress(InputError):
            return self.coordinates([column])[:, 0]
        parts = self.text(column).str.replace(",", ".").str.extract_groups(TIME_OF_DAY)
        hours, minutes, seconds = parts.struct.unnest().cast(pl.Float64).to_numpy().T
        total = 3600 * np.nan_to_num(hours) + 60 * minutes + seconds
        return np.unwrap(total, period=24 * 3600)  # A recording may run past midnight.


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+\u2212]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?", cell))


def file_start(path: Path) -> str:
    """Enough of a text file's ASCII to tell what kind of file it is."""
    with path.open("rb") as file:
        start = file.read(START_BYTES)
    return start.replace(b"\0", b"").decode("ascii", "ignore")  # UTF-16 has a zero in each letter.


def read_table(path: Path) -> TextTable:
    _check_size(path)
    text = _decode(path)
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


def _check_size(path: Path) -> None:
    """Count the rows of a large file in passing, since parsing takes several times its size."""
    size = path.stat().st_size
    check_limit(size, MAX_BYTES, "bytes")
    if size < 10 * MAX_FRAMES:
        return
    rows = 0
    with path.open("rb") as file:
        start = file.read(2**20)
        line_end = b"\n" if b"\n" in start else b"\r"
        file.seek(0)
        for block in iter(lambda: file.read(2**24), b""):
            rows += block.count(line_end)
    numbers_in_a_row = len(re.findall(rb"\d[\d.]*", start.replace(b"\0", b""))) / (
        start.count(line_end) + 1
    )
    if numbers_in_a_row > 30:  # Only a whole frame has so many.
        check_limit(rows - SAMPLE_LINES, MAX_FRAMES, "frames")
    check_limit(rows - SAMPLE_LINES, MAX_ROWS, "rows")


def _decode(path: Path) -> str:
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    if not decoded:
        raise InputError("it is not text; save it as CSV in UTF-8")
    # Valid UTF-8 is never meant as anything else, however few of its characters show that.
    best = max(decoded, key=lambda match: "utf_8" in match.could_be_from_charset)
    text = str(best).lstrip("\ufeff\r\n")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _have_grouped_thousands(cells: pl.Series) -> bool:
    """Whether every mark has three digits after it, and the numbers below 1,000 have no mark.

    Decimals would also show in a number below 1, as `0,795`, or in those that are not whole.
    """
    marked = cells.filter(cells.str.contains(r"[.,]"))
    if marked.is_empty() or not marked.str.contains(GROUPED).all():
        return False
    return bool(cells.str.contains(r"^[-+\u2212]?\d{2,3}$").any())


def _separates(mark: str, lines: list[str]) -> bool:
    lines = lines[-SAMPLE_LINES:]
    widths = Counter(len(row) > 1 for row in csv.reader(lines, delimiter=mark))
    return widths[True] > widths[False]


def _parse_loosely(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace("\u2212", "-")
    if cells.str.contains(",").any() and cells.str.contains(".", literal=True).any():
        cells = _without_thousands_marks(cells)
    parsed = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    wrong = parsed.is_null() & ~cells.str.to_lowercase().is_in(MISSING)
    if wrong.any():
        at = wrong.arg_true()[0]
        raise InputError(f"{cells[at][:40]!r} in data row {at + 1} is not a number; correct it")
    return parsed


def _without_thousands_marks(cells: pl.Series) -> pl.Series:
    """In a column with both marks, `2,586.4` or `2.586,4` shows which of them is which."""
    for thousands, decimal in (",.", ".,"):
        form = rf"^[-+]?\d{{1,3}}([{thousands}]\d{{3}})+"
        marked = cells.filter(cells.str.contains(thousands, literal=True))
        has_both = marked.str.contains(decimal, literal=True).any()
        if has_both and marked.str.contains(rf"{form}([{decimal}]\d*)?$").all():
            return cells.str.replace_all(thousands, "", literal=True)
    raise InputError(
        f"{cells.filter(cells.str.contains(','))[0]!r} stands in a column with decimal points; "
        "save all numbers with one decimal mark, and without thousands separators"
    )
