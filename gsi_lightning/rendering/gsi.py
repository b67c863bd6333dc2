"""The paper's Gait Skeleton Images: a cycle's joints or bones, seen from the side."""

from typing import Literal

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor

from gsi_lightning.rendering.rasterizer import Form, Rasterizer
from gsi_lightning.rendering.representation import Canvas, Cycles, Representation, Templates
from gsi_lightning.skeleton.projection import Plane, Scale, project
from gsi_lightning.skeleton.tensors import select
from gsi_lightning.skeleton.topology import BONES


class Drawn(Representation):
    canvas: Canvas = (120, 80)
    scale: Scale = "metric"
    occluded: Literal["keep", "drop"] = "keep"

    def points(self, cycles: Cycles, plane: Plane = "lateral") -> Float[Tensor, "batch frame 17 2"]:
        """Pixel coordinates, with NaN for the joints that are not drawn."""
        points = project(cycles["joints"], *self.canvas, self.scale, plane)
        if self.occluded == "drop":
            return points.masked_fill(cycles["hidden"][..., None], torch.nan)
        return points


class GsiJoints(Drawn):
    radius: float = Field(8, gt=0, le=1024)

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        draw = Rasterizer(*self.canvas, rasterizer)
        return draw(self.points(cycles), radius=self.radius)[:, None]


class GsiLines(Drawn):
    thickness: float = Field(8, gt=0, le=1024)

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        points = self.points(cycles)
        start, end = (select(points, joints) for joints in zip(*BONES, strict=True))
        return Rasterizer(*self.canvas, rasterizer)(start, end, radius=self.thickness / 2)[:, None]
