"""Missing positions: bridge the short gaps, and split the walk at the long ones."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float, Int

from gsi_lightning.skeleton.topology import ANKLES, ELBOWS, HEAD, PARENTS, WRISTS

MAX_GAP = 0.27  # seconds between two known positions; at 30 fps, seven frames may be missing
PLACEHOLDERS = (-1, -99, -999, -1000, -9999, 9999, -99999, 99999)


@dataclass(frozen=True)
class Segment:
    """A stretch of a walk in which every joint has a position."""

    time: Float[np.ndarray, " frame"]
    joints: Float[np.ndarray, "frame 17 axis"]
    hidden: Bool[np.ndarray, "frame 17"]


def mark_missing(points: Float[np.ndarray, "frame joint axis"]) -> np.ndarray:
    """A copy with NaN for each point that is all zero, a placeholder or not finite."""
    size = np.abs(points) @ np.ones(points.shape[-1], points.dtype)
    # Some tools mark only x and y, and leave the depth at 0.
    is_placeholder = points[..., 0] == points[..., 1]
    is_placeholder[is_placeholder] = np.isin(points[is_placeholder, 0], PLACEHOLDERS)
    marked = points.copy()
    marked[(size == 0) | is_placeholder | ~np.isfinite(size)] = np.nan
    return marked


def unbroken(time: Float[np.ndarray, " frame"], longest: float = MAX_GAP) -> list[slice]:
    """The runs of frames that no gap of more than `longest` seconds interrupts."""
    edges = [0, *(np.flatnonzero(np.diff(time) > longest) + 1), len(time)]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]


def nearest(
    time: Float[np.ndarray, " frame"], moments: Float[np.ndarray, " moment"]
) -> Int[np.ndarray, " moment"]:
    """The frame that is closest to each moment."""
    return np.interp(moments, time, np.arange(len(time))).round().astype(int)


def count_gaps(time: Float[np.ndarray, " frame"], frame_time: float) -> tuple[int, int]:
    """How many gaps between the known frames at `time` are bridged, and how many split."""
    steps = np.diff(time)
    long = int((steps > MAX_GAP).sum())
    return int(((steps > 1.5 * frame_time) & (steps <= MAX_GAP)).sum()), long


def clean(
    time: Float[np.ndarray, " frame"],
    joints: Float[np.ndarray, "frame 17 axis"],
    hidden: Bool[np.ndarray, "frame 17"],
) -> list[Segment]:
    """Cut a walk, with NaN for what is missing, into segments without NaN."""
    joints, hidden = without_strays(joints), hidden.copy()
    _bridge(time, joints)
    # A lost arm need not cost the walk: folded onto its parent, a joint draws nothing.
    for joint in ELBOWS + WRISTS:
        lost = np.isnan(joints[:, joint, 0])
        joints[lost, joint] = joints[lost, PARENTS[joint]]
        hidden[lost, joint] = True
    whole = ~np.isnan(joints[..., 0]).any(axis=1)
    time, joints, hidden = time[whole], joints[whole], hidden[whole]
    return [Segment(time[run], joints[run], hidden[run]) for run in unbroken(time)]


def without_strays(joints: Float[np.ndarray, "frame 17 axis"]) -> np.ndarray:
    """A copy without both ends of any bone that is far longer than the body."""
    heights = np.abs(joints[:, HEAD] - joints[:, ANKLES[0]]).sum(axis=-1)
    joints, heights = joints.copy(), np.sort(heights[heights > 0])
    if len(heights):
        too_long = np.abs(joints - joints.take(PARENTS, axis=1)) > 2 * heights[len(heights) // 2]
        frame, joint, _ = np.unravel_index(np.flatnonzero(too_long), too_long.shape)
        joints[frame, joint] = joints[frame, np.take(PARENTS, joint)] = np.nan
    return joints


def _bridge(time: Float[np.ndarray, " frame"], joints: Float[np.ndarray, "frame 17 axis"]) -> None:
    """Interpolate, in place, each missing joint whose known neighbours are close in time."""
    missing = np.isnan(joints[..., 0])
    if not missing.any():
        return
    index = np.arange(len(time))[:, None]
    before = np.maximum.accumulate(np.where(missing, -1, index))[missing]
    after = np.minimum.accumulate(np.where(missing, len(time), index)[::-1])[::-1][missing]
    bounds = np.concatenate([time, [np.inf, -np.inf]])  # for neighbours past either end
    gap = bounds[after] - bounds[before]
    short = gap <= MAX_GAP
    frame, joint = np.argwhere(missing)[short].T
    before, after = before[short], after[short]
    weight = ((time[frame] - time[before]) / gap[short].clip(min=1e-9))[:, None]
    joints[frame, joint] = (1 - weight) * joints[before, joint] + weight * joints[after, joint]
