"""GEINet (Shiraga et al., 2016) with BatchNorm in place of local response normalisation."""

import torch
from pydantic import PositiveInt, validate_call
from torch import nn

from gsi_lightning.errors import InputError
from gsi_lightning.models.backbone import Backbone, Features, Shape
from gsi_lightning.models.backbones.pooled_convolution import PooledConv2d
from gsi_lightning.rendering.representation import Templates


class GeiNet(Backbone):
    """GEINet (Shiraga et al., 2016): two convolutions and one fully connected layer.

    Args:
        features: The length of the embedding.
    """

    @validate_call
    def __init__(self, shape: Shape, features: PositiveInt = 1024) -> None:
        super().__init__()
        channels, *sides = shape
        height, width = map(_side_after_convolutions, sides)
        if min(height, width) < 1:
            raise InputError(f"GEINet needs 20 x 20 pixels or more, not {sides}; change canvas")
        # Pooling first leaves BatchNorm and ReLU a quarter of the work, and they replace the bias.
        self.convolutions = nn.Sequential(
            nn.Conv2d(channels, 18, 7, bias=False),
            nn.MaxPool2d(2, 2),
            nn.BatchNorm2d(18),
            nn.ReLU(inplace=True),
            PooledConv2d(18, 45, 5),
            nn.MaxPool2d(3, 2),
            nn.BatchNorm2d(45),
            nn.ReLU(inplace=True),
        ).to(memory_format=torch.channels_last)
        self.embedding = nn.Sequential(
            nn.Linear(45 * height * width, features, bias=False),
            nn.BatchNorm1d(features),
            nn.ReLU(inplace=True),
        )

    def forward(self, templates: Templates) -> Features:
        maps = self.convolutions(templates.to(memory_format=torch.channels_last))
        return self.embedding(maps.permute(0, 2, 3, 1).flatten(1))


def _side_after_convolutions(pixels: int) -> int:
    after_first_pooling = (pixels - 6) // 2
    return (after_first_pooling - 4 - 3) // 2 + 1
