"""Histograms of oriented gradients: a backbone without weights, for use with whitening."""

import math
from typing import Annotated, Literal

import torch
from jaxtyping import Float
from pydantic import Field, PositiveInt, validate_call
from torch import Tensor
from torch.nn.functional import pad

from gsi_lightning.models.backbone import Backbone, Features, Shape
from gsi_lightning.rendering.representation import Templates

Histograms = Float[Tensor, "batch channel bin"]
FLOOR = 1e-5  # Near zero, a square root would blow up errors of rounding.
QUARTERS = 4


class OrientedGradients(Backbone):
    """How much outline runs in each direction, in each cell of each channel.

    Args:
        cell: The height and width of a cell in pixels. A cell as wide as the template is a strip,
            which does not mind where in it the outline lies.
        directions: The number of directions around the full circle.
        over_channels: `keep` gives each channel's histograms. The others take the channels as the
            frames of a cycle, wherever it starts. `moments` gives each bin's mean, spread and
            speed, and `quartiles` its mean in each quarter of the frames, from lowest to highest.
    """

    first_bin: Tensor

    @validate_call
    def __init__(
        self,
        shape: Shape,
        cell: tuple[PositiveInt, PositiveInt] = (6, 6),
        directions: Annotated[int, Field(ge=2, le=64)] = 16,
        over_channels: Literal["keep", "moments", "quartiles"] = "keep",
    ) -> None:
        super().__init__()
        _, height, width = shape
        self.directions, self.over_channels = directions, over_channels
        across = math.ceil(width / cell[1])
        cells = torch.arange(height)[:, None] // cell[0] * across + torch.arange(width) // cell[1]
        self.register_buffer("first_bin", cells.flatten() * directions, persistent=False)
        self.bins = math.ceil(height / cell[0]) * across * directions

    def forward(self, templates: Templates) -> Features:
        histograms = self._histograms(templates.float()) + FLOOR
        roots = histograms.sqrt()  # Otherwise the long straight edges would outweigh the rest.
        if self.over_channels == "keep":
            return roots.flatten(1)
        if self.over_channels == "quartiles":
            ordered = roots.sort(dim=1).values
            quarters = ordered.tensor_split(min(QUARTERS, roots.shape[1]), dim=1)
            return torch.cat([quarter.mean(dim=1) for quarter in quarters], dim=1)
        spread = (roots - roots.mean(dim=1, keepdim=True)).square().mean(dim=1).sqrt()
        speed = (roots.roll(1, dims=1) - roots).abs().mean(dim=1)
        return torch.cat([histograms.mean(dim=1).sqrt(), spread, speed], dim=1)

    def _histograms(self, images: Templates) -> Histograms:
        """Each pixel shares its gradient's strength between the two nearest directions."""
        across, down = _gradients(images)
        strength = (across.square() + down.square()).sqrt().flatten(2)
        # The small offset gives a flat region some direction, and it has no strength there.
        angle = torch.atan2(down, across + 1e-12).flatten(2)
        place = (angle / (2 * math.pi) + 1) * self.directions
        lower = place.floor()
        to_upper = strength * (place - lower)

        index = self.first_bin + lower.long() % self.directions
        empty = strength.new_zeros(*strength.shape[:2], self.bins)
        in_lower = empty.scatter_add(2, index, strength - to_upper)
        in_upper = empty.scatter_add(2, index, to_upper)
        in_upper = in_upper.unflatten(2, (-1, self.directions)).roll(1, dims=3)
        return in_lower + in_upper.flatten(2)


def _gradients(images: Templates) -> tuple[Templates, Templates]:
    """Central differences after a blur of 3 x 3 pixels, which smooths an outline's staircase."""
    padded = pad(images, (2, 2, 2, 2))
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    blurred = (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
    across = blurred[:, :, 1:-1, 2:] - blurred[:, :, 1:-1, :-2]
    down = blurred[:, :, 2:, 1:-1] - blurred[:, :, :-2, 1:-1]
    return across, down
