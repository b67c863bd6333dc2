"""Skeletons in tables: one frame a row or one joint a row, with or without a header."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from gsi_lightning.errors import InputError
from gsi_lightning.skeleton import topology
from gsi_lightning.sources.formats import people, ultralytics
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.detections import without_guesses
from gsi_lightning.sources.formats.gaitgraph import is_gaitgraph, walks_by_subject
from gsi_lightning.sources.formats.headers import Header, JointColumns, spread_header
from gsi_lightning.sources.formats.images import is_image
from gsi_lightning.sources.formats.joint_names import standard_names
from gsi_lightning.sources.formats.tables import TextTable, is_number, read_table
from gsi_lightning.sources.formats.timing import Timeline, is_increasing
from gsi_lightning.sources.recording import MAX_FRAMES, Reader, Recording, check_limit

TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
CUT_OFF = "it is cut off; its last frame is left out"
MAX_JOINTS = 1000
MIN_ROWS = 8  # with most of their joints, for somebody to count as one of several people
MAX_HEADER_ROWS = 12
_UNIT = re.compile(r"[(\[]?(-|[cm]?m|in|ft|px|pixels?|met(er|re)s?)[)\]]?", re.IGNORECASE)


class TableReader(Reader):
    conventions: Conventions = Conventions()

    def read(self, path: Path) -> list[Recording]:
        return people.finished(self._everybody(path))

    def _everybody(self, path: Path) -> list[Recording]:
        table = read_table(path)
        head = table.head()
        if is_gaitgraph(head):
            return walks_by_subject(path, self.conventions.timing())
        if ultralytics.are_joined_labels(head, self.conventions):
            return ultralytics.joined_walks(table, self.conventions)
        spread = spread_header(head[:MAX_HEADER_ROWS])
        for at, row in enumerate(head):
            if spread and at < spread[0]:
                continue
            if _is_data(head, at):
                return people.with_ids({"": partial(self._without_header, table.below(at - 1))})
            header = spread[1] if spread else Header(row)
            if header.joints and at + 1 < len(head):
                has_units = at + 2 < len(head) and _are_units(head[at + 1])
                return self._each_person(table.below(at + has_units), header)
        raise InputError("it holds no coordinates; see docs/data.md for the layouts of tables")

    def _each_person(self, table: TextTable, header: Header) -> list[Recording]:
        """One walk, or one for each id in the header or in a column such as `body_id`."""
        ids = {} if header.person is None else table.split_by(header.person, people.MAX_PEOPLE)
        readers: dict[str, Callable[[], Recording]] = {}
        for person, rows in (ids or {"": table}).items():
            if header.has_joint_rows:
                readers[person] = partial(self._joint_rows, rows, header)
                continue
            for owner, joints in _present_bodies(rows, header).items():
                name = ":".join(filter(None, [person, owner]))
                readers[name] = partial(self._frame_rows, rows, header, joints)
        for person, rows in ids.items():
            if person in readers:
                readers[person] = partial(
                    _on_the_tables_clock, readers[person], rows, table, header
                )
        return people.with_ids(readers)

    def _frame_rows(self, table: TextTable, header: Header, joints: JointColumns) -> Recording:
        layout = self.conventions.layout(list(joints))
        columns = list(joints.values())
        problem = ""
        if len(header.bodies) == 1:  # Of several people, one may well be gone in the last row.
            table, problem = _whole_rows(table, max(max(own.values()) for own in columns))
        axes = "xyz" if self.conventions.dimensions != 2 and _has_depth(joints) else "xy"
        # Joints without a depth that the body does not need are left empty.
        points = np.full((len(table.cells), len(columns), len(axes)), np.nan)
        whole = [at for at, own in enumerate(columns) if set(axes) <= set(own)]
        numbers = table.coordinates([columns[at][axis] for at in whole for axis in axes])
        points[:, whole] = numbers.reshape(len(points), len(whole), len(axes))
        confidence = None
        if all("confidence" in own for own in columns):
            confidence = table.numbers([own["confidence"] for own in columns])
            if header.names[columns[0]["confidence"]].endswith("likelihood"):
                # DeepLabCut gives every joint a place, even when nobody is in view.
                points = without_guesses(points, confidence)
        timeline = self._timeline(table, header)
        return self.conventions.recording(points, layout, timeline, confidence, problem)

    def _joint_rows(self, table: TextTable, header: Header) -> Recording:
        columns = header.joints[""]
        table, problem = _whole_rows(table, max(columns.values()))
        layout, joint = self._joint_of_each_row(table, header)
        frame, first_rows = _frame_of_each_row(table, header, joint)
        check_limit(len(first_rows), MAX_FRAMES, "frames")
        joints = joint.max() + 1
        if np.bincount(frame * joints + joint).max() > 1:
            raise InputError("a frame lists a joint twice; keep one walker in a file")

        axes = [columns[axis] for axis in "xyz" if axis in columns]
        points = np.full((len(first_rows), joints, len(axes)), np.nan)
        points[frame, joint] = table.coordinates(axes)
        confidence = None
        if "confidence" in columns:
            confidence = np.full(points.shape[:2], np.nan)
            confidence[frame, joint] = table.numbers([columns["confidence"]])[:, 0]
        if (frame == frame[-1]).sum() < joints and len(points) > 1:
            points[frame[-1]], problem = np.nan, CUT_OFF
        timeline = self._timeline(table.rows(first_rows), header)
        return self.conventions.recording(points, layout, timeline, confidence, problem)

    def _joint_of_each_row(
        self, table: TextTable, header: Header
    ) -> tuple[tuple[str, ...], Int[np.ndarray, " row"]]:
        if header.joint is None:
            layout = self.conventions.layout()
            return layout, np.arange(len(table.cells)) % len(layout)
        names, joint = table.categories(header.joint)
        check_limit(len(names), MAX_JOINTS, "joints")
        if all(name.isdecimal() for name in names):  # They then go by the order of their numbers.
            _, place = np.unique([int(name) for name in names], return_inverse=True)
            joint = place[joint]
        return self.conventions.layout(names), joint

    def _without_header(self, table: TextTable) -> Recording:
        head = table.head()
        used = [at for at, cells in enumerate(zip(*head, strict=True)) if any(cells)]
        table = TextTable(pl.DataFrame([table.cells.to_series(at) for at in used]))
        if len(used) < 20:
            return self._joint_rows(table, Header(_guess_header([head[0][at] for at in used])))
        layout = self.conventions.layout()
        table, problem = _whole_rows(table, len(used) - 1)
        stamps, values = split_columns(table.coordinates(list(range(len(used)))), len(layout))
        timeline = None if stamps is None else self.conventions.from_clock(stamps)
        return self.conventions.recording(values, layout, timeline, problem=problem)

    def _timeline(self, frames: TextTable, header: Header) -> Timeline | None:
        """From a table with one row for each frame: by its clock, or else by its frame numbers."""
        for column in header.clocks:
            stamps = _with_gaps_filled(frames.clock(column))
            if is_increasing(stamps):
                unit = header.ticks_per_second(column) if is_number(frames.row(0)[column]) else 1
                return self.conventions.from_clock(stamps, unit)
        if header.time is not None and len(frames.cells) > 1 and not self.conventions.fps:
            if is_number(frames.row(0)[header.time]):
                frames.numbers([header.time])  # This names any cell that is not a number.
            raise InputError(
                f"its column {header.cells[header.time]!r} does not hold increasing times; set "
                "data.fps to ignore it"
            )
        if header.frame is None:
            return None
        if is_image(frames.row(0)[header.frame] or "."):  # Images are named in place of numbers.
            return None
        return self.conventions.from_numbers(frames.numbers([header.frame])[:, 0])


def _on_the_tables_clock(
    read: Callable[[], Recording], own_rows: TextTable, table: TextTable, header: Header
) -> Recording:
    """One person's walk, with its times counted from the table's first row and not their own."""
    walk = read()
    column = next(iter(header.clocks), header.frame)
    if column is None:
        return walk
    own, start = own_rows.clock(column), table.rows(np.arange(1)).clock(column)[0]
    if not own[-1] > own[0] > start:
        return walk
    delay = (own[0] - start) / (own[-1] - own[0]) * np.ptp(walk.time)
    return replace(walk, time=walk.time + delay)


def _present_bodies(table: TextTable, header: Header) -> dict[str, JointColumns]:
    """A tracker keeps columns for as many people as it expects, and may leave some empty."""
    if len(header.bodies) == 1:
        return header.bodies
    present = {}
    for owner, joints in header.bodies.items():
        is_known = ~np.isnan(table.coordinates([own["x"] for own in joints.values()]))
        if (is_known.mean(axis=1) > 0.5).sum() >= MIN_ROWS:
            present[owner] = joints
    return present or header.bodies


def _with_gaps_filled(stamps: Float[np.ndarray, " frame"]) -> Float[np.ndarray, " frame"]:
    """A few empty cells in a clock get the times between their neighbours'."""
    known = np.flatnonzero(np.isfinite(stamps))
    if not 0.9 * len(stamps) < len(known) < len(stamps):
        return stamps
    return np.interp(np.arange(len(stamps)), known, stamps[known])


