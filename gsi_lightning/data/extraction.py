"""A recording to aligned gait cycles. Training and recognition both go through here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float
from pydantic import Field

from gsi_lightning.data.pace import check_pace
from gsi_lightning.data.stretches import Stretch, find_stretches, frames_with_walker
from gsi_lightning.errors import InputError
from gsi_lightning.rendering.representation import Extra
from gsi_lightning.settings import Settings
from gsi_lightning.silhouette.cycles import MASKS_PER_CYCLE, MaskSequence
from gsi_lightning.silhouette.frames import HEIGHT, WIDTH
from gsi_lightning.skeleton import alignment, cleaning, cycles, strides, topology
from gsi_lightning.skeleton.profile import PROFILE_JOINTS, with_tips
from gsi_lightning.skeleton.soundness import collapsed_poses
from gsi_lightning.sources.recording import Modality, Recording

Kind = Literal["3D skeletons", "2D poses", "silhouettes"]
NO_CYCLE = "no gait cycle; it needs two steps with the whole body in view"
MAX_PARTIAL_SECONDS = 2 * strides.STEP_SECONDS[1]
POOR_SHARE = 0.15  # A walk is called poor if more of its frames are left out.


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
    """It shows walking but no whole cycle, so the frames of its steps stand in for one."""
    unsound: int = 0
    """Frames that were left out for a collapsed pose, or for a broken or smeared mask."""

    @property
    def is_poor(self) -> bool:
        return self.unsound > POOR_SHARE * self.detected

    @property
    def flaw(self) -> str:
        """Why its templates are worse than others, if they are."""
        if self.is_poor:
            return (
                f"it is poor: {self.unsound} of its {self.detected} frames have a collapsed pose "
                "or a broken mask"
            )
        return "no whole cycle could be timed, so its steps stand in" if self.partial else ""

    @property
    def disjoint(self) -> np.ndarray:
        """The cycles that do not overlap. The others serve training alone."""
        return self.cycles[self.cycles["disjoint"]]


class CycleOptions(Settings):
    frames: int = Field(30, ge=4, le=1024)
    """In a cycle."""
    heading: alignment.Heading = "auto"
    tilt: alignment.Tilt = "remove"


class CycleExtractor(CycleOptions):
    needs: frozenset[Modality] = frozenset({"skeleton"})
    extras: frozenset[Extra] = frozenset()

    @cached_property
    def dtype(self) -> np.dtype:
        fields: list[tuple] = [("span", "<f4", 2)]
        if "skeleton" in self.needs:
            fields += [("joints", "<f4", (self.frames, 17, 3)), ("hidden", "?", (self.frames, 17))]
        if "profile" in self.extras:
            fields += [("profile", "<f4", (self.frames, len(PROFILE_JOINTS), 2))]
        if "silhouette" in self.needs:
            fields += [("energy", "u1", (HEIGHT, WIDTH))]
        if "masks" in self.extras:
            fields += [("masks", "u1", (MASKS_PER_CYCLE, HEIGHT, WIDTH // 8))]
        return np.dtype([*fields, ("disjoint", "?")])

    def key(self) -> str:
        return f"{self.dtype} {self.heading} {self.tilt}"

    def extract(self, recording: Recording) -> Extraction:
        self._check_serves(recording)
        if recording.energy is not None:
            ready = np.zeros(1, self.dtype)
            ready["energy"], ready["disjoint"] = recording.energy, True
            return Extraction(ready, "silhouettes", detected=1)

        stretches, unsound = find_stretches(recording)
        check_pace(recording, stretches)
        masks = None
        if "silhouette" in self.needs and recording.silhouettes is not None:
            masks = MaskSequence.of(recording.time, recording.silhouettes, recording.places)
            unsound = max(unsound, int((~masks.sound).sum()))  # A bad pose has a bad mask too.
        records = [
            self._records(recording, stretch.skeleton, masks, *strides.tile(stretch.strides.spans))
            for stretch in stretches
            if len(stretch.strides.spans)
        ]
        stepping = [stretch for stretch in stretches if len(stretch.strides.steps)]
        partial = bool(stepping) and not records
        if partial:
            longest = max(stepping, key=lambda stretch: len(stretch.time))
            span, disjoint = _span_around_steps(longest), np.ones(1, bool)
            records = [self._records(recording, longest.skeleton, masks, span, disjoint)]

        seen = frames_with_walker(recording)
        bridged, splits = cleaning.count_gaps(recording.time[seen], _frame_time(recording.time))
        return Extraction(
            np.concatenate(records, dtype=self.dtype) if records else np.zeros(0, self.dtype),
            self._kind(recording),
            detected=int(seen.sum()),
            bridged=bridged,
            splits=splits,
            partial=partial,
            unsound=unsound,
        )

    def _check_serves(self, recording: Recording) -> None:
        lacking = self.needs - recording.modalities
        if "skeleton" in lacking:
            raise InputError(
                "it holds silhouettes only; use experiment=gei_plus or representation=gei, or "
                "give videos"
            )
        if "silhouette" in lacking:
            raise InputError("it holds a skeleton only; a GEI needs silhouettes or videos")
        if recording.energy is not None and "masks" in self.extras:
            raise InputError(
                "it is a ready-made GEI, but this model needs the frames; use representation=gei, "
                "or give the silhouettes"
            )

    def _kind(self, recording: Recording) -> Kind:
        if "skeleton" not in self.needs or recording.points is None:
            return "silhouettes"
        return "3D skeletons" if recording.points.shape[-1] == 3 else "2D poses"

    def _records(
        self,
        recording: Recording,
        segment: cleaning.Segment | None,
        masks: MaskSequence | None,
        spans: np.ndarray,
        disjoint: np.ndarray,
    ) -> np.ndarray:
        records = np.zeros(len(spans), self.dtype)
        records["span"], records["disjoint"] = spans - recording.time[0], disjoint
        if "skeleton" in self.needs and segment is not None:
            joints, hidden = self._aligned(segment, spans)
            swapped = alignment.far_side_first(joints)
            joints[swapped] = joints[swapped][:, :, topology.MIRRORED]
            hidden[swapped] = hidden[swapped][:, :, topology.MIRRORED]
            records["joints"], records["hidden"] = joints, hidden
            if "profile" in self.extras:
                joints, _ = self._aligned(_profile_segment(recording, segment), spans)
                records["profile"] = joints[..., :2]
        if masks is not None:
            for record, span in zip(records, spans, strict=True):
                record["energy"], frames = masks.cycle(*span)
                if "masks" in self.extras:
                    record["masks"] = frames
        return records

    def _aligned(
        self, segment: cleaning.Segment, spans: Float[np.ndarray, "cycle 2"]
    ) -> tuple[Float[np.ndarray, "cycle frame joint 3"], Bool[np.ndarray, "cycle frame joint"]]:
        joints, hidden = cycles.resample(segment, spans, self.frames)
        if segment.joints.shape[-1] == 2:  # A flat pose cannot be turned out of its plane.
            return alignment.align(joints, "none", "keep"), hidden
        return alignment.align(joints, self.heading, self.tilt), hidden


def _profile_segment(recording: Recording, segment: cleaning.Segment) -> cleaning.Segment:
    """The segment's frames with the body's tips, from the image if the recording is a video."""
    assert recording.points is not None
    assert recording.hidden is not None
    if recording.pixels is None:
        return with_tips(segment, recording.time, recording.points, recording.layout)
    # A video's joints are known or missing together, and the segment has bridged the missing.
    frames = np.searchsorted(recording.time, segment.time)
    frames = frames[~np.isnan(recording.pixels[frames, 0, 0])]
    time, points = recording.time[frames], recording.pixels[frames] * np.float32([1, -1])
    joints, hidden = topology.to_gsi17(points, recording.hidden[frames], recording.layout)
    sound = ~collapsed_poses(time, joints)
    in_image = cleaning.Segment(time[sound], joints[sound], hidden[sound])
    return with_tips(in_image, time, points, recording.layout)


def _span_around_steps(stretch: Stretch) -> Float[np.ndarray, "1 2"]:
    """All of a short stretch. Of a long one, in which the person mostly stands, the first steps."""
    first, last = stretch.time[[0, -1]]
    if last - first <= MAX_PARTIAL_SECONDS:
        return np.array([[first, last]])
    steps = stretch.strides.steps
    soon = steps[:, 1] <= steps[0, 0] + MAX_PARTIAL_SECONDS
    return np.array([[steps[0, 0], steps[soon, 1].max()]])


def _frame_time(time: Float[np.ndarray, " frame"]) -> float:
    """The usual time between frames. Thinned video has two, and this is the longer."""
    steps = np.sort(np.diff(time))
    return float(steps[int(0.9 * len(steps))]) if len(steps) else 0
