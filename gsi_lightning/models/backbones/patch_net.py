"""A light backbone for aligned templates, in which where a pattern lies is what matters."""

import torch
from pydantic import PositiveInt, validate_call
from torch import nn

from gsi_lightning.errors import InputError
from gsi_lightning.models.backbone import Backbone, Features, Shape
from gsi_lightning.rendering.representation import Templates


class PatchNet(Backbone):
    """One convolution over patches and one wide layer. Deeper ones did worse on unseen subjects.

    Args:
        patch: The side of a patch in pixels.
        width: The number of the convolution's channels.
        features: The length of the embedding.
    """

    @validate_call
    def __init__(
        self,
        shape: Shape,
        patch: PositiveInt = 4,
        width: PositiveInt = 32,
        features: PositiveInt = 512,
    ) -> None:
        super().__init__()
        channels, rows, columns = shape
        patches = (rows // patch) * (columns // patch)
        if not patches:
            raise InputError(f"backbone.patch={patch} is larger than the template; lower it")
        self.patches = nn.Sequential(
            nn.Conv2d(channels, width, patch, patch, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
        ).to(memory_format=torch.channels_last)
        self.embedding = nn.Sequential(
            nn.Linear(width * patches, features, bias=False),
            nn.BatchNorm1d(features),
            nn.ReLU(inplace=True),
        )

    def forward(self, templates: Templates) -> Features:
        maps = self.patches(templates.to(memory_format=torch.channels_last))
        return self.embedding(maps.permute(0, 2, 3, 1).flatten(1))
