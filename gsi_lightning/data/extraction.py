"""A recording to aligned gait cycles. Training and recognition both go through here."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from gsi_lightning.errors import InputError
from gsi_lightning.settings import Settings
from gsi_lightning.silhouette.cycles import mean_silhouette, silhouette_strides
from gsi_lightning.silhouette.frames import HEIGHT, WIDTH
from gsi_lightning.skeleton import alignment, cleaning, cycles, strides, topology
from gsi_lightning.sources.recording import Modality, Recording

Kind = Literal["3D skeletons", "2D poses", "silhouettes"]
NO_CYCLE = "no gait cycle; it needs two steps with the whole body in view, at the right data.fps"


@dataclass(frozen=True)
class Extraction:
    """A walk's cycles, and what it took to get them."""

    cycles: np.ndarray
    """One record of `CycleExtractor.dtype` for each cycle."""
    kind: Kind
    detected: int = 0
    """Frames that show the walker."""
    bridged: int = 0
    splits: int = 0
    partial: bool = False
    """It shows walking but no whole cycle, so all of its frames stand in for one."""

    @property
    def disjoint(self) -> np.ndarray:
        """The cycles that do not overlap. The others serve training alone."""
        return self.cycles[self.cycles["disjoint"]]


class CycleExtractor(Settings):
    needs: frozenset[Modality] = frozenset({"skeleton"})
    frames: int = Field(30, ge=4, le=1024)
    heading: alignment.Heading = "auto"

    @cached_property
    def dtype(self) -> np.dtype:
        fields: list[tuple] = [("span", "<f4", 2)]
        if "skeleton" in self.needs:
            fields += [("joints", "<f4", (self.frames, 17, 3)), ("hidden", "?", (self.frames, 17))]
        if "silhouette" in self.needs:
            fields += [("energy", "u1", (HEIGHT, WIDTH))]
        return np.dtype([*fields, ("disjoint", "?")])

    def key(self) -> str:
        return f"{self.dtype} {self.heading}"

    def extract(self, recording: Recording) -> Extraction:
        lacking = self.needs - recording.modalities
        if "skeleton" in lacking:
            raise InputError("it holds silhouettes only; use representation=gei, or give videos")
        if "silhouette" in lacking:
            raise InputError("it holds a skeleton only; a GEI needs silhouettes or videos")
        if recording.energy is not None:
            ready = np.zeros(1, self.dtype)
            ready["energy"], ready["disjoint"] = recording.energy, True
            return Extraction(ready, "silhouettes", detected=1)

        # A skeleton times the cycles even for a GEI, so that representations see the same ones.
        stretches = list(_stretches(recording))
        chosen = [(segment, *strides.tile(found.spans)) for _, found, segment in stretches]
        stepping = [(time, segment) for time, found, segment in stretches if found.stepping]
        partial = bool(stepping) and not any(len(spans) for _, spans, _ in chosen)
        if partial:
            time, segment = max(stepping, key=lambda stretch: len(stretch[0]))
            chosen = [(segment, time[None, [0, -1]], np.ones(1, bool))]
        records = [self._records(recording, *choice) for choice in chosen if len(choice[1])]
        seen = _seen(recording)
        steps = np.sort(np.diff(recording.time))  # Thinned video has two usual lengths of step.
        step = steps[int(0.9 * len(steps))] if len(steps) else 0
        return Extraction(
            np.concatenate(records, dtype=self.dtype) if records else np.zeros(0, self.dtype),
            self._kind(recording),
            int(seen.sum()),
            *cleaning.count_gaps(recording.time[seen], float(step)),
            partial,
        )

    def _kind(self, recording: Recording) -> Kind:
        if "skeleton" not in self.needs or recording.points is None:
            return "silhouettes"
        return "3D skeletons" if recording.points.shape[-1] == 3 else "2D poses"

    def _records(
        self,
        recording: Recording,
        segment: cleaning.Segment | None,
        spans: np.ndarray,
        disjoint: np.ndarray,
    ) -> np.ndarray:
        records = np.zeros(len(spans), self.dtype)
        records["span"], records["disjoint"] = spans - recording.time[0], disjoint
        if "skeleton" in self.needs and segment is not None:
            joints, hidden = cycles.resample(segment, spans, self.frames)
            flat = segment.joints.shape[-1] == 2
            joints = alignment.align(joints, "none" if flat else self.heading)
            swapped = alignment.far_side_first(joints)
            joints[swapped] = joints[swapped][:, :, topology.MIRRORED]
            hidden[swapped] = hidden[swapped][:, :, topology.MIRRORED]
            records["joints"], records["hidden"] = joints, hidden
        if "silhouette" in self.needs and recording.silhouettes is not None:
            for record, (start, stop) in zip(
                records, np.searchsorted(recording.time, spans), strict=True
            ):
                frames = recording.silhouettes[start:stop]
                record["energy"] = mean_silhouette(frames[frames.any(axis=(1, 2))])
        return records


def _seen(recording: Recording) -> np.ndarray:
    if recording.points is not None:
        return ~np.isnan(recording.points[..., 0]).all(axis=1)
    assert recording.silhouettes is not None
    return np.asarray(recording.silhouettes.any(axis=(1, 2)))


def _stretches(
    recording: Recording,
) -> Iterator[tuple[np.ndarray, strides.Strides, cleaning.Segment | None]]:
    """Each unbroken stretch of the walk: its times, its strides and its skeleton, if any."""
    if recording.points is not None and recording.hidden is not None:
        body = topology.to_gsi17(recording.points, recording.hidden, recording.layout)
        for segment in cleaning.clean(recording.time, *body):
            yield segment.time, cycles.skeleton_strides(segment), segment
    elif recording.silhouettes is not None:
        seen = _seen(recording)
        time, frames = recording.time[seen], recording.silhouettes[seen]
        for run in cleaning.unbroken(time):
            yield time[run], silhouette_strides(time[run], frames[run]), None
