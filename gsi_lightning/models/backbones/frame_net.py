"""A backbone for joints x time images: a small network for each frame, pooled by attention."""

from typing import Annotated

import torch
from pydantic import Field, validate_call
from torch import nn

from gsi_lightning.models.backbone import Backbone, Features, Shape
from gsi_lightning.rendering.representation import Templates

HEADS = 8
TRAINING_STRIDE = 3  # Neighbouring frames are so alike that a third of them teach as much.
OUTLIER = 5  # deviations


class FrameNet(Backbone):
    """A small network on each frame of `joint_time`, whose outputs are pooled by attention.

    Args:
        features: The length of the embedding.
    """

    @validate_call
    def __init__(
        self, shape: Shape, features: Annotated[int, Field(gt=0, multiple_of=HEADS)] = 512
    ) -> None:
        super().__init__()
        channels, _, joints = shape
        self.frame = nn.Sequential(
            nn.BatchNorm1d(channels * joints, affine=False),
            nn.Hardtanh(-OUTLIER, OUTLIER),
            nn.Linear(channels * joints, features),
        )
        self.residual = nn.Sequential(
            nn.BatchNorm1d(features),
            nn.ReLU(inplace=True),
            nn.Linear(features, features, bias=False),
        )
        self.output = nn.Sequential(nn.BatchNorm1d(features), nn.ReLU(inplace=True))
        self.attention = nn.Linear(features, HEADS)

    def forward(self, templates: Templates) -> Features:
        frames = templates.permute(0, 2, 3, 1).flatten(2)
        if self.training:
            first = int(torch.randint(TRAINING_STRIDE, ()))
            frames = frames[:, first::TRAINING_STRIDE]
        hidden = self.frame(frames.flatten(0, 1))
        hidden = self.output(hidden + self.residual(hidden))
        hidden = hidden.unflatten(0, frames.shape[:2])  # (batch, frame, feature)
        # Each head learns which frames to trust, such as those that a limb does not hide.
        weights = self.attention(hidden).softmax(dim=1)[..., None]
        by_head = hidden.unflatten(2, (HEADS, -1))
        return (by_head * weights).sum(dim=1).flatten(1)
