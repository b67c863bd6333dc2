"""A walk's frames, for the models that take sequences."""

import math
from collections.abc import Callable, Collection

import numpy as np
from jaxtyping import Bool, Float, Int

from gsi_lightning.data.samples import Samples
from gsi_lightning.data.stretches import Stretch
from gsi_lightning.silhouette.aligned import COLUMNS, ROWS
from gsi_lightning.silhouette.cycles import MaskSequence
from gsi_lightning.skeleton import cleaning, strides, topology
from gsi_lightning.skeleton.cycles import NOMINAL_SIZE, body_size, sample_times
from gsi_lightning.skeleton.soundness import running_median
from gsi_lightning.sources.recording import Modality, Recording

RATE = 25  # frames a second, as in CASIA-B and OU-MVLP
MAX_WHOLE_FRAMES = 720  # The field cuts sequences here. We embed the rest as further pieces.
HIDDEN_CONFIDENCE = 0.5  # for a source that only says whether it saw a joint
Moments = Float[np.ndarray, " frame"]
Poses = Float[np.ndarray, "frame 17 4"]
Align = Callable[[cleaning.Segment, np.ndarray, int], tuple[np.ndarray, np.ndarray, np.ndarray]]
"""From a segment, spans and a number of frames, as `CycleExtractor.near_side_first` does it."""


def frame_dtype(modalities: Collection[Modality]) -> np.dtype:
    fields: list[tuple] = []
    if "silhouette" in modalities:
        fields += [("silhouettes", "u1", (ROWS, COLUMNS))]
    if "skeleton" in modalities:
        fields += [("poses", "<f4", (17, 4))]
    return np.dtype(fields)


def supplied_frames(recording: Recording, dtype: np.dtype) -> np.ndarray:
    """Every frame of a prepared sequence, with nothing dropped, mirrored or interpolated."""
    frames = np.zeros(len(recording.time), dtype)
    if "silhouettes" in (dtype.names or ()):
        frames["silhouettes"] = recording.aligned
    if "poses" in (dtype.names or ()):
        frames["poses"] = _flat_poses(recording)
    return frames


def resampled_frames(
    recording: Recording,
    stretches: list[Stretch],
    masks: MaskSequence | None,
    dtype: np.dtype,
    align: Align,
) -> tuple[np.ndarray, Moments]:
    """The walk at a fixed rate and without its gaps, and the time of each frame."""
    has_poses = "poses" in (dtype.names or ())
    pieces, times = [np.zeros(0, dtype)], [np.zeros(0)]
    for stretch, span in _spans(stretches, has_poses):
        count = max(1, round((span[1] - span[0]) * RATE))
        moments = sample_times(span[None], count)[0]
        piece = np.zeros(count, dtype)
        if has_poses and stretch.skeleton is not None:
            (joints,), _, (swapped,) = align(stretch.skeleton, span[None], count)
            confidence = _confidence(recording, cleaning.nearest(recording.time, moments))
            confidence = confidence[:, topology.MIRRORED] if swapped else confidence
            piece["poses"] = np.concatenate([joints, confidence[..., None]], axis=2)
        pieces.append(piece)
        times.append(moments)
    frames, time = np.concatenate(pieces), np.concatenate(times)
    if masks is not None and "silhouettes" in (dtype.names or ()):
        frames["silhouettes"] = masks.at(time)
    return frames, time


def with_frames(cycles: np.ndarray, frames: np.ndarray, time: Moments) -> Samples:
    """The cycles with their frames, and then the whole rows. `time` counts as their spans do."""
    if not len(frames):
        return Samples(cycles[:0], frames, np.zeros((0, 2), int), np.zeros(0, bool))
    first, after = np.searchsorted(time, cycles["span"].T - 1e-3)
    first = first.clip(max=len(frames) - 1)
    ranges = np.stack([first, np.maximum(after, first + 1)], axis=1)
    pieces = _whole_ranges(len(frames))
    # A whole row needs no cycle, but a fused model's other branches need something to read.
    fillers = np.repeat(cycles[:1] if len(cycles) else np.zeros(1, cycles.dtype), len(pieces))
    fillers["disjoint"] = True
    whole = np.arange(len(cycles) + len(pieces)) >= len(cycles)
    rows = np.concatenate([cycles, fillers], dtype=cycles.dtype)
    return Samples(rows, frames, np.concatenate([ranges, pieces]), whole)


def _whole_ranges(frames: int) -> Int[np.ndarray, "piece 2"]:
    count = math.ceil(frames / MAX_WHOLE_FRAMES)
    length = math.ceil(frames / count)
    starts = np.linspace(0, frames - length, count).round().astype(int)
    return np.stack([starts, starts + length], axis=1)


def _spans(stretches: list[Stretch], has_poses: bool) -> list[tuple[Stretch, np.ndarray]]:
    """The spans of time that are aligned each on its own.

    A 3D skeleton is turned to a side view cycle by cycle, which leaves out its turns.
    """
    cycles = []
    for stretch in stretches:
        if has_poses and stretch.skeleton and stretch.skeleton.joints.shape[-1] == 3:
            spans, disjoint = strides.tile(stretch.strides.spans)
            cycles += [(stretch, span) for span in spans[disjoint]]
    # One frame alone cannot be interpolated.
    return cycles or [(each, each.time[[0, -1]]) for each in stretches if len(each.time) > 2]


def _confidence(
    recording: Recording, frames: Int[np.ndarray, " frame"]
) -> Float[np.ndarray, "frame 17"]:
    assert recording.hidden is not None
    hidden: Bool[np.ndarray, "frame source"] = recording.hidden[frames]
    if recording.confidence is None:
        values = np.where(hidden, HIDDEN_CONFIDENCE, 1)
    else:
        values = np.nan_to_num(recording.confidence[frames]).clip(0, 1)
    return topology.to_gsi17(values[..., None], hidden, recording.layout)[0][..., 0].clip(0, 1)


def _flat_poses(recording: Recording) -> Poses:
    """Centred on the hips, at a nominal size. A missing joint has no confidence."""
    assert recording.points is not None
    assert recording.hidden is not None
    joints, _ = topology.to_gsi17(recording.points, recording.hidden, recording.layout)
    known = ~np.isnan(joints[..., :1])
    mean = np.nan_to_num(joints).sum(axis=1) / known.sum(axis=1).clip(min=1)
    centre = np.where(known[:, topology.HIP_CENTER], joints[:, topology.HIP_CENTER], mean)
    centred = np.nan_to_num(joints - centre[:, None])

    sizes = body_size(joints)
    measured = sizes > 1e-6  # False for NaN
    if measured.any():
        time = recording.time[measured]
        size = np.interp(recording.time, time, running_median(time, sizes[measured], 1.0))
    else:
        size = np.full(len(joints), np.ptp(centred[..., 1]) or 1)
    poses = np.zeros((len(joints), 17, 4), np.float32)
    poses[..., :2] = centred * (NOMINAL_SIZE / size)[:, None, None]
    poses[..., 3] = _confidence(recording, np.arange(len(joints))) * known[..., 0]
    return poses
