"""Single moments of a stored cycle or sequence, as small pictures and in words."""

import numpy as np
from PIL import Image

from gsi_lightning.rendering.representation import Cycles
from gsi_lightning.rendering.silhouettes import unpacked
from gsi_lightning.reporting.animations import draw_skeleton
from gsi_lightning.reporting.pictures import Rgb
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.projection import project
from gsi_lightning.skeleton.strides import smooth

STAGE = (360, 240)
SMOOTHING = 0.03  # of a cycle; without it, a sensor's jitter would pass for a step
MIN_SWING = 0.15  # metres; ankles that part less are seen from the front, or are not walking


def posture(sample: Cycles, field: str, moment: float) -> Rgb:
    """A stick figure or a silhouette, at a `moment` from 0 to 1. A GEI has only its mean."""
    values = sample[field][0]  # type: ignore[literal-required]
    frame = int(moment * len(values))
    if field in ("joints", "poses"):
        image = Image.new("RGB", STAGE[::-1], "#10151c")
        draw_skeleton(image, project(values[None], *STAGE, "fit")[0, frame].numpy())
        return np.asarray(image)
    if field == "masks":
        values = 255 * unpacked(values[None])[0]
    grey = values if field == "energy" else values[frame]
    return np.repeat(grey.numpy()[..., None], 3, axis=2)


def what_the_feet_do(sample: Cycles, field: str, moment: float) -> str:
    """Such as `feet apart`. It is empty unless a skeleton shows that from the side."""
    if field not in ("joints", "poses"):
        return ""
    left, right = sample[field][0, :, body.ANKLES, 0].numpy().T  # type: ignore[literal-required]
    apart = smooth(np.abs(left - right), SMOOTHING * len(left))
    if np.ptp(apart) < MIN_SWING:
        return ""
    frame = int(moment * len(apart))
    level = (apart[frame] - apart.min()) / np.ptp(apart)
    if level > 0.75:
        return "feet apart"
    if level < 0.25:
        return "feet passing"
    return "feet parting" if np.gradient(apart)[frame] > 0 else "feet closing"
