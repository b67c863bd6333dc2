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
LEFT_COLOUR, RIGHT_COLOUR = "#ff9f1c", "#2ec4ff"  # In an aligned cycle, the left is the near side.
COLOURS = dict.fromkeys(body.LEFT, LEFT_COLOUR) | dict.fromkeys(body.RIGHT, RIGHT_COLOUR)


def save_aligned(path: Path, cycles: Cycles) -> None:
    """The first cycles at their own speed, from the side and from the front."""
    joints, width = cycles["joints"][:MAX_CYCLES], STAGE[1]
    side, front = (project(joints, *STAGE, "metric", plane) for plane in ("lateral", "frontal"))
    images, stage = [], _stage()
    for first, second in zip(side.flatten(0, 1).numpy(), front.flatten(0, 1).numpy(), strict=True):
        images.append(stage.copy())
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


def _stage() -> Image.Image:
    """The background of both views, with their titles and the meaning of the colours."""
    height, width = STAGE
    image = Image.new("RGB", (2 * width, height), "#10151c")
    pen = ImageDraw.Draw(image)
    labels = [
        ("From the side", 0.5 * width, 14, "white"),
        ("From the front", 1.5 * width, 14, "white"),
        ("near side", 0.8 * width, height - 12, LEFT_COLOUR),
        ("far side", 1.2 * width, height - 12, RIGHT_COLOUR),
    ]
    for text, x, y, colour in labels:
        pen.text((x, y), text, colour, anchor="mm", font_size=13)
    return image


def draw_skeleton(image: Image.Image, joints: Float[np.ndarray, "17 2"]) -> None:
    pen = ImageDraw.Draw(image)
    # A small walker in a large frame would vanish under thick lines.
    width = max(1, round(np.nan_to_num(np.ptp(joints[body.AXIS, 1])) / 40))
    for joint, parent in body.BONES[::-1]:
        colour = COLOURS.get(joint, "white")
        ends = joints[[joint, parent]]
        if np.isfinite(ends).all():
            pen.line(ends.ravel().tolist(), colour, width)
