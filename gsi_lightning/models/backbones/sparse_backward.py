"""The compiled backward pass of a convolution, for gradients that are mostly zero."""

import numpy as np
from jaxtyping import Float
from numba import njit

MapArray = Float[np.ndarray, "image row column channel"]
KernelArray = Float[np.ndarray, "output row column input"]


@njit(cache=True, nogil=True, fastmath={"contract"})
def add_gradients(
    maps: MapArray,
    gradients: MapArray,
    to_maps: MapArray,
    kernels: KernelArray,
    to_kernels: KernelArray,
) -> None:
    """From the `gradients` of a convolution's outputs, add those of its inputs and its kernels."""
    outputs, size, _, inputs = kernels.shape
    weights, to_weights = kernels.reshape(outputs, -1), to_kernels.reshape(outputs, -1)
    # A patch is all that one output sees. Each of its rows is one run of numbers in `maps`.
    run = size * inputs
    patch, to_patch = np.zeros(size * run, np.float32), np.zeros(size * run, np.float32)
    channels = np.zeros(outputs, np.int64)
    for image in range(len(maps)):
        lines = maps[image].reshape(maps.shape[1], -1)
        to_lines = to_maps[image].reshape(maps.shape[1], -1)
        for row, column in np.ndindex(gradients.shape[1:3]):
            own = gradients[image, row, column]
            count = _find_nonzero(own, channels)
            if not count:
                continue
            for line in range(size):
                _copy(lines[row + line, column * inputs :], patch[line * run :], run)
            to_patch.fill(0)
            for channel in channels[:count]:
                gradient = own[channel]
                for at in range(len(patch)):
                    to_weights[channel, at] += gradient * patch[at]
                    to_patch[at] += gradient * weights[channel, at]
            for line in range(size):
                _add(to_patch[line * run :], to_lines[row + line, column * inputs :], run)


@njit(inline="always")
def _find_nonzero(values: np.ndarray, places: np.ndarray) -> int:
    """Put their places first in `places`, and count them. A branch would often be mispredicted."""
    count = 0
    for at in range(len(values)):
        places[count] = at
        count += values[at] != 0
    return count


@njit(inline="always")
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for at in range(count):
        target[at] = source[at]


@njit(inline="always")
def _add(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for at in range(count):
        target[at] += source[at]
