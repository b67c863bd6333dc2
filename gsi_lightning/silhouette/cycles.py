"""The strides in a sequence of silhouettes, and the energy image of each."""

import numpy as np
from jaxtyping import Float, UInt8

from gsi_lightning.silhouette.frames import HEIGHT, WIDTH, Packed
from gsi_lightning.skeleton.strides import StepSignal, Strides, find_strides, rectified


def silhouette_strides(time: Float[np.ndarray, " frame"], packed: Packed) -> Strides:
    """Strides from the legs' width or, seen from the front, from which leg reaches lower."""
    legs = np.unpackbits(packed[:, int(0.72 * HEIGHT) :], axis=-1)
    columns = legs.sum(axis=1, dtype=np.float32)
    offset = np.arange(WIDTH) - (WIDTH - 1) / 2
    width = np.sqrt(columns @ offset**2 / (columns.sum(axis=1) + 1)) / HEIGHT
    feet = legs[:, -int(0.12 * HEIGHT) :].sum(axis=1, dtype=np.float32)
    side = np.sign(offset - (columns @ offset / (columns.sum(axis=1) + 1))[:, None])
    imbalance = (feet * side).sum(axis=1) / (feet.sum(axis=1) + 1)
    # From an angle, the legs part widely in only one of a stride's two steps.
    signals = [(width, 0.015), (rectified(time, width), 0.005), (rectified(time, imbalance), 0.06)]
    return find_strides(time, [StepSignal(*signal) for signal in signals])


def mean_silhouette(packed: Packed) -> UInt8[np.ndarray, "120 80"]:
    """The Gait Energy Image of some frames, facing right."""
    total = np.unpackbits(packed, axis=-1).sum(axis=0, dtype=np.uint32)
    return face_right((total * (255 / max(len(packed), 1))).round().astype(np.uint8))


def face_right(energy: UInt8[np.ndarray, "120 80"]) -> UInt8[np.ndarray, "120 80"]:
    """Mirror an energy image unless its head leads its chest, and its knees lead its shins.

    This needs no trajectory, which cropped silhouettes and ready-made GEIs have lost.
    """

    def centre(top: float, bottom: float) -> float:
        mass = energy[int(top * HEIGHT) : int(bottom * HEIGHT)].sum(axis=0, dtype=np.float64)
        return float(mass @ np.arange(WIDTH) / (mass.sum() + 1))

    ahead = centre(0, 0.1) - centre(0.2, 0.3) + centre(0.6, 0.7) - centre(0.8, 0.9)
    return energy if ahead >= 0 else np.ascontiguousarray(energy[:, ::-1])
