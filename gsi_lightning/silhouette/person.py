"""Which pixels of a mask are the person. Real masks come in pieces, with specks and shadows."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

Mask = UInt8[np.ndarray, "row column"]
Boxes = Int[np.ndarray, "blob 4"]
"""Left, top, right and bottom. The last two lie just outside."""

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


def find_person(mask: Mask) -> Crop | None:
    """The largest upright blob with the pieces near it, with their holes as they are."""
    import cv2

    outlines, _ = cv2.findContours(
        (mask > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return None
    areas = np.array([cv2.contourArea(outline) + 1 for outline in outlines])
    largest = np.argsort(-areas, kind="stable")[:MAX_BLOBS]
    boxes = np.array([cv2.boundingRect(outlines[at]) for at in largest])
    boxes[:, 2:] += boxes[:, :2]
    joined = _body_pieces(boxes, areas[largest]) if len(largest) > 1 else np.ones(1, bool)

    left, top, right, bottom = _around(boxes[joined])
    body = np.zeros((bottom - top, right - left), np.uint8)
    pieces = [outlines[at] for at in largest[joined]]
    cv2.drawContours(body, pieces, -1, (255,), cv2.FILLED, offset=(-left, -top))
    # One more pixel around each piece keeps its grey edge, which places the outline more finely.
    body = cv2.dilate(body, np.ones((3, 3), np.uint8)).astype(np.uint8)
    return _without_shadow(Crop(body & mask[top:bottom, left:right], left, top))


def _body_pieces(boxes: Boxes, areas: Float[np.ndarray, " blob"]) -> Bool[np.ndarray, " blob"]:
    """The trunk, the pieces above and below it, and then the hands and feet beside those."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    is_flat = widths > 3 * heights
    trunk = int(np.where(is_flat, areas / 10, areas).argmax())  # A shadow can be the largest.
    is_speck = areas < SPECK * areas[trunk]
    stacked = _stacked_pieces(boxes, trunk, ~is_speck)

    left, top, right, bottom = _around(boxes[stacked])
    height = bottom - top
    across, down = _gaps(boxes, [left, top, right, bottom]) / height
    is_limb = (across < MAX_GAP_ACROSS) & (down < MAX_GAP_TO_FOOT) & ~is_speck
    is_touching = np.maximum(across, down) < MAX_GAP_TO_SPECK
    is_other_person = (heights > 0.7 * height) & ~is_touching
    is_shadow = is_flat & (widths > 0.4 * height) & (boxes[:, 3] > bottom - FOOT_HEIGHT * height)
    is_below_head = boxes[:, 1] > top + HEAD_HEIGHT * height
    beside = (is_limb | is_touching) & is_below_head & ~is_other_person
    body = (stacked | beside) & ~is_shadow
    body[trunk] = True
    return body


def _stacked_pieces(
    boxes: Boxes, trunk: int, eligible: Bool[np.ndarray, " blob"]
) -> Bool[np.ndarray, " blob"]:
    """The trunk with the blobs that stand in line with it, such as the head and the legs."""
    left, top, right, bottom = boxes[trunk]
    widths = boxes[:, 2] - boxes[:, 0]
    overlap = np.minimum(boxes[:, 2], right) - np.maximum(boxes[:, 0], left)
    in_line = eligible & (overlap > 0.3 * np.minimum(widths, right - left))
    # Legs in mid-stride make the trunk's box wide, but the head is over its middle.
    middle, reach = (left + right) / 2, HEAD_REACH * (bottom - top)
    is_over_middle = (boxes[:, 0] < middle + reach) & (boxes[:, 2] > middle - reach)
    in_line &= is_over_middle | (boxes[:, 1] >= top)
    stacked = np.arange(len(boxes)) == trunk
    while True:
        box = _around(boxes[stacked])
        _, down = _gaps(boxes, box)
        new = in_line & ~stacked & (down < MAX_GAP_DOWN * (box[3] - box[1]))
        if not new.any():
            return stacked
        stacked |= new


def _gaps(boxes: Boxes, box: list[int]) -> Int[np.ndarray, "2 blob"]:
    """How far each blob is from a box, across and down. Where they overlap, it is negative."""
    return np.maximum(boxes[:, :2] - box[2:], box[:2] - boxes[:, 2:]).T


def _without_shadow(crop: Crop) -> Crop:
    """Cut off what lies on the ground further from the shins than a foot reaches."""
    pixels, height = crop.pixels, len(crop.pixels)
    ground = height - round(FOOT_HEIGHT * height)
    shins = pixels[int(0.7 * height) : ground] > 127
    if not shins.size or not shins.any(axis=1).all():  # Without shins, feet look like shadows.
        return crop
    first, last = np.flatnonzero(shins.any(axis=0))[[0, -1]]
    reach = round(FOOT_REACH * height)
    pixels[ground:, : max(first - reach, 0)] = 0
    pixels[ground:, last + reach + 1 :] = 0
    left, right = np.flatnonzero(pixels.max(axis=0) > 127)[[0, -1]]
    return Crop(pixels[:, left : right + 1], crop.left + int(left), crop.top)


def _around(boxes: Boxes) -> list[int]:
    return [*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist()]
