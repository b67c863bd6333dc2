"""Silhouettes: normalising one frame, and the step signals of a sequence."""

import numpy as np
from jaxtyping import Float, UInt8

from gsi_lightning.skeleton.strides import StepSignal, Strides, find_strides, rectified

HEIGHT, WIDTH = 120, 80
LEAST_HEIGHT = 12  # pixels; a smaller blob is noise
Packed = UInt8[np.ndarray, "frame 120 10"]
"""Normalised silhouettes, eight pixels to a byte."""


def normalise(mask: UInt8[np.ndarray, "row column"]) -> UInt8[np.ndarray, "120 80"] | None:
    """The largest blob of a grey image, at full height and centred on its median column."""
    import cv2

    outlines, _ = cv2.findContours(
        (mask > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    left, top, width, height = cv2.boundingRect(outline)
    rows, columns = mask.shape
    leaving = (left == 0 or left + width == columns) and columns > max(rows, 1.5 * width)
    if height < LEAST_HEIGHT or leaving:
        return None
    blob = np.zeros((height, width), np.uint8)
    cv2.drawContours(blob, [outline], -1, (255,), cv2.FILLED, offset=(-left, -top))
    # One more pixel around the blob keeps its grey edge, which places the outline more finely.
    blob = cv2.dilate(blob, np.ones((3, 3), np.uint8)).astype(np.uint8)
    return to_canvas(blob & mask[top : top + height, left : left + width])


def to_canvas(crop: UInt8[np.ndarray, "row column"]) -> UInt8[np.ndarray, "120 80"]:
    """Scale an image to the canvas's height, and centre it on its median column."""
    import cv2

    mass = np.concatenate([[0], crop.sum(axis=0, dtype=np.int64).cumsum()])
    median = np.interp(mass[-1] / 2, mass, np.arange(len(mass))) - 0.5
    factor = HEIGHT / len(crop)
    shift = np.array(
        [[factor, 0, (WIDTH - 1) / 2 - factor * median], [0, factor, (factor - 1) / 2]]
    )
    return cv2.warpAffine(crop, shift, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR).astype(np.uint8)


def pack(mask: UInt8[np.ndarray, "row column"]) -> UInt8[np.ndarray, "120 10"]:
    """One frame, normalised and packed; all zero where it shows nobody, or part of somebody."""
    silhouette = normalise(mask)
    if silhouette is None:
        return np.zeros((HEIGHT, WIDTH // 8), np.uint8)
    return np.packbits(silhouette > 127, axis=-1)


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
