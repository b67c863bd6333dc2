"""Skeletons in tables: one frame a row or one joint a row, with or without a header."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.tables import TextTable, is_number, read_table
from gsi_lightning.sources.recording import MAX_FRAMES, Reader, Recording, check_limit

TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
CUT_OFF = "it is cut off; its last frame is left out"
_VALUE = "x|y|z|conf|confidence|score|visibility|vis"
_COLUMN_NAMES = (
    re.compile(rf"(?P<value>{_VALUE})(?:_|(?=\d)|$)(?P<joint>.*)"),
    re.compile(rf"(?P<joint>.+?)_?(?P<value>{_VALUE})"),
)
_TIME = re.compile(r"t|seconds|(time|timestamp)(_\w+)?")
_UNIT = re.compile(r"[(\[]?(-|[cm]?m|px|pixels?|met(er|re)s?)[)\]]?", re.IGNORECASE)
_FRAME = re.compile(r"frame(_?(id|no|nr|num|number|idx|index))?")
_JOINT = re.compile(r"(joint|landmark|keypoint|body_?part|name)(_?(name|id|idx|index|type))?")


class TableReader(Reader):
    conventions: Conventions = Conventions()

    def read(self, path: Path) -> list[Recording]:
        table = read_table(path)
        head = table.head()
        for at, row in enumerate(head):
            if sum(map(is_number, row)) >= max(2, sum(map(bool, row)) / 2) and _is_data(head, at):
                return [self._without_header(table.below(at - 1))]
            header = [_plain(cell) for cell in row]
            if (joints := joint_columns(header)) and at + 1 < len(head):
                read = self._joint_rows if "" in joints else self._frame_rows
                units = at + 2 < len(head) and _are_units(head[at + 1])
                return [read(table.below(at + units), header, joints)]
        raise InputError("it holds no coordinates; see docs/data.md for the layouts of tables")

    def _frame_rows(
        self, table: TextTable, header: list[str], joints: dict[str, dict[str, int]]
    ) -> Recording:
        layout = self.conventions.layout(list(joints))
        shared = set.intersection(*map(set, joints.values()))
        table, problem = _whole_rows(table, max(max(c.values()) for c in joints.values()))
        values = {
            key: table.numbers([columns[key] for columns in joints.values()]) for key in shared
        }
        points = np.stack([values[axis] for axis in "xyz" if axis in values], axis=-1)
        time = self._time(table, header)
        return self.conventions.recording(points, layout, time, values.get("confidence"), problem)

    def _joint_rows(
        self, table: TextTable, header: list[str], joints: dict[str, dict[str, int]]
    ) -> Recording:
        columns = joints[""]
        table, problem = _whole_rows(table, max(columns.values()))
        time = self._time(table, header, repeated=True)
        if (name_column := _find(_JOINT, header)) is None:
            layout = self.conventions.layout()
            joint: np.ndarray = np.arange(len(table.cells)) % len(layout)
        else:
            known, joint = table.categories(name_column)
            check_limit(len(known), 1000, "joints")
            if all(name.isdecimal() for name in known):
                joint = np.unique(list(map(int, known)), return_inverse=True)[1][joint]
            layout = self.conventions.layout(known)
        if time is None:  # A frame ends where the order of the joints starts again.
            frame: np.ndarray = np.cumsum(np.diff(joint, prepend=-1) <= 0)
        else:
            time, frame = np.unique(time, return_inverse=True)
        check_limit(frame.max() + 1, MAX_FRAMES, "frames")
        keys = [key for key in ("x", "y", "z", "confidence") if key in columns]
        values = np.full((frame.max() + 1, joint.max() + 1, len(keys)), np.nan)
        if np.bincount(frame * values.shape[1] + joint).max() > 1:
            raise InputError("a frame lists a joint twice; keep one walker in a file")
        values[frame, joint] = table.numbers([columns[key] for key in keys])
        if (frame == frame[-1]).sum() < values.shape[1] and len(values) > 1:
            values[frame[-1]], problem = np.nan, CUT_OFF
        confidence = values[..., -1] if "confidence" in columns else None
        points = values[..., : len(keys) - ("confidence" in columns)]
        return self.conventions.recording(points, layout, time, confidence, problem)

    def _without_header(self, table: TextTable) -> Recording:
        head = table.head()
        used = [at for at, cells in enumerate(zip(*head, strict=True)) if any(cells)]
        table = TextTable(pl.DataFrame([table.cells.to_series(at) for at in used]))
        if len(used) < 20:
            header = _guess_header([head[0][at] for at in used])
            return self._joint_rows(table, header, joint_columns(header))
        layout = self.conventions.layout()
        table, problem = _whole_rows(table, len(used) - 1)
        stamps, values = split_columns(table.numbers(list(range(len(used)))), len(layout))
        time = None if stamps is None else self.conventions.seconds(stamps)
        return self.conventions.recording(values, layout, time, problem=problem)

    def _time(
        self, table: TextTable, header: list[str], repeated: bool = False
    ) -> np.ndarray | None:
        """Each row's time in seconds, if the table has times or frame numbers."""
        clock, counter = _find(_TIME, header), _find(_FRAME, header)
        if clock is not None and not is_number(table.row(0)[clock]):
            if self.conventions.fps is None:
                raise InputError(f"its time {table.row(0)[clock]!r} is no number; set data.fps")
            clock = None
        if (column := counter if clock is None else clock) is None:
            return None
        stamps = table.numbers([column])[:, 0]
        stamps, row = np.unique(stamps, return_inverse=True) if repeated else (stamps, slice(None))
        return self.conventions.seconds(stamps, counted=clock is None)[row]


