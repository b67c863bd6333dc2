"""The rasterizer's CPU form. Rows are bit masks, and 32 frames are drawn side by side.

The inner loops run over those frames with no branch, so that the compiler vectorises them.
"""

import numpy as np
from jaxtyping import Float, Int, UInt32
from numba import njit
from numpy import float32, int32, uint32

LANES = 32
ALL_BITS, LOW_BITS = uint32(0xFFFFFFFF), uint32(0x01010101)
ZERO, ONE, NOWHERE = float32(0), float32(1), float32(-1e9)
X, Y, DX, DY, SLOPE, SHIFT, LEVEL = range(7)
PointArray = Float[np.ndarray, "image frame capsule 2"]
FramePoints = Float[np.ndarray, "frame 2"]
Lanes = Float[np.ndarray, "7 lane"]
Box = tuple[float32, float32, float32, float32]
inlined = njit(inline="always", error_model="numpy")


@njit(cache=True, nogil=True, error_model="numpy")
def draw(
    start: PointArray,
    end: PointArray,
    radius: float32,
    discs: bool,
    images: Float[np.ndarray, "image height width"],
    summed: int,
) -> None:
    """`summed` is `LANES`. As a constant it would get sums unrolled instead of vectorised."""
    count, frames, capsules = start.shape[:3]
    height, width = images.shape[1:]
    words = (width + 31) // 32
    masks = np.zeros((height, words, LANES), uint32)
    lanes = np.zeros((7, LANES), float32)
    edges = np.zeros((2, LANES), int32)
    counts = np.zeros((height, words, 32), uint32)
    pixels = counts.reshape(height, words * 32)
    share = float32(1 / frames)
    for image in range(count):
        for frame in range(0, frames, LANES):
            for capsule in range(capsules):
                some = start[image, frame : frame + LANES, capsule]
                if discs:
                    left, top, right, bottom = _load_discs(some, lanes)
                else:
                    ends = end[image, frame : frame + LANES, capsule]
                    left, top, right, bottom = _load_capsules(some, ends, radius, lanes)
                first_word = _within((left - radius) / 32, words)
                last_word = _within((right + radius + ONE) / 32 + 1, words)
                first_row = _within(top - radius + 0.99, height)  # up, with room for rounding
                for row in range(first_row, _within(bottom + radius + 1, height)):
                    if discs:
                        _disc_edges(lanes, float32(row), radius, float32(width), edges)
                    else:
                        _capsule_edges(lanes, float32(row), radius, float32(width), edges)
                    for word in range(first_word, last_word):
                        _fill(masks, uint32(row), uint32(word), edges)
            _count_and_clear(masks, counts, summed)
        for row in range(height):
            for column in range(width):
                images[image, row, column] = float32(int32(pixels[row, column])) * share
        counts.fill(0)


@inlined
def _within(place: float32, size: int) -> int:
    return int(_clamp(place, float32(size)))


@inlined
def _load_discs(centres: FramePoints, lanes: Lanes) -> Box:
    """Put one disc of 32 frames into `lanes`. Returns the box around their centres."""
    left = top = -NOWHERE
    right = bottom = NOWHERE
    for lane in range(LANES):
        lanes[Y, lane] = NOWHERE
    for lane in range(len(centres)):
        x, y = centres[lane, 0], centres[lane, 1]
        if np.isfinite(x + y):
            lanes[X, lane], lanes[Y, lane] = x, y
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return left, top, right, bottom