def _has_depth(joints: JointColumns) -> bool:
    """Whether the joints have a z. One that lacks it would otherwise turn the walk into 2D."""
    with_depth = {name for name, own in joints.items() if "z" in own}
    names = zip(joints, standard_names(list(joints)), strict=True)
    needed = [name for name, ours in names if name not in with_depth and ours in topology.JOINTS]
    if with_depth and needed:
        raise InputError(f"{needed[0]} has no z column; add it, or set data.dimensions=2")
    return bool(with_depth)


def _frame_of_each_row(
    table: TextTable, header: Header, joint: Int[np.ndarray, " row"]
) -> tuple[Int[np.ndarray, " row"], Int[np.ndarray, " frame"]]:
    """In a table with one joint a row. Also returns the first row of each frame."""
    for column in [header.frame, *header.clocks]:
        stamps = table.clock(column) if column is not None else np.array([np.nan])
        if np.isfinite(stamps).all():
            _, first_rows, frame = np.unique(stamps, return_index=True, return_inverse=True)
            # A clock that is coarser than the frames cannot tell them apart.
            if column == header.frame or np.bincount(frame).max() <= joint.max() + 1:
                return frame, first_rows
    starts_again = np.diff(joint, prepend=joint[0]) <= 0
    return np.cumsum(starts_again) - 1, np.flatnonzero(starts_again)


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
    """Whether a row is mostly numbers. A title with numbers in it is narrower than the data."""
    filled = sum(map(bool, head[at]))
    if sum(map(is_number, head[at])) < max(2, filled / 2):
        return False
    usually_filled = np.median([sum(map(bool, row)) for row in head[at:]])
    return bool(filled > usually_filled / 2)


def _whole_rows(table: TextTable, last_column: int) -> tuple[TextTable, str]:
    if len(table.cells) > 1 and table.row(-2)[last_column] and not table.row(-1)[last_column]:
        return TextTable(table.cells[:-1]), CUT_OFF
    return table, ""


def _are_units(row: list[str]) -> bool:
    return not any(map(is_number, row)) and any(map(_UNIT.fullmatch, row))
