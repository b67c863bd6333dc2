"""The inputs of the field's models, which keep every frame of a sequence."""

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor

from gsi_lightning.rendering.heatmaps import draw_heatmaps
from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Cycles, Representation, Templates
from gsi_lightning.silhouette.aligned import COLUMNS, ROWS
from gsi_lightning.skeleton.topology import BONES

# SkeletonGait's geometry, in pixels of the square that it draws on before cutting it to size.
SQUARE, BODY_HEIGHT = 128, 85
REACH = 3  # deviations; so much around the joints counts as drawn


class Silhouettes(Representation):
    """Silhouettes of 64 x 44 pixels, as (batch, 1, frame, 64, 44)."""

    needs = "silhouette"
    sequence = True
    legend = "The model sees single silhouettes, and this is their mean."

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        return cycles["silhouettes"][:, None] / 255


class JointSequence(Representation):
    """Joints as (batch, 3, frame, 17): x, y, and the depth or, for a flat pose, the confidence."""

    sequence = True
    pictorial = False

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        x, y, depth, confidence = cycles["poses"].unbind(dim=3)
        has_depth = depth.ne(0).any(dim=(1, 2), keepdim=True)
        return torch.stack([x, y, depth.where(has_depth, confidence)], dim=1)


class SkeletonMaps(Representation):
    """SkeletonGait's maps (Fan et al., 2024) of bones and of joints, as (batch, 2, frame, 64, 44).

    A 3D skeleton is seen from the side, whichever way the camera saw it.
    """

    sigma: float = Field(8, ge=1, le=32)
    """The standard deviation of the blur, in pixels of a body that is 85 pixels tall."""

    sequence = True
    legend = "Bones are on the left and joints on the right, each as the mean of the frames."

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        poses = cycles["poses"]
        points, sigma = self.geometry(poses)
        return draw_heatmaps(points, poses[..., 3], sigma, BONES, (ROWS, COLUMNS), rasterizer)

    def geometry(
        self, poses: Float[Tensor, "batch frame 17 4"]
    ) -> tuple[Float[Tensor, "batch frame 17 2"], Float[Tensor, "batch frame"]]:
        """Each joint's column and row in the final map, and each frame's deviation there.

        Cutting and shrinking only move the joints, so the map is drawn at its final size.
        """
        across, down = poses[..., 0], -poses[..., 1]
        top, bottom = down.aminmax(dim=2, keepdim=True)
        to_square = BODY_HEIGHT / (bottom - top).clamp(min=1e-3)
        top = (top * to_square - REACH * self.sigma).clamp(min=-SQUARE / 2)
        bottom = (bottom * to_square + REACH * self.sigma).clamp(max=SQUARE / 2)
        shrink = ROWS / (bottom - top)
        column = across * to_square * shrink + (COLUMNS - 1) / 2
        row = (down * to_square - top) * shrink - 0.5
        return torch.stack([column, row], dim=3), self.sigma * shrink[..., 0]
