"""Ultralytics' labels: a line for each person, with class, box, joints and perhaps score and id."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.detections import Detections, frame_timeline, unnamed_layout
from gsi_lightning.sources.formats.tables import TextTable, is_number
from gsi_lightning.sources.recording import MAX_FRAMES, Recording, check_limit

BOX_END = 5  # The class and the box come before the joints.
MIN_JOINTS = 12
MIN_JOINED_LINES = 10


class Line(NamedTuple):
    frame: int
    cells: Sequence[str]


def are_labels(rows: list[list[str]]) -> bool:
    """Whether rows start with a class and a box. A frame counter would change in every row."""
    for row in rows:
        if len(row) < BOX_END + 2 * MIN_JOINTS or not row[0].isdecimal():
            return False
        if not all(is_number(cell) and _is_fraction(cell) for cell in row[1:BOX_END]):
            return False
    return 0 < len({row[0] for row in rows}) <= 2


def are_joined_labels(head: list[list[str]], conventions: Conventions) -> bool:
    rows = [list(filter(None, row)) for row in head[:-1] or head]  # The last may be cut off.
    return are_labels(rows) and _shape(min(map(len, rows)), conventions) is not None


def detections(lines: list[Line], conventions: Conventions) -> Detections:
    if conventions.image_size is None:
        raise InputError(
            "its x and y were divided by the image's width and height; set "
            "data.image_size=[WIDTH,HEIGHT]"
        )
    width = int(np.median([len(line.cells) for line in lines]))
    shape = _shape(width, conventions)
    if shape is None:
        raise InputError(
            f"its lines have {width} numbers, which do not fit a box and 17 joints; list the "
            "model's joints in order with data.joints"
        )
    joints, each = shape
    end = BOX_END + joints * each
    lines = [line for line in lines if len(line.cells) >= end]
    try:
        values = np.array([line.cells[BOX_END:end] for line in lines], float)
    except ValueError as error:
        raise InputError(f"a label is not a number ({error}); correct it") from error
    values = values.reshape(len(lines), joints, each)
    scores = values[..., 2] if each == 3 else None
    timeline, frame = frame_timeline([line.frame for line in lines], conventions)
    ids = [_id(line.cells[end:]) for line in lines]
    layout = unnamed_layout(joints, conventions)
    return Detections(timeline, frame, ids, values[..., :2], scores, layout)


def joined_walks(table: TextTable, conventions: Conventions) -> list[Recording]:
    """From the files of all frames put end to end, which loses where each frame began."""
    check_limit(len(table.cells), MAX_FRAMES, "frames")
    if len(table.cells) < MIN_JOINED_LINES:
        raise InputError("it holds the labels of one frame; give the folder that it is in")
    lines = [Line(at, list(filter(None, row))) for at, row in enumerate(table.cells.iter_rows())]
    walks = detections(lines, conventions).walks(conventions)
    spans = sorted((walk.time[0], walk.time[-1]) for walk in walks if len(walk.time))
    if any(start < end for (_, end), (start, _) in pairwise(spans)):
        raise InputError(
            "it holds several people at once or its lines are out of order, and nothing tells "
            "their frames; give the folder that has a file for each frame"
        )
    return walks


def _shape(width: int, conventions: Conventions) -> tuple[int, int] | None:
    """How many joints a line of so many numbers has, and how many values each joint."""
    declared = [] if conventions.joints is None else [len(conventions.layout())]
    for joints in [*declared, 17]:
        for each in (3, 2):
            if width - BOX_END - joints * each in (0, 1, 2):
                return joints, each
    return None


def _id(extras: Sequence[str]) -> str:
    """After the joints may come the box's score, which is a fraction, and then a tracker's id."""
    return extras[-1] if extras and extras[-1].isdecimal() else ""


def _is_fraction(cell: str) -> bool:
    return cell.startswith(("0", "1.0")) or cell == "1" or "e-" in cell
