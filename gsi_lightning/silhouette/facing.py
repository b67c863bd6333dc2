"""Which way a silhouette faces. Templates are mirrored so that all face right."""

import numpy as np
from jaxtyping import Float, UInt8

from gsi_lightning.silhouette.frames import HEIGHT, WIDTH, Places

Energy = UInt8[np.ndarray, "120 80"]
CLEAR_LEAD = 4  # pixels
CLEAR_TRAVEL = 0.15  # body heights a second; it is as good a sign as a clear lead
MIN_GROWTH = 0.06  # share of the height a second


def faces_left(energy: Energy, time: Float[np.ndarray, " frame"], places: Places | None) -> bool:
    """Judged by the body's shape and, where the image is not cropped, by where it goes.

    A walker who is seen from behind counts as facing left, because their outline is then the
    mirror image of their outline from the front.
    """
    if places is None or len(time) < 3 or not np.ptp(time):
        return _lead(energy) < 0
    height = places[:, 2]
    series = np.stack([places[:, 0] / height.mean(), np.log(height)], axis=1)
    travel, growth = np.polyfit(time - time[0], series, 1)[0]
    if abs(growth) > max(abs(travel), MIN_GROWTH) and abs(_lead(energy)) < 2 * CLEAR_LEAD:
        return bool(growth < 0)
    return bool(travel / CLEAR_TRAVEL + _lead(energy) / CLEAR_LEAD < 0)


def face_right(energy: Energy) -> Energy:
    """For a ready-made energy image, of which only the shape is known."""
    return energy if _lead(energy) >= 0 else np.ascontiguousarray(energy[:, ::-1])


def _lead(energy: Energy) -> float:
    """By how many pixels the head is to the right of the chest, and the knees of the shins."""

    def centre(top: float, bottom: float) -> float:
        mass = energy[int(top * HEIGHT) : int(bottom * HEIGHT)].sum(axis=0, dtype=np.float64)
        return float(mass @ np.arange(WIDTH) / (mass.sum() + 1))

    return centre(0, 0.1) - centre(0.2, 0.3) + centre(0.6, 0.7) - centre(0.8, 0.9)
