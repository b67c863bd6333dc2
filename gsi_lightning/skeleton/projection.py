"""Orthographic projection of aligned cycles onto a canvas."""

from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor

Scale = Literal["fit", "metric"]
Plane = Literal["lateral", "frontal"]
MARGIN = 0.1  # of the canvas's shorter side, on every side, under `fit`
CANVAS_METRES = 2.2  # the height that the canvas spans under `metric`
HIP_LEVEL = 0.48  # of the canvas's height, from the top, under `metric`


def project(
    joints: Float[Tensor, "batch frame 17 3"],
    height: int,
    width: int,
    scale: Scale,
    plane: Plane = "lateral",
) -> Float[Tensor, "batch frame 17 2"]:
    """Pixel coordinates (column, row), with pixel centres at whole numbers."""
    across, down = joints[..., 0 if plane == "lateral" else 2], -joints[..., 1]
    column, row = (width - 1) / 2, (height - 1) / 2
    if scale == "metric":
        factor = height / CANVAS_METRES
        return torch.stack([across * factor + column, down * factor + HIP_LEVEL * height], dim=-1)
    border = 2 * MARGIN * min(height, width)
    (across, wide), (down, tall) = _centred(across), _centred(down)
    fit = torch.minimum((width - border) / wide, (height - border) / tall)
    return torch.stack([across * fit + column, down * fit + row], dim=-1)


def _centred(values: Float[Tensor, "batch frame 17"]) -> tuple[Tensor, Tensor]:
    low, high = values.amin((1, 2), keepdim=True), values.amax((1, 2), keepdim=True)
    return values - (low + high) / 2, (high - low).clamp(min=1e-6)