@inlined
def _load_capsules(start: FramePoints, end: FramePoints, radius: float32, lanes: Lanes) -> Box:
    """Like `_load_discs`, with each capsule's top end first."""
    left = top = -NOWHERE
    right = bottom = NOWHERE
    for lane in range(LANES):
        lanes[X, lane] = lanes[DX, lane] = lanes[DY, lane] = ZERO
        lanes[Y, lane] = NOWHERE
    for lane in range(len(start)):
        x0, y0, x1, y1 = start[lane, 0], start[lane, 1], end[lane, 0], end[lane, 1]
        if y1 < y0 or (y1 == y0 and x1 < x0):
            x0, y0, x1, y1 = x1, y1, x0, y0
        if np.isfinite(x0 + y0 + x1 + y1):
            lanes[X, lane], lanes[Y, lane] = x0, y0
            lanes[DX, lane], lanes[DY, lane] = x1 - x0, y1 - y0
            left, right = min(left, min(x0, x1)), max(right, max(x0, x1))
            top, bottom = min(top, y0), max(bottom, y1)
    for lane in range(LANES):
        dx, dy = lanes[DX, lane], lanes[DY, lane]
        lanes[LEVEL, lane] = ONE if dy == ZERO else ZERO
        lanes[SLOPE, lane] = ZERO if dy == ZERO else ONE / dy
        lanes[SHIFT, lane] = radius * dx / max(np.sqrt(dx * dx + dy * dy), float32(1e-20))
    return left, top, right, bottom


@inlined
def _store(
    edges: np.ndarray, lane: int, inside: bool, left: float32, right: float32, width: float32
) -> None:
    """The first column of a span and the one after its last."""
    edges[0, lane] = int32(_clamp(np.ceil(left), width))
    edges[1, lane] = int32(_clamp(np.floor(right) + ONE if inside else ZERO, width))


@inlined
def _clamp(value: float32, most: float32) -> float32:
    value = value if value > ZERO else ZERO
    return value if value < most else most


@inlined
def _disc_edges(
    lanes: Lanes, row: float32, radius: float32, width: float32, edges: np.ndarray
) -> None:
    for lane in range(LANES):
        down = row - lanes[Y, lane]
        room = radius * radius - down * down
        half = np.sqrt(abs(room))
        _store(edges, lane, room >= ZERO, lanes[X, lane] - half, lanes[X, lane] + half, width)


@inlined
def _capsule_edges(
    lanes: Lanes, row: float32, radius: float32, width: float32, edges: np.ndarray
) -> None:
    for lane in range(LANES):
        x, dx, dy = lanes[X, lane], lanes[DX, lane], lanes[DY, lane]
        down, slope, shift = row - lanes[Y, lane], lanes[SLOPE, lane], lanes[SHIFT, lane]
        first = _clamp((down - shift) * slope, ONE)
        last = _clamp((down + shift) * slope + lanes[LEVEL, lane], ONE)
        left = x + first * dx - _half_chord(down - first * dy, radius)
        right = x + last * dx + _half_chord(down - last * dy, radius)
        _store(edges, lane, (down >= -radius) & (down - dy <= radius), left, right, width)


@inlined
def _half_chord(offset: float32, radius: float32) -> float32:
    room = radius * radius - offset * offset
    return np.sqrt(room if room > ZERO else ZERO)


@inlined
def _fill(
    masks: UInt32[np.ndarray, "row word lane"],
    row: uint32,
    word: uint32,
    edges: Int[np.ndarray, "2 lane"],
) -> None:
    offset = int32(32 * word)
    for lane in range(LANES):
        first, after = int32(edges[0, lane] - offset), int32(edges[1, lane] - offset)
        masks[row, word, lane] |= _bits_from(first) & ~_bits_from(after)


@inlined
def _bits_from(bit: int32) -> uint32:
    bit = bit if bit > int32(0) else int32(0)
    return uint32(ALL_BITS << uint32(bit & 31)) if bit < int32(32) else uint32(0)


@inlined
def _count_and_clear(
    masks: UInt32[np.ndarray, "row word lane"],
    counts: UInt32[np.ndarray, "row word bit"],
    summed: int,
) -> None:
    for row in range(masks.shape[0]):
        for word in range(masks.shape[1]):
            used = uint32(0)
            for lane in range(summed):
                used = uint32(used | masks[row, word, lane])
            if not used:
                continue
            for bit in range(8):  # One sum counts four pixels, one in each of its bytes.
                total = uint32(0)
                for lane in range(summed):
                    total = uint32(total + (uint32(masks[row, word, lane] >> bit) & LOW_BITS))
                for byte in range(4):
                    counts[row, word, 8 * byte + bit] += uint32(total >> 8 * byte) & 255
            for lane in range(LANES):
                masks[row, word, lane] = 0
