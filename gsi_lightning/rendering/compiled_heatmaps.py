"""The CPU form of the soft capsules. Its inner loops have no branch, and so are vectorised."""

import numpy as np
from jaxtyping import Float
from numba import njit
from numpy import float32

PixelRun = Float[np.ndarray, " pixel"]
ZERO, ONE = float32(0), float32(1)
inlined = njit(inline="always", error_model="numpy", fastmath=True)


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def negative_costs(
    capsules: Float[np.ndarray, "image capsule 5"],
    sharpness: Float[np.ndarray, " image"],
    max_cost: float,
    out: Float[np.ndarray, "image height width"],
) -> None:
    count, height, width = out.shape
    # Rows are too short to vectorise well, so an image is one run of pixels.
    images = out.reshape(count, height * width)
    rows = (np.arange(height * width) // width).astype(float32)
    columns = (np.arange(height * width) % width).astype(float32)
    for image in range(count):
        pixels, sharp = images[image], sharpness[image]
        pixels[:] = float32(-max_cost)
        for capsule in capsules[image]:
            _, y, dx, dy, on_axis = capsule
            if on_axis >= max_cost:
                continue
            reach = np.sqrt((max_cost - on_axis) / sharp)
            first = int(min(max(y + min(dy, 0) - reach + 1, 0), height)) * width
            after = int(min(max(y + max(dy, 0) + reach + 1, 0), height)) * width
            near = slice(first, after)
            if dx == 0 and dy == 0:
                _disc(capsule, sharp, columns[near], rows[near], pixels[near])
            else:
                _capsule(capsule, sharp, columns[near], rows[near], pixels[near])


@inlined
def _disc(
    disc: np.ndarray, sharp: float32, columns: PixelRun, rows: PixelRun, pixels: PixelRun
) -> None:
    x, y, _, _, on_axis = disc
    for at in range(len(pixels)):
        across, down = columns[at] - x, rows[at] - y
        value = -on_axis - sharp * (across * across + down * down)
        pixels[at] = max(pixels[at], value)


@inlined
def _capsule(
    capsule: np.ndarray, sharp: float32, columns: PixelRun, rows: PixelRun, pixels: PixelRun
) -> None:
    x, y, dx, dy, on_axis = capsule
    inverse = ONE / max(dx * dx + dy * dy, float32(1e-12))
    per_column, per_row = dx * inverse, dy * inverse
    for at in range(len(pixels)):
        across, down = columns[at] - x, rows[at] - y
        along = min(max(across * per_column + down * per_row, ZERO), ONE)
        across, down = across - along * dx, down - along * dy
        value = -on_axis - sharp * (across * across + down * down)
        pixels[at] = max(pixels[at], value)
