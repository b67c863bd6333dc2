"""The one drawing primitive: the mean over frames of a union of capsules."""

from typing import Literal, get_args

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

Form = Literal["auto", "torch", "numba"]
Points = Float[Tensor, "*batch frame capsule 2"]
MAX_CELLS = {"cpu": 2**22, "other": 2**28}  # frames x pixels that the torch form holds at once


class Rasterizer(nn.Module):
    """Draws discs or thick lines in each frame, and averages the frames.

    Points are (column, row), with pixel centres at whole numbers. A pixel is on if its centre is
    within `radius` of a point or a line. A shape with a NaN or infinite end is left out.

    Args:
        height, width: The size of the image in pixels.
        form: Which code draws. `auto` is `numba` on a CPU and `torch` elsewhere.

    Example:
        >>> Rasterizer(height=3, width=3)(torch.tensor([[[1.0, 1.0]]]), radius=1)
        tensor([[0., 1., 0.],
                [1., 1., 1.],
                [0., 1., 0.]])
    """

    def __init__(self, height: int = 120, width: int = 80, form: Form = "auto") -> None:
        super().__init__()
        if form not in get_args(Form) or min(height, width) < 1:
            raise ValueError(f"expected a positive size and a form among {get_args(Form)}")
        self.height, self.width, self.form = height, width, form

    @torch.no_grad()
    def forward(
        self, start: Points, end: Points | None = None, *, radius: float
    ) -> Float[Tensor, "*batch height width"]:
        """Draw a line from each `start` to its `end`, or without `end` a disc at each `start`."""
        if start.ndim < 3 or start.shape[-1] != 2 or 0 in start.shape[-3:] or not radius >= 0:
            raise ValueError("expected points of shape (..., frame, capsule, 2) and a radius >= 0")
        batch, shape = start.shape[:-3], (-1, *start.shape[-3:])
        end = None if end is None else end.expand_as(start).reshape(shape).float()
        start = start.reshape(shape).float()
        compiled = self.form == "numba" or (self.form == "auto" and start.device.type == "cpu")
        images = (self._compiled if compiled else self._vectorised)(start, end, radius)
        return images.view(*batch, self.height, self.width)

    def _compiled(self, start: Tensor, end: Tensor | None, radius: float) -> Tensor:
        from gsi_lightning.rendering.compiled import LANES, draw

        images = torch.empty(len(start), self.height, self.width, dtype=torch.float32)
        first = start.cpu().contiguous().numpy()
        second = first if end is None else end.cpu().contiguous().numpy()
        draw(first, second, np.float32(radius), end is None, images.numpy(), LANES)
        return images.to(start.device)

    def _vectorised(self, start: Tensor, end: Tensor | None, radius: float) -> Tensor:
        count, frames, capsules = start.shape[:3]
        budget = MAX_CELLS.get(start.device.type, MAX_CELLS["other"])
        # A row's span takes about as much memory as eight pixels do.
        frames_at_once = max(1, budget // (self.height * (self.width + 8 * capsules)))
        step = max(1, frames_at_once // frames)
        total = start.new_zeros(count, self.height, self.width)
        for image in range(0, count, step):
            for frame in range(0, frames, frames_at_once):
                some = slice(image, image + step), slice(frame, frame + frames_at_once)
                if end is None:
                    spans = _disc_spans(start[some], radius, self.height)
                else:
                    spans = _capsule_spans(start[some], end[some], radius, self.height)
                total[some[0]] += self._count_frames(*spans)
        return total.mul_(1 / frames)

    def _count_frames(self, row: Tensor, left: Tensor, right: Tensor) -> Tensor:
        """In how many frames each pixel is covered, from (image, frame, capsule, row) spans."""
        count, frames, capsules = left.shape[:3]
        first, after = left.ceil().clamp(min=0), (right.floor() + 1).clamp(max=self.width)
        drawn = (first < after) & (row < self.height)  # False for NaN
        kind = torch.int8 if capsules < 128 else torch.int32
        # Columns come first, because a running sum is fastest across the outer axis.
        edges = left.new_zeros((self.width + 1, count, frames, self.height), dtype=kind)
        line = torch.arange(count * frames, device=left.device).view(count, frames, 1, 1)
        place = line * self.height + row.nan_to_num().clamp(0, self.height - 1).long()
        for column, sign in ((first, drawn.to(kind)), (after, -drawn.to(kind))):
            at = place.add(column.where(drawn, 0).long(), alpha=edges.stride(0))
            edges.view(-1).scatter_add_(0, at.flatten(), sign.flatten())
        covered = edges[:-1].cumsum(0, dtype=kind).clamp_(max=1)
        return covered.sum(2, dtype=kind if frames < 128 else torch.int32).permute(1, 2, 0)


def _disc_spans(centre: Points, radius: float, height: int) -> tuple[Tensor, Tensor, Tensor]:
    """Only the rows that a disc can reach, with its left and right edge in each."""
    x, y = centre[..., :1], centre[..., 1:]
    reach = torch.arange(min(int(2 * radius) + 2, height), device=centre.device)
    row = (y - radius).floor().clamp(min=0) + reach
    half = (_squared(radius) - (row - y).square()).sqrt()
    return row, x - half, x + half


def _capsule_spans(
    start: Points, end: Points, radius: float, height: int
) -> tuple[Tensor, Tensor, Tensor]:
    """A capsule's edge in a row is that of one disc along its axis: the one that reaches most."""
    x, y = (end - start).split(1, dim=-1)
    upwards = (y < 0) | ((y == 0) & (x < 0))
    start, end = end.where(upwards, start), start.where(upwards, end)
    dx, dy = (end - start).split(1, dim=-1)
    level = dy == 0
    slope = dy.reciprocal().masked_fill(level, 0)
    shift = radius * dx / (dx * dx + dy * dy).sqrt().clamp(min=1e-20)
    row = torch.arange(height, device=start.device, dtype=torch.float32)
    down = row - start[..., 1:]
    down = down.where((down >= -radius) & (down - dy <= radius), torch.nan)

    def edge(along: Tensor, side: int) -> Tensor:
        along = along.clamp_(0, 1)
        half = (_squared(radius) - (down - along * dy).square_()).clamp_(min=0).sqrt_()
        return (start[..., :1] + along * dx).add_(half, alpha=side)

    return row, edge((down - shift) * slope, -1), edge((down + shift) * slope + level, 1)


def _squared(radius: float) -> float:
    """Rounded as in the compiled form, so that both give the same pixels."""
    return float(np.float32(radius) ** 2)
