"""Stick figures, and a moving picture of a walk's aligned skeleton."""

from pathlib import Path

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw

from gsi_lightning.files import atomic
from gsi_lightning.rendering.representation import Cycles
from gsi_lightning.reporting.pictures import PICTURE_MARK
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.projection import project

STAGE = (360, 240)
MAX_CYCLES = 8


def save_aligned(path: Path, cycles: Cycles) -> None:
    """The first cycles at their own speed, from the side and from the front."""
    joints, (height, width) = cycles["joints"][:MAX_CYCLES], STAGE
    side, front = (project(joints, *STAGE, "metric", plane) for plane in ("lateral", "frontal"))
    images = []
    for first, second in zip(side.flatten(0, 1).numpy(), front.flatten(0, 1).numpy(), strict=True):
        images.append(Image.new("RGB", (2 * width, height), "#10151c"))
        draw_skeleton(images[-1], first)
        draw_skeleton(images[-1], second + np.array([width, 0]))
    each = 1000 * float(cycles["seconds"].mean()) / joints.shape[1]
    with atomic(path) as scratch:
        images[0].save(
            scratch,
            "GIF",
            save_all=True,
            append_images=images[1:],
            duration=each,
            loop=0,
            comment=PICTURE_MARK,
        )


def draw_skeleton(image: Image.Image, joints: Float[np.ndarray, "17 2"]) -> None:
    pen = ImageDraw.Draw(image)
    # A small walker in a large frame would vanish under thick lines.
    width = max(1, round(np.nan_to_num(np.ptp(joints[body.AXIS, 1])) / 40))
    for joint, parent in body.BONES[::-1]:
        colour = "#ff9f1c" if joint in body.LEFT else "#2ec4ff" if joint in body.RIGHT else "white"
        ends = joints[[joint, parent]]
        if np.isfinite(ends).all():
            pen.line(ends.ravel().tolist(), colour, width)