def joint_columns(header: list[str]) -> dict[str, dict[str, int]]:
    """For each joint in a header, the columns of its x, y, z and confidence."""
    joints: dict[str, dict[str, int]] = {}
    for at, name in enumerate(header):
        if match := next(filter(None, (form.fullmatch(name) for form in _COLUMN_NAMES)), None):
            key = match["value"] if match["value"] in "xyz" else "confidence"
            joints.setdefault(match["joint"], {}).setdefault(key, at)
    return {joint: columns for joint, columns in joints.items() if {"x", "y"} <= set(columns)}


def split_columns(rows: np.ndarray, joints: int) -> tuple[np.ndarray | None, np.ndarray]:
    """Times, if any, and (frame, joint, value) from unnamed columns."""
    each, extra = divmod(rows.shape[1], joints)
    if extra > 2 or not 2 <= each <= 5:
        raise InputError(f"its {rows.shape[1]} columns do not fit the {joints} of data.joints")
    values = rows[:, extra:].reshape(len(rows), joints, each)
    if (np.diff(values[:1, :, 0]) == 1).all():  # Each joint starts with its own index.
        values = values[..., 1:]
    # Beside a frame counter, the other column is the clock.
    leading = sorted(rows[:, :extra].T, key=lambda column: (np.diff(column) == 1).all())
    return leading[0] if leading else None, values[..., :4]


def _guess_header(row: list[str]) -> list[str]:
    """`[frame,] [joint,] x, y, z`, as in KGBD and GRIDDS."""
    lead = ["frame"] if row[0].isdecimal() and len(row) > 3 else []
    if not is_number(row[len(lead)]) or (lead and row[1].isdecimal() and len(row) > 4):
        lead.append("joint")
    if len(row) < len(lead) + 2:
        raise InputError("its rows have too few columns for a joint's x and y")
    return [*lead, "x", "y", "z"][: len(row)]


def _is_data(head: list[list[str]], at: int) -> bool:
    """A title with numbers in it is narrower than the rows below."""
    return sum(map(bool, head[at])) > np.median([sum(map(bool, row)) for row in head[at:]]) / 2


def _whole_rows(table: TextTable, last_column: int) -> tuple[TextTable, str]:
    if len(table.cells) > 1 and table.row(-2)[last_column] and not table.row(-1)[last_column]:
        return TextTable(table.cells[:-1]), CUT_OFF
    return table, ""


def _plain(cell: str) -> str:
    """`Left Knee X (mm)` becomes `left_knee_x`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"[(\[].*", "", cell.lower())).strip("_")


def _are_units(row: list[str]) -> bool:
    return not any(map(is_number, row)) and any(map(_UNIT.fullmatch, row))


def _find(pattern: re.Pattern[str], header: list[str]) -> int | None:
    return next((at for at, name in enumerate(header) if pattern.fullmatch(name)), None)
