"""What can be measured on each gait cycle of a recording, in seconds and metres."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float

from gsi_lightning.data.extraction import CycleExtractor, Extraction
from gsi_lightning.data.stretches import frames_with_walker, with_silhouettes
from gsi_lightning.errors import InputError
from gsi_lightning.silhouette.cycles import MaskSequence
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.alignment import CycleJoints
from gsi_lightning.skeleton.cleaning import without_strays
from gsi_lightning.skeleton.soundness import collapsed_poses
from gsi_lightning.sources.recording import Recording

REVISION = 1  # Raise it whenever a measure changes, so that cached ones are remade.
MEASURES = ("start", "stride_time", "step_length", "quality")
FRAMES = 60  # With fewer in a cycle, the widest moment of a step could fall between two.
MEDIAPIPE_JOINT = body.standard_name("left_foot_index")  # No other layout has it.


class CycleMeasurer(CycleExtractor):
    """Gives the `MEASURES` of each cycle in place of its frames, with NaN for those it cannot.

    As an extractor, it has datasets read, checked and cached just as they are for a model.
    """

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype([*((name, "<f8") for name in MEASURES), ("disjoint", "?")])

    def key(self) -> str:
        return f"measures {REVISION} {sorted(self.needs)}"

    def extract(self, recording: Recording) -> Extraction:
        if recording.energy is not None:
            raise InputError("it is a ready-made GEI, which has no frames; give the silhouettes")
        needs = {"skeleton"} if "skeleton" in recording.modalities else {"silhouette"}
        found = CycleExtractor(needs=needs, frames=FRAMES).extract(recording)
        # A model's spans count from the start of the pass, and these from that of the file.
        spans = recording.time[0] + found.cycles["span"].astype(float)

        records = np.zeros(len(spans), self.dtype)
        records["disjoint"] = found.cycles["disjoint"]
        records["quality"] = _share_seen(recording, spans)
        for name in ("start", "stride_time", "step_length"):
            records[name] = np.nan
        if recording.time_basis != "guess":
            records["start"] = spans[:, 0]
            records["stride_time"] = spans[:, 1] - spans[:, 0]
        if _is_in_metres(recording):
            records["step_length"] = step_lengths(found.cycles["joints"])
        return replace(found, cycles=records)


def step_lengths(joints: CycleJoints) -> Float[np.ndarray, " cycle"]:
    """How far one ankle gets ahead of the other, as the mean of each aligned cycle's two steps."""
    left, right = body.ANKLES
    # The sign is dropped, because sensors often take one leg for the other.
    apart = np.abs(joints[:, :, left, 0] - joints[:, :, right, 0])
    frames = apart.shape[1]
    # A cycle may begin in mid-step. From a moment when the ankles pass, each half is one step.
    order = (apart.argmin(axis=1)[:, None] + np.arange(frames)) % frames
    steps = np.take_along_axis(apart, order, axis=1).reshape(len(apart), 2, frames // 2)
    return steps.max(axis=2).mean(axis=1)


def _is_in_metres(recording: Recording) -> bool:
    """One camera cannot see size, so the metres of a video or of a MediaPipe file are a guess."""
    if recording.points is None or recording.points.shape[-1] != 3:
        return False
    is_mediapipe = MEDIAPIPE_JOINT in map(body.standard_name, recording.layout)
    return recording.pixels is None and not is_mediapipe


def _share_seen(
    recording: Recording, spans: Float[np.ndarray, "cycle 2"]
) -> Float[np.ndarray, " cycle"]:
    """The share of each span's time that sound frames cover."""
    if not len(spans):
        return np.zeros(0)
    seconds = np.diff(recording.time)
    usual = np.percentile(seconds, 90)  # Thinned video has two frame times, and this is the longer.
    seconds[seconds > 1.5 * usual] = usual  # A frame does not cover those that were dropped.
    covered = np.cumsum(seconds * _sound_frames(recording)[:-1])
    before, after = np.interp(spans, recording.time, np.append(0, covered)).T
    return (after - before) / (spans[:, 1] - spans[:, 0])


def _sound_frames(recording: Recording) -> Bool[np.ndarray, " frame"]:
    """Those with both legs in a pose that has not collapsed, and with no broken silhouette."""
    recording = with_silhouettes(recording)
    sound = frames_with_walker(recording)
    for points in (recording.points, recording.pixels):
        if points is not None and recording.hidden is not None:
            joints, _ = body.to_gsi17(points, recording.hidden, recording.layout)
            legs = without_strays(joints)[:, body.HIPS + body.KNEES + body.ANKLES]
            sound &= ~np.isnan(legs).any(axis=(1, 2))
            sound &= ~collapsed_poses(recording.time, joints)
    if recording.silhouettes is not None:
        masks = MaskSequence.of(recording.time, recording.silhouettes, recording.places)
        sound &= np.isin(recording.time, masks.time[masks.sound])
    return sound
