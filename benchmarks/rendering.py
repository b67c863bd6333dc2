"""The rasterizer against a loop of OpenCV calls, on one thread each."""

from functools import partial

import cv2
import numpy as np
import torch

from benchmarks.harness import Inputs, Result, race, require
from gsi_lightning.rendering.gsi import GsiJoints
from gsi_lightning.rendering.rasterizer import Rasterizer
from gsi_lightning.skeleton.projection import project
from gsi_lightning.skeleton.topology import BONES


def opencv(points: np.ndarray, size: int, canvas: tuple[int, int]) -> np.ndarray:
    """Whole-pixel coordinates, lists and reused byte buffers: the fastest way to call it."""
    frame, totals = np.zeros(canvas, np.uint8), np.zeros((len(points), *canvas), np.uint8)
    circle, line = cv2.circle, cv2.line
    for total, cycle in zip(totals, points.round().astype(int).tolist(), strict=True):
        for shapes in cycle:
            frame.fill(0)
            if points.ndim == 4:
                for centre in shapes:
                    circle(frame, centre, size, 1, -1)
            else:
                for start, end in shapes:
                    line(frame, start, end, 1, size)
            total += frame
    return totals * np.float32(1 / points.shape[1])


def draw(
    inputs: Inputs, lines: bool, size: int = 8, canvas: tuple[int, int] = (120, 80), batch: int = 64
) -> Result:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    points = project(inputs.cycles(batch)["joints"], *canvas, "metric")
    ends = [points[:, :, list(joints)] for joints in zip(*BONES, strict=True)]
    rasterizer, repeats = Rasterizer(*canvas), max(1, 640 // batch)
    ours = (
        partial(rasterizer, *ends, radius=size / 2)
        if lines
        else partial(rasterizer, points, radius=size)
    )
    shapes = (torch.stack(ends, dim=3) if lines else points).numpy()

    def repeated() -> None:
        for _ in range(repeats):
            ours()

    fast, slow = race(
        repeated, partial(opencv, shapes, size, canvas), rounds=3 if batch > 64 else 15
    )
    return Result(batch * repeats / fast, batch / slow, "templates", "OpenCV loop")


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
    "render/joints": partial(draw, lines=False),
    "render/lines": partial(draw, lines=True),
    "render/radius_2": partial(draw, lines=False, size=2),
    "render/radius_12": partial(draw, lines=False, size=12),
    "render/canvas_128x88": partial(draw, lines=False, canvas=(128, 88)),
    "render/batch_1": partial(draw, lines=False, batch=1),
    "render/batch_1024": partial(draw, lines=False, batch=1024),
    "gpu/render_joints": on_a_gpu,
}
