"""Gait cycles of a skeleton, resampled to a fixed number of frames."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float

from gsi_lightning.skeleton.alignment import knee_bend
from gsi_lightning.skeleton.cleaning import Segment
from gsi_lightning.skeleton.strides import StepSignal, Strides, find_strides, rectified, smooth
from gsi_lightning.skeleton.topology import ANKLES, HIP_CENTER, HIPS, KNEES, SHOULDER_CENTER

NOMINAL_SIZE = 1.35  # metres from ankle to shoulder, given to bodies that come in pixels


def body_size(joints: Float[np.ndarray, "*frame 17 axis"]) -> Float[np.ndarray, "*frame"]:
    """The length of the trunk plus that of the longer leg, which is the less foreshortened."""
    bones = joints[..., [SHOULDER_CENTER, *HIPS, *KNEES], :]
    bones = bones - joints[..., [HIP_CENTER, *KNEES, *ANKLES], :]
    length = np.sqrt(np.einsum("...a,...a->...", bones, bones))
    legs = length[..., 1:3] + length[..., 3:5]
    return length[..., 0] + np.fmax(legs[..., 0], legs[..., 1]) + 1e-9


def skeleton_strides(segment: Segment) -> Strides:
    """Strides from how far apart the ankles are, which no left/right swap changes."""
    time, joints = segment.time, segment.joints
    apart = joints[:, ANKLES[0]] - joints[:, ANKLES[1]]
    if joints.shape[-1] == 3:
        distance = np.linalg.norm(apart, axis=-1) / np.median(body_size(joints[::4]))
        strides = find_strides(time, [StepSignal(distance, 0.06, "distance between the ankles")])
        return replace(strides, spans=strides.spans[~_turning(segment, strides.spans)])
    half_second = 0.5 * len(time) / max(time[-1] - time[0], 0.5)
    across, up = apart.T / smooth(body_size(joints), half_second)
    # From the front the ankles barely part sideways, but the nearer one is lower in the image.
    # From an angle their swing is off centre, which can be undone unless sides are swapped.
    signals = [
        StepSignal(np.abs(across), 0.08, "distance between the ankles, sideways"),
        StepSignal(rectified(time, across), 0.04, "swing of the ankles, sideways"),
        StepSignal(np.abs(up), 0.025, "distance between the ankles, in height"),
        StepSignal(rectified(time, up), 0.012, "swing of the ankles, in height"),
    ]
    return find_strides(time, signals)


def sample_times(spans: Float[np.ndarray, "cycle 2"], frames: int) -> np.ndarray:
    """`frames` evenly spaced moments in each span; its end belongs to the next cycle."""
    return spans[:, :1] + np.diff(spans) * np.arange(frames) / frames


def resample(
    segment: Segment, spans: Float[np.ndarray, "cycle 2"], frames: int
) -> tuple[Float[np.ndarray, "cycle frame 17 3"], Bool[np.ndarray, "cycle frame 17"]]:
    """Joints and hidden flags for each span. 2D poses get a nominal size and zero depth."""
    place = np.interp(sample_times(spans, frames), segment.time, np.arange(len(segment.time)))
    before = np.minimum(place.astype(int), len(segment.time) - 2)
    weight = (place - before).astype(np.float32)[..., None, None]
    joints = segment.joints[before]
    joints += weight * (segment.joints[before + 1] - joints)
    if joints.shape[-1] == 2:
        joints = np.pad(_steady_size(joints), [(0, 0)] * 3 + [(0, 1)])
    return joints.astype(np.float32, copy=False), segment.hidden[place.round().astype(int)]


def _steady_size(joints: Float[np.ndarray, "cycle frame 17 2"]) -> np.ndarray:
    """Undo the growth of a walker who approaches the camera."""
    size = np.log(body_size(joints))
    ramp = np.linspace(-1, 1, size.shape[1])
    trend = size.mean(axis=1, keepdims=True) + np.outer(size @ ramp / (ramp @ ramp), ramp)
    centred = joints - joints[:, :, [HIP_CENTER]]
    return centred * (NOMINAL_SIZE / np.exp(trend))[..., None, None]


def _turning(segment: Segment, spans: np.ndarray) -> Bool[np.ndarray, " stride"]:
    """Whether the knees point opposite ways in the two halves of each stride."""
    bend = np.cumsum(knee_bend(segment.joints), axis=0)
    marks = np.stack([spans[:, 0], spans.mean(axis=1), spans[:, 1]])
    start, middle, stop = bend[np.searchsorted(segment.time, marks).clip(max=len(bend) - 1)]
    return ((middle - start) * (stop - middle)).sum(axis=-1) < 0
