"""A Gait Skeleton Image with a channel for each gait phase, projection and group of limbs."""

from itertools import chain

import torch
from pydantic import Field

from gsi_lightning.rendering.gsi import Drawn, Pixels
from gsi_lightning.rendering.rasterizer import Form, Rasterizer
from gsi_lightning.rendering.representation import Canvas, Cycles, Templates
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.projection import Plane
from gsi_lightning.skeleton.tensors import select

TRUNK = [body.HEAD, body.NECK, body.SHOULDER_CENTER, body.SPINE_CENTER, *body.HIPS]
GROUPS = [TRUNK, body.LEFT, body.RIGHT]  # Left is the side nearer to the camera.


class LimbTemplates(Drawn):
    """Small skeleton images of the trunk, the near limbs and the far limbs, as channels."""

    canvas: Canvas = (60, 32)
    """The height and width of each image in pixels."""
    radius: Pixels = 3
    """The radius in pixels of the disc at each joint."""
    planes: tuple[Plane, ...] = Field(("lateral", "frontal"), min_length=1)
    """The views that are drawn. `lateral` is from the side."""
    phases: int = Field(2, ge=1, le=4)
    """Into how many groups the frames are sorted by how far apart the ankles are."""

    legend = (
        "Red is the trunk, green the near limbs and blue the far ones. From left to right, the "
        "feet go from together to apart, each time seen from the side and from the front."
    )

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        ankles = select(cycles["joints"], body.ANKLES)
        apart = ankles.diff(dim=2).square().sum(dim=(2, 3))
        frames = apart.shape[1] // self.phases * self.phases
        order = apart.argsort(dim=1, stable=True)[:, :frames]

        points = torch.stack([self.points(cycles, plane) for plane in self.planes], dim=2)
        points = points.take_along_dim(order[..., None, None, None], dim=1)
        points = select(points, [*chain(*GROUPS)])
        points = points.unflatten(3, (len(GROUPS), -1)).unflatten(1, (self.phases, -1))
        points = points.movedim(2, 4)  # (batch, phase, plane, group, frame, joint, 2)
        images = Rasterizer(*self.canvas, rasterizer)(points, radius=self.radius)
        # The root lifts the faint trails of fast joints. On a CPU, `sqrt` is slow for zeros.
        return images.flatten(1, 3).rsqrt_().reciprocal_()
