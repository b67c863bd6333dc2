"""Normalising one silhouette, and packing it into bits."""

import numpy as np
from jaxtyping import UInt8

HEIGHT, WIDTH = 120, 80
MIN_HEIGHT = 12  # pixels; a smaller blob is noise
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
    if height < MIN_HEIGHT or leaving:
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
