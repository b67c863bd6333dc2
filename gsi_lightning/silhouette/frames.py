"""Normalising one silhouette, and packing it into bits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Shaped, UInt8

from gsi_lightning.silhouette.person import Mask, find_person

HEIGHT, WIDTH = 120, 80
MIN_HEIGHT = 12  # pixels; a smaller blob is noise
REVERSED_BITS = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")
Packed = UInt8[np.ndarray, "frame 120 10"]
"""Normalised silhouettes, eight pixels to a byte."""
Places = Float[np.ndarray, "frame 3"]
"""Where each silhouette was in its image: median column, top row and height, in pixels."""


class Silhouette(NamedTuple):
    packed: UInt8[np.ndarray, "120 10"]
    place: tuple[float, float, float]


NOBODY = Silhouette(np.zeros((HEIGHT, WIDTH // 8), np.uint8), (np.nan, np.nan, np.nan))


def normalise(mask: Mask) -> Silhouette:
    """The person in a grey image, at full height and centred on their median column.

    Someone who is entering or leaving the image counts as nobody.
    """
    crop = find_person(mask)
    if crop is None:
        return NOBODY
    height, width = crop.pixels.shape
    rows, columns = mask.shape
    at_edge = crop.left == 0 or crop.left + width == columns
    is_whole_scene = columns > max(rows, 1.5 * width)  # A tight crop touches its edges anyway.
    if height < MIN_HEIGHT or (at_edge and is_whole_scene):
        return NOBODY
    median = median_column(crop.pixels)
    packed = pack(to_canvas(crop.pixels, median) > 127)
    return Silhouette(packed, (crop.left + median, crop.top, height))


def pack(masks: Shaped[np.ndarray, "*frame row 80"]) -> UInt8[np.ndarray, "*frame row 10"]:
    """As one long row, which is several times faster than along the last axis."""
    return np.packbits(masks).reshape(*masks.shape[:-1], WIDTH // 8)


def unpack(packed: UInt8[np.ndarray, "*frame row 10"]) -> UInt8[np.ndarray, "*frame row 80"]:
    return np.unpackbits(packed).reshape(*packed.shape[:-1], WIDTH)


def mirrored(packed: Packed) -> Packed:
    """Each row's bytes in reverse, and each byte's bits."""
    return REVERSED_BITS.take(packed[..., ::-1])


def stacked(frames: Sequence[Silhouette]) -> tuple[Packed, Places]:
    packed = np.array([frame.packed for frame in frames], np.uint8)
    places = np.array([frame.place for frame in frames], np.float32)
    return packed.reshape(-1, HEIGHT, WIDTH // 8), places.reshape(-1, 3)


def median_column(image: Mask) -> float:
    """Where half of the mass lies on either side, with pixel centres at whole numbers."""
    import cv2

    # The last row of an integral image holds the mass to the left of each column.
    mass = cv2.integral(image, sdepth=cv2.CV_64F)[-1]
    return float(np.interp(mass[-1] / 2, mass, np.arange(len(mass))) - 0.5)


def to_canvas(crop: Mask, centre: float) -> UInt8[np.ndarray, "120 80"]:
    """Scale an image to the canvas's height, with the column `centre` in the middle."""
    import cv2

    factor = HEIGHT / len(crop)
    shift = np.array(
        [[factor, 0, (WIDTH - 1) / 2 - factor * centre], [0, factor, (factor - 1) / 2]]
    )
    return np.asarray(cv2.warpAffine(crop, shift, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR))


def coarse(packed: UInt8[np.ndarray, "frame row 10"]) -> Float[np.ndarray, "frame cell_row 20"]:
    """How much of each cell of 4 x 4 pixels is covered. Half a byte is one cell wide."""
    halves = np.stack([packed >> 4, packed & 15], axis=-1)
    counts = np.bitwise_count(halves).reshape(len(packed), packed.shape[1] // 4, 4, WIDTH // 4)
    return counts.sum(axis=2, dtype=np.uint8) / np.float32(16)
