"""The profile: a flat pose that also has the nose, the heels and the toes.

A video's profile is its landmarks in the image, which are seen, where its 3D skeleton is guessed.
For other walks it is the side view of the aligned skeleton.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.cleaning import Segment

# Each tip of the body, with the joint that it hangs on and the names that layouts give it.
TIPS = {
    "nose": (body.HEAD, ["nose"]),
    "left_heel": (body.ANKLES[0], ["left_heel"]),
    "left_toe": (body.ANKLES[0], ["left_footindex", "left_bigtoe", "left_toe", "left_foot"]),
    "right_heel": (body.ANKLES[1], ["right_heel"]),
    "right_toe": (body.ANKLES[1], ["right_footindex", "right_bigtoe", "right_toe", "right_foot"]),
}
PROFILE_JOINTS = (*body.JOINTS, *TIPS)
PROFILE_PARENTS = [*body.PARENTS, *(parent for parent, _ in TIPS.values())]
NOSE = PROFILE_JOINTS.index("nose")
HEELS = [PROFILE_JOINTS.index(name) for name in ("left_heel", "right_heel")]
TOES = [PROFILE_JOINTS.index(name) for name in ("left_toe", "right_toe")]
MAX_TIP_SHARE = 0.3  # of the distance from the head to an ankle; a tip further out is a stray


def with_tips(
    segment: Segment,
    time: Float[np.ndarray, " frame"],
    points: Float[np.ndarray, "frame source axis"],
    layout: Sequence[str],
) -> Segment:
    """The segment with the tips among a recording's `points`. A lacking one lies on its joint."""
    names = [body.standard_name(name) for name in layout]
    points = points[np.searchsorted(time, segment.time)]
    heights = segment.joints[:, body.HEAD] - segment.joints[:, body.ANKLES[0]]
    max_length = MAX_TIP_SHARE * np.linalg.norm(heights, axis=-1)
    tips = segment.joints[:, PROFILE_PARENTS[len(body.JOINTS) :]]
    for at, (_, spellings) in enumerate(TIPS.values()):
        name = next((name for name in spellings if name in names), None)
        if name is None:
            continue
        offsets = points[:, names.index(name)] - tips[:, at]
        known = np.linalg.norm(offsets, axis=-1) < max_length  # False for NaN
        if known.any():
            for axis, values in enumerate(offsets[known].T):
                tips[:, at, axis] += np.interp(segment.time, segment.time[known], values)
    hidden = np.pad(segment.hidden, [(0, 0), (0, len(TIPS))])
    return Segment(segment.time, np.concatenate([segment.joints, tips], axis=1), hidden)
