"""Which of a walk's poses have collapsed or turned over, as a pose estimator's sometimes do."""

import numpy as np
from jaxtyping import Bool, Float

from gsi_lightning.skeleton.cleaning import without_strays
from gsi_lightning.skeleton.topology import ANKLES, HIP_CENTER, SHOULDER_CENTER

MIN_HEIGHT_SHARE = 0.65  # of the usual distance from the ankles up to the shoulders
MIN_TRUNK_SHARE = 0.4  # likewise from the hips
SECONDS = 3.0  # over which the usual is taken, since a 2D pose grows as it comes nearer


def collapsed_poses(
    time: Float[np.ndarray, " frame"], joints: Float[np.ndarray, "frame 17 axis"]
) -> Bool[np.ndarray, " frame"]:
    """Frames in which the body is far shorter than usual, measured along the walk's upright."""
    joints = without_strays(joints)  # One of those would outweigh the whole walk.
    shoulders = joints[:, SHOULDER_CENTER]
    body = shoulders - joints[:, ANKLES].mean(axis=1)
    trunk = shoulders - joints[:, HIP_CENTER]
    known = ~np.isnan(body[:, 0] + trunk[:, 0])
    collapsed = np.zeros(len(time), bool)
    if known.sum() < 3:
        return collapsed
    up = body[known].mean(axis=0)
    height, trunk_height = body[known] @ up, trunk[known] @ up
    usual = running_median(time[known], height, SECONDS)
    usual_trunk = usual * trunk_height.sum() / max(height.sum(), 1e-9)
    is_short = height < MIN_HEIGHT_SHARE * usual
    collapsed[known] = is_short | (trunk_height < MIN_TRUNK_SHARE * usual_trunk) | (height < 0)
    return collapsed


def running_median(
    time: Float[np.ndarray, " frame"], values: Float[np.ndarray, " frame"], seconds: float
) -> Float[np.ndarray, " frame"]:
    from scipy.ndimage import median_filter

    if len(values) < 2:
        return values
    frame_time = max(float(np.median(np.diff(time))), 1e-3)
    reach = min(int(seconds / frame_time), len(values) - 1) // 2
    return median_filter(values, 2 * reach + 1, mode="reflect")
