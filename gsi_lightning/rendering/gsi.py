"""The paper's Gait Skeleton Images: a cycle's joints or bones, seen from the side."""

from typing import Annotated, Literal

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor

from gsi_lightning.rendering.rasterizer import Form, Rasterizer
from gsi_lightning.rendering.representation import (
    DEFAULT_CANVAS,
    Canvas,
    Cycles,
    Representation,
    Templates,
)
from gsi_lightning.settings import Settings
from gsi_lightning.skeleton.projection import Plane, Scale, project
from gsi_lightning.skeleton.tensors import select
from gsi_lightning.skeleton.topology import BONES

Pixels = Annotated[float, Field(gt=0, le=1024)]


class DrawingOptions(Settings):
    canvas: Canvas = DEFAULT_CANVAS
    """The template's height and width in pixels."""
    scale: Scale = "metric"
    """`metric` draws everybody at one scale, which keeps their height. `fit` fills the canvas."""
    occluded: Literal["keep", "drop"] = "keep"
    """Whether joints that are estimated but not seen, such as the far wrist, are drawn."""


class Drawn(Representation, DrawingOptions):
    """The base of the representations that draw a skeleton on a canvas."""

    def points(self, cycles: Cycles, plane: Plane = "lateral") -> Float[Tensor, "batch frame 17 2"]:
        """Pixel coordinates, with NaN for the joints that are not drawn."""
        points = project(cycles["joints"], *self.canvas, self.scale, plane)
        if self.occluded == "drop":
            return points.masked_fill(cycles["hidden"][..., None], torch.nan)
        return points


class GsiJoints(Drawn):
    """GSI-Joints: a disc at each joint, averaged over the frames of a gait cycle.

    Args:
        radius: The radius of the discs in pixels.
        canvas: The template's height and width in pixels.
        scale: `metric` keeps the body's height, and `fit` fills the canvas.
        occluded: Whether joints that are estimated but not seen are drawn.

    Example:
        >>> walk.templates(gsi.GsiJoints(radius=6))
    """

    radius: Pixels = 8

    legend = "The walker faces right. The brighter a pixel, the longer a joint covers it."

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        draw = Rasterizer(*self.canvas, rasterizer)
        return draw(self.points(cycles), radius=self.radius)[:, None]


class GsiLines(Drawn):
    """GSI-Lines: a line along each bone, averaged over the frames of a gait cycle.

    Args:
        thickness: The thickness of the lines in pixels.
        canvas: The template's height and width in pixels.
        scale: `metric` keeps the body's height, and `fit` fills the canvas.
        occluded: Whether joints that are estimated but not seen are drawn.

    Example:
        >>> walk.templates(gsi.GsiLines(thickness=4, scale="fit"))
    """

    thickness: Pixels = 8

    legend = "The walker faces right. The brighter a pixel, the longer a bone covers it."

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        points = self.points(cycles)
        joints, parents = zip(*BONES, strict=True)
        start, end = select(points, joints), select(points, parents)
        draw = Rasterizer(*self.canvas, rasterizer)
        return draw(start, end, radius=self.thickness / 2)[:, None]
