"""The rasterizer against OpenCV and against a plain Numba loop, on one thread each."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import cv2
import numpy as np
import torch
from numba import njit
from torch import Tensor

from benchmarks.harness import Inputs, Result, race, require
from gsi_lightning.rendering.gsi import GsiJoints
from gsi_lightning.rendering.rasterizer import Rasterizer
from gsi_lightning.skeleton.projection import project
from gsi_lightning.skeleton.topology import BONES

# The bones as five unbroken lines, so that OpenCV draws the round end at each joint only once.
CHAINS = [[0, 1, 2, 3, 4], [7, 6, 5, 2], [10, 9, 8, 4], [13, 12, 11, 2], [16, 15, 14, 4]]
Canvas = tuple[int, int]


def opencv(points: np.ndarray, lines: bool, radius: int, canvas: Canvas) -> np.ndarray:
    """One call for each frame, with whole-pixel coordinates and byte buffers that are reused.

    A closed line through a single point gives the pixels of `cv2.circle`, and one call for all
    joints takes less time than a call for each.
    """
    pixels = points.round().astype(np.int32)
    if lines:
        chains = [np.ascontiguousarray(pixels[:, :, joints]) for joints in CHAINS]
        cycles = (zip(*cycle, strict=True) for cycle in zip(*chains, strict=True))
    else:
        cycles = pixels[:, :, :, None]
    frames = np.zeros((points.shape[1], *canvas), np.uint8)
    totals = np.zeros((len(points), *canvas), np.uint8)
    for total, cycle in zip(totals, cycles, strict=True):
        frames.fill(0)
        for frame, shapes in zip(frames, cycle, strict=True):
            cv2.polylines(frame, shapes, not lines, 1, 2 * radius)
        frames.sum(axis=0, dtype=np.uint8, out=total)
    return totals * np.float32(1 / len(frames))


@njit(fastmath=True)
def numba_loop(points: np.ndarray, radius: int, canvas: Canvas) -> np.ndarray:
    """Fills each disc row by row, and adds up the frames."""
    height, width = canvas
    templates = np.empty((len(points), height, width), np.float32)
    frame, total = np.zeros(canvas, np.uint8), np.zeros(canvas, np.uint8)
    for at, cycle in enumerate(points):
        total[:] = 0
        for joints in cycle:
            frame[:] = 0
            for joint in range(len(joints)):
                x, y = joints[joint, 0], joints[joint, 1]
                top, bottom = int(np.ceil(y - radius)), int(np.floor(y + radius))
                for row in range(max(top, 0), min(bottom + 1, height)):
                    half = np.sqrt(max(radius**2 - (row - y) ** 2, 0))
                    left, right = int(np.ceil(x - half)), int(np.floor(x + half))
                    frame[row, max(left, 0) : max(right + 1, 0)] = 1
            np.add(total, frame, total)
        np.multiply(total, np.float32(1 / len(cycle)), templates[at])
    return templates


def ours(points: Tensor, lines: bool, radius: int, canvas: Canvas) -> Callable[[], Tensor]:
    rasterizer = Rasterizer(*canvas)
    if not lines:
        return partial(rasterizer, points, radius=radius)
    start, end = (points[:, :, list(joints)] for joints in zip(*BONES, strict=True))
    return partial(rasterizer, start, end, radius=radius)


def draw(
    inputs: Inputs,
    lines: bool = False,
    radius: int = 8,
    canvas: Canvas = (120, 80),
    batch: int = 64,
    against: Literal["OpenCV", "Numba"] = "OpenCV",
) -> Result:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    points = project(inputs.cycles(batch)["joints"], *canvas, "metric")
    render, repeats = ours(points, lines, radius, canvas), max(1, 640 // batch)
    plain = partial(opencv, points.numpy(), lines, radius, canvas)
    remark = "one cv2.polylines for each frame"
    if against == "Numba":
        plain, remark = partial(numba_loop, points.numpy(), radius, canvas), "a plain Numba loop"

    def repeated() -> None:
        for _ in range(repeats):
            render()

    fast, slow = race(repeated, plain, rounds=3 if batch > 64 else 15)
    return Result(batch * repeats / fast, batch / slow, "templates", remark)


def on_a_gpu(inputs: Inputs, batch: int = 4096) -> Result:
    require("cuda")
    points, rasterizer = GsiJoints().points(inputs.cycles(batch)), Rasterizer()
    moved = points.cuda()

    def on_device() -> None:
        rasterizer(moved, radius=8)
        torch.cuda.synchronize()

    fast, slow = race(on_device, partial(rasterizer, points, radius=8))
    differing = (rasterizer(moved, radius=8).cpu() != rasterizer(points, radius=8)).sum()
    remark = f"one CPU core; {torch.cuda.get_device_name()}, {differing} pixels differ"
    return Result(batch / fast, batch / slow, "templates", remark)


CASES = {
    "render/joints": draw,
    "render/lines": partial(draw, lines=True, radius=4),
    "render/numba_loop": partial(draw, against="Numba"),
    "render/radius_2": partial(draw, radius=2),
    "render/radius_12": partial(draw, radius=12),
    "render/canvas_128x88": partial(draw, canvas=(128, 88)),
    "render/batch_1": partial(draw, batch=1),
    "render/batch_1024": partial(draw, batch=1024),
    "gpu/render_joints": on_a_gpu,
}
