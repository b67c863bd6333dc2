"""A `manifest.csv`, which lists a dataset's files with their labels."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from gsi_lightning.errors import InputError
from gsi_lightning.names import label_key, name_key, without_zero_decimals
from gsi_lightning.sources.formats.tables import read_table
from gsi_lightning.sources.labels import unify
from gsi_lightning.sources.source import Label

NAME = "manifest.csv"
# Each column, with the other names that it goes by. Case and punctuation do not count.
COLUMNS = {
    "path": ("path", "file", "filename", "filepath"),
    "subject": ("subject", "subjectid", "person", "personid", "participant", "participantid"),
    "walk": ("walk", "walkid", "trial", "sequence", "take"),
    "view": ("view", "viewangle", "viewpoint", "angle", "camera", "cameraangle", "cam"),
    "condition": ("condition", "covariate", "cond"),
    "split": ("split", "set", "subset", "partition"),
    "track": ("track", "trackid"),
}
SPLITS = {
    "train": "train",
    "training": "train",
    "gallery": "gallery",
    "probe": "probe",
    "query": "probe",
    "test": "test",
    "testing": "test",
}


class Listed(NamedTuple):
    """A file of a dataset. Of several people in it, the label is that of the `track`."""

    path: Path
    label: Label
    track: str = ""


def find_manifest(root: Path) -> Path | None:
    return next((path for path in root.iterdir() if path.name.lower() == NAME), None)


def read_manifest(path: Path) -> list[Listed]:
    try:
        table = read_table(path)
        headers = [_named_columns(row) for row in table.head()]
        at = next((at for at, own in enumerate(headers) if {"path", "subject"} <= set(own)), None)
        if at is None:
            raise InputError("it needs a header with the columns path and subject")
        columns, body = headers[at], table.below(at)
        rows = [body.row(number) for number in range(len(body.cells))]
        if not rows:
            raise InputError("it lists no walks; add a row for each")
        columns |= _split_column(rows, columns)
        entries = [_entry(path.parent, {k: row[at] for k, at in columns.items()}) for row in rows]
        labels = unify([entry.label for entry in entries])
        return _each_once(
            [each._replace(label=label) for each, label in zip(entries, labels, strict=True)]
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _named_columns(header: list[str]) -> dict[str, int]:
    cells = [re.sub(r"[(\[].*|[\W_]", "", cell.lower()) for cell in header]
    columns = {}
    for column, names in COLUMNS.items():
        found = [cells.index(name) for name in names if name in cells]
        if found:
            columns[column] = found[0]
    return columns


def _split_column(rows: list[list[str]], columns: dict[str, int]) -> dict[str, int]:
    """Under any name, a column that says who trains must not be ignored."""
    if "split" in columns:
        return {}
    for at, cells in enumerate(zip(*rows, strict=True)):
        if (
            at not in columns.values()
            and sum(cell.lower() in SPLITS for cell in cells) > len(rows) / 2
        ):
            return {"split": at}
    return {}


def _entry(root: Path, row: dict[str, str]) -> Listed:
    if not row["path"] or not row["subject"]:
        raise InputError(f"the row {', '.join(filter(None, row.values()))} lacks a path or subject")
    split = name_key(row.get("split", ""))
    if split and split not in SPLITS:
        raise InputError(
            f"the split {row['split']!r} is none of train, gallery, probe and test; validation "
            "subjects are written as train, and held out by validation=true"
        )
    path = root / row["path"].replace("\\", "/")
    track = without_zero_decimals(row.get("track", ""))
    walk = without_zero_decimals(row.get("walk", "")) or path.stem
    view, condition = row.get("view", ""), row.get("condition", "")
    return Listed(path, Label(row["subject"], walk, view, condition, SPLITS.get(split, "")), track)


def _each_once(entries: list[Listed]) -> list[Listed]:
    """A row may be repeated, but a file can have two labels only for two of its tracks."""
    files: dict[str, dict[str, Listed]] = {}
    for entry in entries:
        tracks = files.setdefault(os.path.normcase(os.path.abspath(entry.path)), {})
        first = tracks.setdefault(label_key(entry.track), entry)
        if first.label != entry.label:
            both = " and as ".join(" ".join(filter(None, each.label)) for each in (first, entry))
            raise InputError(f"{entry.path} is listed as {both}; keep one of the rows")
        if "" in tracks and len(tracks) > 1:
            raise InputError(f"{entry.path} is listed with and without a track; give each row one")
    return [entry for tracks in files.values() for entry in tracks.values()]
