"""How a person looks, to tell whether two passes show the same one. It is never stored."""

import cv2
import numpy as np
from jaxtyping import Float

from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.video.estimator import Image

Look = Float[np.ndarray, "zone 3"]
"""Each zone's median colour, as lightness and two hues in OpenCV's Lab."""

_TRUNK = [body.SHOULDER_CENTER] * 2, [body.HIP_CENTER] * 2
_HEAD = [body.SHOULDER_CENTER] * 2, [body.HEAD] * 2
# Each zone lies along two bones, one for each side: their starts, their ends, and from how far
# along to how far. Beyond 1 is past the end.
ZONES = {
    "hair": (*_HEAD, 1.2, 1.4),
    "face": (*_HEAD, 0.75, 1.05),
    "collar": (*_HEAD, 0.2, 0.55),
    "chest": (*_TRUNK, 0.0, 0.35),
    "belly": (*_TRUNK, 0.35, 0.7),
    "waist": (*_TRUNK, 0.7, 1.0),
    "forearms": (body.ELBOWS, body.WRISTS, 0.2, 0.9),
    "hips": (body.HIPS, body.KNEES, 0.0, 0.35),
    "thighs": (body.HIPS, body.KNEES, 0.35, 0.7),
    "knees": (body.HIPS, body.KNEES, 0.7, 1.0),
    "shins": (body.KNEES, body.ANKLES, 0.1, 0.7),
    "shoes": (body.KNEES, body.ANKLES, 1.0, 1.15),
}
STARTS, ENDS, FIRST, LAST = map(np.array, zip(*ZONES.values(), strict=True))
ALONG = np.linspace(FIRST, LAST, 5, axis=1)[:, None, :, None]
BESIDE = np.array([[-0.06, 0], [0, 0], [0.06, 0]])  # of the trunk's length
DARKEST = 10  # Differences among the darkest colours are mostly noise.
HUE_WEIGHT = 2  # Shade changes a hue far less than it changes the lightness.


def look_of(image: Image, joints: Float[np.ndarray, "17 2"]) -> Look:
    """From the joints' columns and rows. A zone on a missing joint is NaN."""
    start, end = joints[STARTS][:, :, None], joints[ENDS][:, :, None]
    trunk = np.linalg.norm(joints[body.SHOULDER_CENTER] - joints[body.HIP_CENTER])
    points = (start + ALONG * (end - start))[..., None, :] + BESIDE * trunk
    points = points.reshape(len(ZONES), -1, 2).astype(np.float32) - 0.5
    colours = cv2.remap(
        image, np.nan_to_num(points), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    ordered = np.sort(cv2.cvtColor(colours, cv2.COLOR_RGB2Lab), axis=1)
    look = ordered[:, ordered.shape[1] // 2].astype(np.float32)
    look[np.isnan(points).any(axis=(1, 2))] = np.nan
    return look


def usual_look(looks: Float[np.ndarray, "frame zone 3"]) -> Look:
    """Each zone's median over some frames, in which it may be missing."""
    ordered = np.sort(looks, axis=0)  # NaN comes last.
    middle = (~np.isnan(ordered)).sum(axis=0, keepdims=True) // 2
    return np.take_along_axis(ordered, middle, axis=0)[0]


def difference(
    first: Float[np.ndarray, "*pair zone 3"], second: Float[np.ndarray, "*pair zone 3"]
) -> Float[np.ndarray, "*pair"]:
    """The mean over the zones that both have, roughly in per cent of the lightness."""
    # Light and shade multiply the lightness, so its logarithm changes alike for all clothes.
    lightness = 100 * np.log((first[..., 0] + DARKEST) / (second[..., 0] + DARKEST))
    hues = HUE_WEIGHT * np.linalg.norm(first[..., 1:] - second[..., 1:], axis=-1)
    return np.nanmean(np.hypot(lightness, hues), axis=-1)  # Every sighting has a trunk.
