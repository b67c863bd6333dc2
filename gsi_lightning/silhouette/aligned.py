"""Silhouettes in the field's own form: 64 x 44 grey pixels, with the body at full height."""

import numpy as np
from jaxtyping import UInt8

from gsi_lightning.silhouette.frames import Packed, unpack

ROWS, COLUMNS = 64, 44
Aligned = UInt8[np.ndarray, "frame 64 44"]
Images = UInt8[np.ndarray, "frame row column"]


def is_aligned(images: np.ndarray) -> bool:
    """Whether they have the field's size, and bodies that reach from the top to the bottom."""
    if images.dtype != np.uint8 or images.shape[1:] not in ((ROWS, ROWS), (ROWS, COLUMNS)):
        return False
    at_full_height = images[:, :2].any(axis=(1, 2)) & images[:, -2:].any(axis=(1, 2))
    return bool(at_full_height.mean() > 0.5 and images.max() > 1)


def cropped(images: Images) -> Aligned:
    """The middle 44 columns, after scaling to 64 rows. Pixels of that height stay as they are."""
    _, rows, columns = images.shape
    if rows != ROWS:
        images = _resized(images, round(columns * ROWS / rows))
    lacking = max(0, COLUMNS - images.shape[2])
    images = np.pad(images, [(0, 0), (0, 0), (lacking // 2, lacking - lacking // 2)])
    first = (images.shape[2] - COLUMNS) // 2
    return np.ascontiguousarray(images[:, :, first : first + COLUMNS])


def from_packed(packed: Packed) -> Aligned:
    """Our own normalised silhouettes in that form."""
    masks = unpack(packed) * np.uint8(255)
    return _resized(np.pad(masks, [(0, 0), (0, 0), (1, 1)]), COLUMNS)


def _resized(images: Images, columns: int) -> Images:
    import cv2

    resized = np.zeros((len(images), ROWS, columns), np.uint8)
    for target, image in zip(resized, images, strict=True):
        target[:] = cv2.resize(image, (columns, ROWS), interpolation=cv2.INTER_AREA)
    return resized
