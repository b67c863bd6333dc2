"""A recording to aligned cycles and frames. Training and recognition both go through here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float
from pydantic import Field

from gsi_lightning.data import sequences
from gsi_lightning.data.pace import check_pace
from gsi_lightning.data.samples import Rows, Samples
from gsi_lightning.data.stretches import (
    Stretch,
    find_stretches,
    frames_with_walker,
    with_silhouettes,
)
from gsi_lightning.errors import InputError
from gsi_lightning.rendering.extras import Extra
from gsi_lightning.settings import Settings
from gsi_lightning.silhouette.cycles import MASKS_PER_CYCLE, MaskSequence
from gsi_lightning.silhouette.frames import HEIGHT, WIDTH
from gsi_lightning.skeleton import alignment, cleaning, strides, topology
from gsi_lightning.skeleton.cycles import resample
from gsi_lightning.skeleton.profile import PROFILE_JOINTS, with_tips
from gsi_lightning.skeleton.soundness import collapsed_poses
from gsi_lightning.sources.recording import Modality, Recording

Kind = Literal["3D skeletons", "2D poses", "silhouettes"]
NO_CYCLE = "no gait cycle; it needs two steps with the whole body in view"
MAX_PARTIAL_SECONDS = 2 * strides.STEP_SECONDS[1]
POOR_SHARE = 0.15  # A walk is called poor if more of its frames are left out.


@dataclass(eq=False)
class Extraction(Samples):
    """A walk's rows, and what it took to get them."""

    kind: Kind
    detected: int = 0
    """Frames that show the walker."""
    bridged: int = 0
    splits: int = 0
    partial: bool = False
    """It shows no whole cycle, so the frames of its steps stand in for one."""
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
        return self.cycles[self.cycles["disjoint"] & ~self.whole]

    @property
    def scored_rows(self) -> Rows:
        return np.flatnonzero(self.cycles["disjoint"])


class CycleOptions(Settings):
    frames: int = Field(30, ge=4, le=1024)
    """The number of frames to which each gait cycle is resampled."""
    heading: alignment.Heading = "auto"
    """How the walking direction is found, to turn a skeleton to a side view. `auto` uses the legs'
    swing and the torso, `torso` is the paper's rule, and `none` keeps the camera's view."""
    tilt: alignment.Tilt = "remove"
    """Whether a skeleton's sideways tilt, which is mostly the camera's pitch, is removed."""


