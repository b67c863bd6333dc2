"""What the columns of a skeleton table hold, by their names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from gsi_lightning.sources.formats.joint_names import bodies_by_affix, names_a_body, standard_names

JointColumns = dict[str, dict[str, int]]
"""For each joint, the columns of its x, y, z and confidence. A joint a row gives no name."""

_VALUE = "x|y|z|conf|confidence|score|visibility|vis|likelihood"
_BARE_VALUE = re.compile(rf"({_VALUE})_?\d*")  # A data frame numbers repeated names, as `y.1`.
_COORDINATES = (
    re.compile(rf"(?P<value>{_VALUE})(?:_|(?=\d)|$)(?P<joint>.*)"),
    re.compile(rf"(?P<joint>.+?)_?(?P<value>{_VALUE})"),
)
_TIME = re.compile(r"t|seconds|(time|timestamp)(_\w+)?")
_PERHAPS_TIME = re.compile(
    r".*(time|stamp|clock|elapsed|tick|second|millis|micros|date).*|(\w+_)?(ts|pts|[mun]?s|[mun]?secs?)"
)
_FRAME = re.compile(r"frame(_?(id|no|nr|num|number|idx|index))?")
_JOINT = re.compile(r"(joint|landmark|keypoint|body_?part|name)(_?(name|id|idx|index|type))?")
_PERSON = re.compile(
    r"(person|body|skeleton|subject|participant|individual|user|player|track)"
    r"(_?(id|no|nr|num|number|idx|index|name))?|(body_?)?(tracking|tracker|pose)_?id|pid"
)
_TICKS_PER_SECOND = {
    1e7: r"100_?ns",
    1e9: r"ns|nsecs?|nanos(econds?)?",
    1e6: r"[uµμ]s|usecs?|micros(econds?)?",
    1e3: r"ms|msecs?|millis(econds?)?",
    1: r"s|secs?|seconds?",
}


@dataclass(frozen=True)
class Header:
    cells: list[str]
    owners: list[str] | None = None
    """Whose each column is, if a row of the header says so."""

    @cached_property
    def names(self) -> list[str]:
        """`Left Knee X (mm)` becomes `left_knee_x`, and a `Y` after it `left_knee_y`."""
        names = list(map(_plain, self.cells))
        joint = ""
        for column, name in enumerate(names):
            bare = _BARE_VALUE.fullmatch(name)
            if bare and joint and bare[1] != "x":
                names[column] = f"{joint}_{bare[1]}"
            else:
                is_named_x = name.endswith("x") and not name.endswith(("index", "box", "idx"))
                joint = name[:-1].rstrip("_") if is_named_x else ""
        return names

    @cached_property
    def joints(self) -> JointColumns:
        return self._joints_in(range(len(self.cells)))

    @cached_property
    def bodies(self) -> dict[str, JointColumns]:
        """The joints of each of the people who stand side by side in the columns."""
        if self.owners:
            columns: dict[str, list[int]] = {}
            for column, owner in enumerate(self.owners):
                columns.setdefault(owner, []).append(column)
            # DeepLabCut gives the points that are nobody's to an individual called `single`.
            bodies = {who: self._joints_in(own) for who, own in columns.items() if who != "single"}
            return {who: joints for who, joints in bodies.items() if joints}
        by_affix = bodies_by_affix(list(self.joints))
        if len(by_affix) < 2:
            return {"": self.joints}
        return {
            affix: {short: self.joints[name] for name, short in names.items()}
            for affix, names in by_affix.items()
        }

    @property
    def has_joint_rows(self) -> bool:
        return "" in self.joints

    @property
    def time(self) -> int | None:
        """A column that must be a clock."""
        return self._first(_TIME)

    @property
    def clocks(self) -> list[int]:
        """That column, and then those that may be a clock, such as `elapsed_time`."""
        return list(dict.fromkeys([*self._all(_TIME), *self._all(_PERHAPS_TIME)]))

    @property
    def frame(self) -> int | None:
        return self._first(_FRAME)

    @property
    def joint(self) -> int | None:
        return self._first(_JOINT)

    @property
    def person(self) -> int | None:
        return self._first(_PERSON)

    def ticks_per_second(self, column: int) -> float | None:
        """The unit that a clock's name gives, as in `time_ms` and `Time (s)`."""
        name = _snake_case(self.cells[column])
        for ticks, units in _TICKS_PER_SECOND.items():
            if re.search(rf"(^|_)({units})$", name):
                return ticks
        return None

    def _joints_in(self, columns: Iterable[int]) -> JointColumns:
        joints: JointColumns = {}
        for column in columns:
            name = self.names[column]
            match = _COORDINATES[0].fullmatch(name) or _COORDINATES[1].fullmatch(name)
            if match:
                value = match["value"] if match["value"] in "xyz" else "confidence"
                joints.setdefault(match["joint"], {}).setdefault(value, column)
        return {joint: own for joint, own in joints.items() if "x" in own and "y" in own}

    def _all(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(self.names) if pattern.fullmatch(name)]

    def _first(self, pattern: re.Pattern[str]) -> int | None:
        return next(iter(self._all(pattern)), None)


def spread_header(rows: list[list[str]]) -> tuple[int, Header] | None:
    """A header whose joints are named above their columns, with the place of its last row."""
    for at, row in enumerate(rows[1:], start=1):
        values = [
            _BARE_VALUE.fullmatch(_plain(cell)) if cell[:1].isalpha() else None for cell in row
        ]
        if sum(value[1] == "x" for value in values if value) > 1:
            header = _joined(rows[:at], row, [value[1] if value else "" for value in values])
            return (at, header) if header else None
    for at, row in enumerate(rows):
        header = _with_implied_axes(row)
        if header:
            return at, header
    return None


def _joined(above: list[list[str]], last: list[str], values: list[str]) -> Header | None:
    """From a row of `x, y, z, x, y, z` and the rows above it, of which one names the joints."""
    labelled = {row[0].lower(): row for row in above}
    names = next((row for row in reversed(above) if names_a_body(standard_names(row))), None)
    if names is None:
        # A title is no row of names, and the columns under it may be `x0, y0, x1, y1`.
        if any(value and _plain(cell) != value for cell, value in zip(last, values, strict=True)):
            return None
        names = labelled.get("bodyparts", above[-1])

    cells, joint = [], ""
    for name, cell, value in zip(names, last, values, strict=True):
        if value == "x" or (value and name):
            joint = name
        cells.append(f"{_plain(joint)}_{value}" if value else cell or name)
    if cells[0].lower() == "coords":  # DeepLabCut's frame numbers have no heading of their own.
        cells[0] = "frame"
    return Header(cells, labelled.get("individuals"))


def _with_implied_axes(row: list[str]) -> Header | None:
    """From `head,,,neck,,,` or `head,head,head,neck,neck,neck`."""
    if not any("kne" in cell.lower() for cell in row):
        return None
    filled = row[:1]
    for cell in row[1:]:
        filled.append(cell or filled[-1])
    runs = [(name, len(list(run))) for name, run in groupby(filled)]
    if not names_a_body(standard_names([name for name, width in runs if width > 1])):
        return None
    cells = []
    for name, width in runs:
        axes = [f"{_plain(name)}_{axis}" for axis in "xyz"[:width]] if width > 1 else [name]
        cells += axes + [""] * (width - len(axes))
    return Header(cells)


def _plain(cell: str) -> str:
    """Without a unit in brackets."""
    return _snake_case(re.sub(r"[(\[].*", "", cell))


def _snake_case(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")
