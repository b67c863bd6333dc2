"""No network at all. With whitening after it, this is a linear model."""

from gsi_lightning.models.backbone import Backbone, Features, Shape
from gsi_lightning.rendering.representation import Templates


class Flatten(Backbone):
    """No network: the template's values are the features. With whitening, it is a linear model."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()

    def forward(self, templates: Templates) -> Features:
        return templates.flatten(1)