class CycleExtractor(CycleOptions):
    needs: frozenset[Modality] = frozenset({"skeleton"})
    """What the model reads of each cycle."""
    extras: frozenset[Extra] = frozenset()
    sequences: frozenset[Modality] = frozenset()
    """What it reads of each frame."""

    @property
    def modalities(self) -> frozenset[Modality]:
        return self.needs | self.sequences

    @cached_property
    def frame_dtype(self) -> np.dtype:
        return sequences.frame_dtype(self.sequences)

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
        return f"{self.dtype} {self.frame_dtype} {self.heading} {self.tilt}"

    def blank(self, rows: int, frames: int = 0) -> Samples:
        """Rows of zeros, which all have the same frames."""
        ranges = np.tile([0, frames], (rows, 1))
        cycles, whole = np.zeros(rows, self.dtype), np.zeros(rows, bool)
        return Samples(cycles, np.zeros(frames, self.frame_dtype), ranges, whole)

    def extract(self, recording: Recording) -> Extraction:
        self._check_serves(recording)
        if recording.energy is not None:
            ready = self.blank(1)
            ready.cycles["energy"], ready.cycles["disjoint"] = recording.energy, True
            return Extraction(**vars(ready), kind="silhouettes", detected=1)
        if recording.prepared and not self.needs:  # The field scores these without any cycle.
            samples = self._with_frames(self.blank(0).cycles, recording, [], None)
            detected = len(recording.time)
            return Extraction(**vars(samples), kind=self._kind(recording), detected=detected)

        recording = with_silhouettes(recording)
        stretches, unsound = find_stretches(recording)
        if not recording.prepared:
            check_pace(recording, stretches)
        masks = None
        if "silhouette" in self.modalities and recording.silhouettes is not None:
            masks = MaskSequence.of(recording.time, recording.silhouettes, recording.places)
            unsound = max(unsound, int((~masks.sound).sum()))  # A bad pose has a bad mask too.
        cycles, partial = self._cycles(recording, stretches, masks)
        samples = Samples.of_cycles(cycles)
        if self.sequences and (len(cycles) or not self.needs):
            samples = self._with_frames(cycles, recording, stretches, masks)

        seen = frames_with_walker(recording)
        bridged, splits = cleaning.count_gaps(recording.time[seen], _frame_time(recording.time))
        return Extraction(
            **vars(samples),
            kind=self._kind(recording),
            detected=int(seen.sum()),
            bridged=bridged,
            splits=splits,
            partial=partial,
            unsound=unsound,
        )

    def near_side_first(
        self, segment: cleaning.Segment, spans: Float[np.ndarray, "cycle 2"], frames: int
    ) -> tuple[alignment.CycleJoints, np.ndarray, Bool[np.ndarray, " cycle"]]:
        """Aligned joints and their hidden flags, and whether left and right were exchanged."""
        joints, hidden = self._aligned(segment, spans, frames)
        swapped = alignment.far_side_first(joints)
        joints[swapped] = joints[swapped][:, :, topology.MIRRORED]
        hidden[swapped] = hidden[swapped][:, :, topology.MIRRORED]
        return joints, hidden, swapped

    def _cycles(
        self, recording: Recording, stretches: list[Stretch], masks: MaskSequence | None
    ) -> tuple[np.ndarray, bool]:
        """The walk's records, and whether it lacks a whole cycle."""
        records = [
            self._records(recording, stretch.skeleton, masks, *strides.tile(stretch.strides.spans))
            for stretch in stretches
            if len(stretch.strides.spans)
        ]
        if records:
            return np.concatenate(records, dtype=self.dtype), False
        stepping = [stretch for stretch in stretches if len(stretch.strides.steps)]
        if not stepping and recording.prepared:
            stepping = [stretch for stretch in stretches if len(stretch.time) > 1]
        if not stepping or not self.needs:
            return np.zeros(0, self.dtype), not self.needs
        longest = max(stepping, key=lambda stretch: len(stretch.time))
        span, disjoint = _span_around_steps(longest), np.ones(1, bool)
        return self._records(recording, longest.skeleton, masks, span, disjoint), True

    def _with_frames(
        self,
        cycles: np.ndarray,
        recording: Recording,
        stretches: list[Stretch],
        masks: MaskSequence | None,
    ) -> Samples:
        dtype = self.frame_dtype
        if recording.prepared or recording.aligned is not None:
            frames, time = sequences.supplied_frames(recording, dtype), recording.time
        else:
            frames, time = sequences.resampled_frames(
                recording, stretches, masks, dtype, self.near_side_first
            )
        return sequences.with_frames(cycles, frames, time - recording.time[0])

    def _check_serves(self, recording: Recording) -> None:
        lacking = self.modalities - recording.modalities
        if "skeleton" in lacking:
            raise InputError(
                "it holds silhouettes only; use experiment=gei_plus or representation=gei, or "
                "give videos"
            )
        if "silhouette" in lacking:
            raise InputError("it holds a skeleton only; this model needs silhouettes or videos")
        if recording.energy is not None and ("masks" in self.extras or self.sequences):
            raise InputError(
                "it is a ready-made GEI, but this model needs the frames; use representation=gei, "
                "or give the silhouettes"
            )

    def _kind(self, recording: Recording) -> Kind:
        if "skeleton" not in self.modalities or recording.points is None:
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
            joints, hidden, _ = self.near_side_first(segment, spans, self.frames)
            records["joints"], records["hidden"] = joints, hidden
            if "profile" in self.extras:
                joints, _ = self._aligned(_profile_segment(recording, segment), spans, self.frames)
                records["profile"] = joints[..., :2]
        if "silhouette" in self.needs and masks is not None:
            for record, span in zip(records, spans, strict=True):
                record["energy"], frames = masks.cycle(*span)
                if "masks" in self.extras:
                    record["masks"] = frames
        return records

    def _aligned(
        self, segment: cleaning.Segment, spans: Float[np.ndarray, "cycle 2"], frames: int
    ) -> tuple[Float[np.ndarray, "cycle frame joint 3"], Bool[np.ndarray, "cycle frame joint"]]:
        joints, hidden = resample(segment, spans, frames)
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
    time, points = recording.time[frames], recording.pixels[frames] * np.array([1, -1], np.float32)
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
    if not len(steps):
        return np.array([[first, first + MAX_PARTIAL_SECONDS]])
    soon = steps[:, 1] <= steps[0, 0] + MAX_PARTIAL_SECONDS
    return np.array([[steps[0, 0], steps[soon, 1].max()]])


def _frame_time(time: Float[np.ndarray, " frame"]) -> float:
    """The usual time between frames. Thinned video has two, and this is the longer."""
    steps = np.sort(np.diff(time))
    return float(steps[int(0.9 * len(steps))]) if len(steps) else 0
