"""The rasterizer's capsules with soft edges: a Gaussian of the distance from each one's axis.

A pixel is the largest of confidence x exp(-d^2 / 2 sigma^2) over the capsules. That is found as
the least cost, d^2 / 2 sigma^2 - log(confidence), so that each pixel needs only one exponential.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from gsi_lightning.rendering.rasterizer import MAX_CELLS, Form
from gsi_lightning.skeleton.tensors import select

MAX_COST = 14.0  # A pixel is then below one millionth.
Capsules = Float[Tensor, "image capsule 5"]
"""The column and row of one end, the offset to the other end, and the cost on the axis."""
Costs = Float[Tensor, "image height width"]


@torch.no_grad()
def draw_heatmaps(
    points: Float[Tensor, "batch frame joint 2"],
    confidence: Float[Tensor, "batch frame joint"],
    sigma: Float[Tensor, "batch frame"],
    bones: Sequence[tuple[int, int]],
    canvas: tuple[int, int],
    form: Form = "auto",
) -> Float[Tensor, "batch 2 frame height width"]:
    """A map of the bones, each as confident as its weaker end, and a map of the joints."""
    cost = -confidence[..., None].clamp(min=1e-9).log()
    first, second = zip(*bones, strict=True)
    start, end = select(points, first), select(points, second)
    weaker = torch.maximum(select(cost, first), select(cost, second))
    lines = torch.cat([start, end - start, weaker], dim=3)
    discs = torch.cat([points, torch.zeros_like(points), cost], dim=3)

    compiled = form == "numba" or (form == "auto" and points.device.type == "cpu")
    draw = _compiled if compiled else _vectorised
    sharpness = (0.5 / sigma.square()).flatten()
    maps = points.new_empty(2, len(sharpness), *canvas)
    for capsules, costs in zip((lines, discs), maps, strict=True):
        draw(capsules.flatten(0, 1), sharpness, costs)
    return maps.exp_().unflatten(1, points.shape[:2]).transpose(0, 1)


def _compiled(capsules: Capsules, sharpness: Float[Tensor, " image"], out: Costs) -> None:
    from gsi_lightning.rendering.compiled_heatmaps import negative_costs

    on_cpu = out.cpu()
    negative_costs(capsules.cpu().numpy(), sharpness.cpu().numpy(), MAX_COST, on_cpu.numpy())
    out.copy_(on_cpu)  # On a CPU, both are the same tensor and nothing is copied.


def _vectorised(capsules: Capsules, sharpness: Float[Tensor, " image"], out: Costs) -> None:
    """Writes minus each pixel's least cost, as the compiled form does."""
    _, height, width = out.shape
    rows = torch.arange(height, device=out.device)[:, None]
    columns = torch.arange(width, device=out.device)
    budget = MAX_CELLS.get(out.device.type, MAX_CELLS["other"]) // 8
    step = max(1, budget // (capsules.shape[1] * height * width))
    for some, sharp, costs in zip(
        *(x.split(step) for x in (capsules, sharpness, out)), strict=True
    ):
        x, y, dx, dy, on_axis = some[..., None, None].unbind(dim=2)
        across, down = columns - x, rows - y
        inverse = 1 / (dx * dx + dy * dy).clamp(min=1e-12)
        along = (across * (dx * inverse) + down * (dy * inverse)).clamp_(0, 1)
        squared = (across - along * dx).square_() + (down - along * dy).square_()
        least = torch.addcmul(on_axis, squared, sharp[:, None, None, None]).amin(dim=1)
        costs.copy_(-least.clamp_(max=MAX_COST))
