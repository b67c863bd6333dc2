"""What the columns of a skeleton table hold, by their names."""

import re
from dataclasses import dataclass
from functools import cached_property

JointColumns = dict[str, dict[str, int]]
"""For each joint, the columns of its x, y, z and confidence. A joint a row gives no name."""

_VALUE = "x|y|z|conf|confidence|score|visibility|vis"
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

    @cached_property
    def names(self) -> list[str]:
        """`Left Knee X (mm)` becomes `left_knee_x`."""
        return [_snake_case(re.sub(r"[(\[].*", "", cell)) for cell in self.cells]

    @cached_property
    def joints(self) -> JointColumns:
        joints: JointColumns = {}
        for column, name in enumerate(self.names):
            match = _COORDINATES[0].fullmatch(name) or _COORDINATES[1].fullmatch(name)
            if match:
                value = match["value"] if match["value"] in "xyz" else "confidence"
                joints.setdefault(match["joint"], {}).setdefault(value, column)
        return {joint: own for joint, own in joints.items() if "x" in own and "y" in own}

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

    def _all(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(self.names) if pattern.fullmatch(name)]

    def _first(self, pattern: re.Pattern[str]) -> int | None:
        return next(iter(self._all(pattern)), None)


def _snake_case(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")
