"""Templates from the single silhouettes of a cycle, which keep more than their mean does."""

from typing import Annotated

import torch
from jaxtyping import UInt8
from pydantic import Field, model_validator
from torch import Tensor
from torch.nn.functional import pad

from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Cycles, Representation, Templates
from gsi_lightning.silhouette.frames import HEIGHT, WIDTH

Row = Annotated[int, Field(ge=0, le=HEIGHT, multiple_of=2)]
Masks = UInt8[Tensor, "batch frame row column"]
THINNEST = 3  # pixels; it keeps the logarithm of an empty row near that of a thin one
QUARTERS = 4


class SilhouetteFrames(Representation):
    """A band of the body at half the resolution, with a channel for each frame of the cycle."""

    rows: tuple[Row, Row] = (0, HEIGHT)
    """The band's first row and the one after its last, of the silhouette's 120."""
    width: int = Field(WIDTH, ge=8, le=WIDTH, multiple_of=2)
    """The band's width, of the silhouette's 80 pixels."""
    centred: bool = False
    """Whether each frame is centred on the band, so that a bag or a lean does not shift it."""

    needs = "silhouette"
    extras = ("masks",)
    channels_are_frames = True
    legend = "A band of the silhouette. The model sees single frames, and this is their mean."

    @model_validator(mode="after")
    def _has_rows(self) -> SilhouetteFrames:
        if self.rows[1] - self.rows[0] < 8:
            raise ValueError("rows must be [first, last], at least 8 apart")
        return self

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        band = unpacked(cycles["masks"][:, :, slice(*self.rows)])
        margin = (WIDTH - self.width) // 2
        band = _centred(band, self.width) if self.centred else band[..., margin : WIDTH - margin]
        pairs = band[:, :, 0::2] + band[:, :, 1::2]
        return (pairs[..., 0::2] + pairs[..., 1::2]) / 4


class RowWidths(Representation):
    """How much of each row the body covers and spans, from its narrowest frames to its widest.

    A part of the body moves sideways when the view changes, but it stays in its rows.
    """

    needs = "silhouette"
    extras = ("masks",)
    pictorial = False

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        masks = unpacked(cycles["masks"])
        covered = masks.sum(dim=3, dtype=torch.uint8).float()
        columns = torch.arange(1, WIDTH + 1, dtype=torch.uint8, device=masks.device)
        from_left, from_right = (masks * columns).amax(dim=3), (masks * columns.flip(0)).amax(dim=3)
        spanned = (from_left.float() + from_right - WIDTH).clamp(min=0)
        widths = torch.stack([covered, spanned], dim=1).sort(dim=2).values
        return (widths.unflatten(2, (QUARTERS, -1)).mean(dim=3) + THINNEST).log()


class Cadence(Representation):
    """The cycle's duration, which no view changes, as a bump along a scale of durations.

    The cosine of two bumps falls as their durations part.
    """

    tolerance: float = Field(0.1, ge=0.01, le=0.5)
    """The bump's width, as a share of the duration."""

    needs = "silhouette"
    pictorial = False

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        seconds = cycles["seconds"].clamp(0.5, 2.5)
        scale = torch.arange(-0.8, 1.0, self.tolerance / 2, device=seconds.device)
        offsets = (seconds.log()[:, None] - scale) / self.tolerance
        return (-offsets.square() / 2).exp()[:, None, None]


def unpacked(packed: UInt8[Tensor, "batch frame row 10"]) -> Masks:
    """A byte of 0 or 1 for each pixel."""
    shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=packed.device)
    return ((packed[..., None] >> shifts) & 1).flatten(3)


def _centred(band: Masks, width: int) -> Masks:
    """So many columns around each frame's centre of mass."""
    mass = band.sum(dim=2, dtype=torch.uint8).float() + 1e-4  # An empty frame stays as it is.
    centre = (mass * torch.arange(WIDTH, device=band.device)).sum(dim=2) / mass.sum(dim=2)
    first = (centre + 0.5).round().long()  # It counts from the padded edge.
    columns = first[..., None, None] + torch.arange(width, device=band.device)
    padded = pad(band, (width // 2, width // 2))
    return padded.gather(3, columns.expand(-1, -1, band.shape[2], -1))
