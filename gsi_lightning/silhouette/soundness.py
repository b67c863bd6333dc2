"""Which of a walk's silhouettes are broken or smeared, judged against their neighbours in time."""

import numpy as np
from jaxtyping import Bool, Float

from gsi_lightning.silhouette.frames import HEIGHT, Packed, Places
from gsi_lightning.skeleton.soundness import running_median

MAX_HEIGHT_RATIO = 1.1  # A lost head or lost feet change the height by more.
MAX_AREA_RATIO = 1.35
MAX_FLICKER = 0.08  # of the body's area
SECONDS = 1.0  # over which the usual height and area are taken


def sound_masks(
    time: Float[np.ndarray, " frame"], packed: Packed, places: Places | None
) -> Bool[np.ndarray, " frame"]:
    """Every frame must show someone."""
    if len(time) < 3:
        return np.ones(len(time), bool)
    area = np.bitwise_count(packed).sum(axis=(1, 2))
    sound = _is_usual(time, area, MAX_AREA_RATIO)
    if places is not None:
        sound &= _is_usual(time, places[:, 2], MAX_HEIGHT_RATIO)

    # Above the knees, few pixels differ from both the frame before and the frame after.
    upper = packed[:, : int(0.6 * HEIGHT)]
    differing = (upper[1:-1] ^ upper[:-2]) & (upper[1:-1] ^ upper[2:])
    flicker = np.bitwise_count(differing).sum(axis=(1, 2)) / np.median(area)
    # At a low frame rate the arms alone make every frame flicker.
    sound[1:-1] &= flicker < max(MAX_FLICKER, 2 * np.median(flicker))
    return sound


def _is_usual(
    time: Float[np.ndarray, " frame"], values: np.ndarray, max_ratio: float
) -> Bool[np.ndarray, " frame"]:
    ratio = values / running_median(time, values.astype(float), SECONDS)
    return (ratio < max_ratio) & (ratio > 1 / max_ratio)
