"""A Gait Skeleton Image with a channel for each gait phase, projection and group of limbs."""

from itertools import chain

import torch
from pydantic import Field

from gsi_lightning.rendering.gsi import Drawn
from gsi_lightning.rendering.rasterizer import Form, Rasterizer
from gsi_lightning.rendering.representation import Cycles, Templates
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.projection import Plane
from gsi_lightning.skeleton.tensors import select

TRUNK = [body.HEAD, body.NECK, body.SHOULDER_CENTER, body.SPINE_CENTER, *body.HIPS]
GROUPS = [TRUNK, body.LEFT, body.RIGHT]  # Left is the side nearer to the camera.


class LimbTemplates(Drawn):
    radius: float = Field(3, gt=0, le=1024)
    planes: tuple[Plane, ...] = Field(("lateral", "frontal"), min_length=1)
    phases: int = Field(2, ge=1, le=4)
    """Frames are shared out by how far apart the ankles are, wherever the cycle starts."""

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        ankles = select(cycles["joints"], body.ANKLES)
        order = ankles.diff(dim=2).square().sum(dim=(2, 3)).argsort(dim=1, stable=True)
        order = order[:, : order.shape[1] // self.phases * self.phases, None, None, None]
        points = torch.stack([self.points(cycles, plane) for plane in self.planes], dim=2)
        points = select(points.take_along_dim(order, dim=1), [*chain(*GROUPS)])
        # (batch, phase, frame, plane, group, joint, 2), and then the frames move in by the joints.
        points = (
            points.unflatten(3, (len(GROUPS), -1)).unflatten(1, (self.phases, -1)).movedim(2, 4)
        )
        images = Rasterizer(*self.canvas, rasterizer)(points, radius=self.radius)
        # The root lifts the faint trails of fast joints. On a CPU, `sqrt` is slow for zeros.
        return images.flatten(1, 3).rsqrt_().reciprocal_()
