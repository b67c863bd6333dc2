"""TRC files of joint centres, as OpenCap, Pose2Sim and Sports2D write them."""

from functools import partial
from pathlib import Path

import numpy as np
from jaxtyping import Float

from gsi_lightning.errors import InputError
from gsi_lightning.skeleton import topology
from gsi_lightning.skeleton.cleaning import mark_missing
from gsi_lightning.skeleton.plausibility import METRES_PER, up_axis
from gsi_lightning.sources.formats import people
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.joint_names import estimator_names, names_a_body
from gsi_lightning.sources.formats.tables import TextTable, is_number, read_table
from gsi_lightning.sources.formats.timing import Timeline, is_increasing
from gsi_lightning.sources.recording import Reader, Recording

UNITS = {unit: unit for unit in METRES_PER} | {"meters": "m", "millimeters": "mm", "inches": "in"}


class TrcReader(Reader):
    """Its header has a row of facts, such as the unit, and a row of the markers' names."""

    conventions: Conventions = Conventions()

    def read(self, path: Path) -> list[Recording]:
        walks = people.with_ids({"": partial(self._walk, read_table(path))})
        return people.finished(walks)

    def _walk(self, table: TextTable) -> Recording:
        head = table.head()
        starts = [row[0].lower() for row in head]
        if "frame#" not in starts or "datarate" not in starts[: starts.index("frame#")]:
            raise InputError("it lacks the rows DataRate and Frame# of a TRC file; export it again")
        facts_at, names_at = starts.index("datarate"), starts.index("frame#")
        facts = dict(zip(map(str.lower, head[facts_at]), head[facts_at + 1], strict=True))
        names = list(filter(None, head[names_at][2:]))
        first = next((at for at in range(names_at, len(head)) if is_number(starts[at])), None)
        if first is None:
            raise InputError("it holds no frames")
        if table.cells.width < 2 + 3 * len(names):
            raise InputError(f"it lacks three columns for each of its {len(names)} markers")

        numbers = table.below(first - 1).numbers(list(range(2 + 3 * len(names))))
        points = numbers[:, 2:].reshape(len(numbers), len(names), 3)
        layout = self._layout(names)
        conventions = self.conventions.with_defaults(unit=UNITS.get(facts.get("units", "").lower()))
        if not np.nan_to_num(points[..., 2]).any():
            # Sports2D leaves z at 0. It calls both its metres and its pixels `m`, and only the
            # pixels count downwards.
            points = mark_missing(points[..., :2])
            joints, _ = topology.to_gsi17(points, np.isnan(points[..., 0]), layout)
            conventions = conventions.with_defaults(up="y" if up_axis(joints) == "y" else "-y")
        timeline = self._timeline(numbers[:, 0], numbers[:, 1], facts.get("datarate", ""))
        return conventions.recording(points, layout, timeline, problem=_lost(facts, len(points)))

    def _layout(self, names: list[str]) -> tuple[str, ...]:
        own = estimator_names(names)
        if names_a_body(own) and not topology.lacking_joints([*own, "head"]):
            return own
        if self.conventions.joints is None:
            raise InputError(
                f"its markers, such as {', '.join(names[:3])}, are not named as joint centres; "
                "export those, or list all markers in order with data.joints"
            )
        return self.conventions.layout()

    def _timeline(
        self, frames: Float[np.ndarray, " frame"], times: Float[np.ndarray, " frame"], rate: str
    ) -> Timeline:
        if is_increasing(times):
            return self.conventions.from_clock(times, ticks_per_second=1)
        own_fps = float(rate) if rate.replace(".", "", 1).isdecimal() else None
        return self.conventions.from_numbers(frames, own_fps)


def _lost(facts: dict[str, str], frames: int) -> str:
    """Some writers count one frame more than they write."""
    promised = facts.get("numframes", "")
    if promised.isdecimal() and int(promised) > frames + 1:
        return f"it is cut off after {frames} of its {promised} frames"
    return ""
