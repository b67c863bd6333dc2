"""No network at all. With whitening after it, this is a linear model."""

import math

from pydantic import validate_call

from gsi_lightning.models.backbone import Backbone, Features, Shape
from gsi_lightning.rendering.representation import Templates


class Flatten(Backbone):
    @validate_call
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.features = math.prod(shape)

    def forward(self, templates: Templates) -> Features:
        return templates.flatten(1)
