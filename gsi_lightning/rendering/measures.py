"""Numbers measured on a cycle, as a template of one row, for linear models."""

import math
from typing import Literal

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor

from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Cycles, Representation, Templates
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.tensors import directions_and_lengths, select, to_device

_FIRST, _SECOND = torch.eye(17)[torch.tril_indices(17, 17, -1)]
PAIRS = (_FIRST - _SECOND).T
"""(joint, pair), with 1 and -1 for the two joints of each pair."""
HARMONICS = 2
NOISE_FLOOR = 1e-4  # Near zero, a square root would blow up errors of rounding.


class BodyMeasures(Representation):
    """Each bone's median length: all of body size and nothing of gait."""

    pictorial = False

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        _, lengths = directions_and_lengths(cycles["joints"])
        return lengths.quantile(0.5, dim=1).flatten(1)[:, None, None]


class GaitStatistics(Representation):
    """The mean and spread of positions, bones and distances, with the joints' rhythm."""

    dynamics: bool = True
    """Whether it includes how fast each measure changes. Spreads and speeds then go in as their
    square roots, which are closer to the normal distribution that whitening assumes."""

    pictorial = False

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        joints = cycles["joints"]
        # As one product, which is several times faster than picking out the pairs.
        offsets = joints.movedim(-1, 0).contiguous() @ to_device(PAIRS, joints.device)
        distances = offsets.square_().sum(dim=0).sqrt_()
        parts = joints, *directions_and_lengths(joints), distances
        series = torch.cat([part.flatten(2) for part in parts], dim=2)  # (batch, frame, measure)

        mean = series.mean(dim=1)
        variation = (series - mean[:, None]).square_().mean(dim=1).sqrt()
        if self.dynamics:
            tenth = max(1, series.shape[1] // 10)  # of a cycle
            change = series.roll(tenth, dims=1).sub_(series).abs_().mean(dim=1)
            variation = torch.cat([variation, change], dim=1)
            variation = (variation + NOISE_FLOOR).sqrt()
        harmonics = _harmonics(joints.flatten(2), joints, HARMONICS)
        measures = [mean, variation, harmonics, cycles["seconds"][:, None]]
        return torch.cat(measures, dim=1)[:, None, None]


class Harmonics(Representation):
    """The shape of each joint's or bone's motion over a stride, as Fourier coefficients."""

    of: Literal["joints", "bones"] = "joints"
    """Whether it describes the joints' positions, or the bones' directions and lengths."""
    count: int = Field(HARMONICS, ge=1, le=8)
    """The number of harmonics."""
    mean: bool = False
    """Whether the mean over the cycle is included, which tells of build and posture."""

    pictorial = False

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        joints = cycles["joints"]
        parts = [joints] if self.of == "joints" else directions_and_lengths(joints)
        series = torch.cat([part.flatten(2) for part in parts], dim=2)
        coefficients = _harmonics(series, joints, self.count)
        if self.mean:
            coefficients = torch.cat([series.mean(dim=1), coefficients], dim=1)
        return coefficients[:, None, None]


def _harmonics(
    series: Float[Tensor, "batch frame measure"],
    joints: Float[Tensor, "batch frame 17 3"],
    count: int,
) -> Float[Tensor, "batch coefficient"]:
    """Fourier coefficients, timed from the near leg's forward swing and not the cycle's start."""
    frames = joints.shape[1]
    angle = torch.arange(frames, device=joints.device) * (2 * math.pi / frames)
    forward = select(joints, body.KNEES + body.ANKLES)[..., 0]
    near, far = forward[..., 0::2], forward[..., 1::2]
    lead = (near - far).sum(dim=2)
    angle = angle - torch.atan2(lead @ angle.sin(), lead @ angle.cos())[:, None]
    waves = [wave(k * angle) for k in range(1, count + 1) for wave in (torch.cos, torch.sin)]
    return (torch.stack(waves, dim=1) @ series).flatten(1) / frames
