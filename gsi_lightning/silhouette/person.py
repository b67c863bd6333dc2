"""Which pixels of a mask are the person. Real masks come in pieces, with specks and shadows.

This runs for every frame, and a mask has few blobs. Plain Python handles so few faster than NumPy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int, UInt8

Mask = UInt8[np.ndarray, "row column"]

MAX_BLOBS = 64  # Only the largest are looked at, so that noise costs no time.
SPECK = 0.012  # of the largest blob's area
# These are shares of the body's height.
MAX_GAP_ACROSS, MAX_GAP_DOWN = 0.25, 0.45
MAX_GAP_TO_FOOT, MAX_GAP_TO_SPECK = 0.35, 0.03
HEAD_HEIGHT, HEAD_REACH = 0.15, 0.15
FOOT_HEIGHT, FOOT_REACH = 0.1, 0.16


class Crop(NamedTuple):
    """The person alone, and the place of their top left corner in the mask."""

    pixels: Mask
    left: int
    top: int


class BlobBox(NamedTuple):
    """The right and the bottom lie just outside."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def is_flat(self) -> bool:
        return self.width > 3 * self.height

    def gaps(self, other: BlobBox) -> tuple[int, int]:
        """How far apart they are, across and down. Where they overlap, it is negative."""
        across = max(self.left - other.right, other.left - self.right)
        down = max(self.top - other.bottom, other.top - self.bottom)
        return across, down


@dataclass(eq=False)
class Blob:
    outline: Int[np.ndarray, "point 1 2"]
    area: float
    box: BlobBox


def find_person(mask: Mask) -> Crop | None:
    """The largest upright blob with the pieces near it, with their holes as they are."""
    import cv2

    # Most of a mask is empty, so the rest looks only at the box around what is not.
    left, top, width, height = cv2.boundingRect(mask)
    mask = mask[top : top + height, left : left + width]
    bright = mask > 127
    blobs = _largest_blobs(bright) if width else []
    if not blobs:
        return None
    pieces = _body_pieces(blobs) if len(blobs) > 1 else blobs
    has_grey = np.count_nonzero(bright) < np.count_nonzero(mask)
    if len(pieces) == len(blobs) < MAX_BLOBS and not has_grey:  # There is nothing to erase.
        return _without_shadow(Crop(mask.copy(), left, top))
    box = _around(pieces)
    return _without_shadow(Crop(_cut_out(mask, pieces, box), left + box.left, top + box.top))


def _cut_out(mask: Mask, pieces: list[Blob], box: BlobBox) -> Mask:
    import cv2

    body = np.zeros((box.height, box.width), np.uint8)
    outlines = [piece.outline for piece in pieces]
    cv2.drawContours(body, outlines, -1, (255,), cv2.FILLED, offset=(-box.left, -box.top))
    # One more pixel around each piece keeps its grey edge, which places the outline more finely.
    cv2.dilate(body, np.ones((3, 3), np.uint8), dst=body)
    return body & mask[box.top : box.bottom, box.left : box.right]


def _largest_blobs(bright: Bool[np.ndarray, "row column"]) -> list[Blob]:
    import cv2

    outlines, _ = cv2.findContours(
        bright.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    blobs = []
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:MAX_BLOBS]:
        left, top, width, height = cv2.boundingRect(outline)
        box = BlobBox(left, top, left + width, top + height)
        blobs.append(Blob(outline, cv2.contourArea(outline) + 1, box))
    return blobs


def _body_pieces(blobs: list[Blob]) -> list[Blob]:
    """The trunk, the pieces above and below it, and then the hands and feet beside those."""
    # A shadow can be the largest.
    trunk = max(blobs, key=lambda blob: blob.area / 10 if blob.box.is_flat else blob.area)
    min_area = SPECK * trunk.area
    stacked = _stacked_pieces(trunk, [blob for blob in blobs if blob.area >= min_area])
    body = _around(stacked)
    pieces = []
    for blob in blobs:
        belongs = blob in stacked or _is_beside(blob.box, body, is_speck=blob.area < min_area)
        if blob is trunk or (belongs and not _is_shadow(blob.box, body)):
            pieces.append(blob)
    return pieces


def _stacked_pieces(trunk: Blob, blobs: list[Blob]) -> list[Blob]:
    """The trunk with the blobs that stand in line with it, such as the head and the legs."""
    stacked = [trunk]
    in_line = [blob for blob in blobs if blob is not trunk and _is_in_line(blob.box, trunk.box)]
    while in_line:
        body = _around(stacked)
        near = [blob for blob in in_line if blob.box.gaps(body)[1] < MAX_GAP_DOWN * body.height]
        if not near:
            break
        stacked += near
        in_line = [blob for blob in in_line if blob not in near]
    return stacked


def _is_in_line(box: BlobBox, trunk: BlobBox) -> bool:
    overlap = min(box.right, trunk.right) - max(box.left, trunk.left)
    if overlap <= 0.3 * min(box.width, trunk.width):
        return False
    # Legs in mid-stride make the trunk's box wide, but the head is over its middle.
    middle, reach = (trunk.left + trunk.right) / 2, HEAD_REACH * trunk.height
    is_over_middle = box.left < middle + reach and box.right > middle - reach
    return is_over_middle or box.top >= trunk.top


def _is_beside(box: BlobBox, body: BlobBox, is_speck: bool) -> bool:
    """Whether it is a hand, a foot or a splinter of the body."""
    if box.top <= body.top + HEAD_HEIGHT * body.height:
        return False
    across, down = (gap / body.height for gap in box.gaps(body))
    if max(across, down) < MAX_GAP_TO_SPECK:
        return True
    is_other_person = box.height > 0.7 * body.height
    is_near = across < MAX_GAP_ACROSS and down < MAX_GAP_TO_FOOT
    return is_near and not is_speck and not is_other_person


def _is_shadow(box: BlobBox, body: BlobBox) -> bool:
    is_on_ground = box.bottom > body.bottom - FOOT_HEIGHT * body.height
    return box.is_flat and box.width > 0.4 * body.height and is_on_ground


def _without_shadow(crop: Crop) -> Crop:
    """Cut off what lies on the ground further from the shins than a foot reaches."""
    pixels, (height, width) = crop.pixels, crop.pixels.shape
    ground = height - round(FOOT_HEIGHT * height)
    shins = pixels[int(0.7 * height) : ground] > 127
    if not shins.size or not shins.any(axis=1).all():  # Without shins, feet look like shadows.
        return crop
    first, after = _used_columns(shins)
    reach = round(FOOT_REACH * height)
    if first <= reach and after + reach >= width:
        return crop
    pixels[ground:, : max(first - reach, 0)] = 0
    pixels[ground:, after + reach :] = 0
    first, after = _used_columns(pixels > 127)
    return Crop(pixels[:, first:after], crop.left + first, crop.top)


def _used_columns(bright: Bool[np.ndarray, "row column"]) -> tuple[int, int]:
    """The first, and the one after the last."""
    import cv2

    left, _, width, _ = cv2.boundingRect(bright.view(np.uint8))
    return left, left + width


def _around(blobs: Sequence[Blob]) -> BlobBox:
    lefts, tops, rights, bottoms = zip(*(blob.box for blob in blobs), strict=True)
    return BlobBox(min(lefts), min(tops), max(rights), max(bottoms))
