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
    """Height and width in pixels."""
    scale: Scale = "metric"
    """`metric` keeps body height, and `fit` fills the canvas."""
    occluded: Literal["keep", "drop"] = "keep"
    """Whether joints that are estimated but not seen are drawn."""


class Drawn(Representation, DrawingOptions):
    """The base of the representations that draw a skeleton on a canvas."""

    def points(self, cycles: Cycles, plane: Plane = "lateral") -> Float[Tensor, "batch frame 17 2"]:
        """Pixel coordinates, with NaN for the joints that are not drawn."""
        points = project(cycles["joints"], *self.canvas, self.scale, plane)
        if self.occluded == "drop":
            return points.masked_fill(cycles["hidden"][..., None], torch.nan)
        return points


class GsiJoints(Drawn):
    """A disc at each joint, averaged over the frames of a cycle.

    Args:
        radius: Of the discs, in pixels.
        canvas, scale, occluded: As in `DrawingOptions`.

    Example:
        >>> walk.templates(gsi.GsiJoints(radius=6))
    """

    radius: Pixels = 8

    legend = "The walker faces right. The brighter a pixel, the longer a joint covers it."

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        draw = Rasterizer(*self.canvas, rasterizer)
        return draw(self.points(cycles), radius=self.radius)[:, None]


class GsiLines(Drawn):
    """A line along each bone, averaged over the frames of a cycle.

    Args:
        thickness: Of the lines, in pixels.
        canvas, scale, occluded: As in `DrawingOptions`.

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
