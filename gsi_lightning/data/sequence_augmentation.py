"""Augmentation of sequences. All frames of one window are changed alike."""

import math
from typing import Annotated

import torch
from jaxtyping import Bool, Float
from pydantic import Field
from torch import Tensor
from torch.nn.functional import grid_sample

from gsi_lightning.settings import Fraction, Settings
from gsi_lightning.skeleton.tensors import select
from gsi_lightning.skeleton.topology import MIRRORED

ImageBatch = Float[Tensor, "batch channel frame height width"]
PoseBatch = Float[Tensor, "batch frame 17 4"]
IMAGE_KEYS = ("rotate", "perspective", "flip", "erase")
POSE_KEYS = ("reverse", "swap", "noise")
MAX_ANGLE = math.radians(10)
MAX_KEYSTONE = 0.2  # How much larger one edge of the image gets than its middle.
ERASED_SIDES = (0.2, 0.5)  # of the image's


class SequenceAugmentation(Settings):
    """The first four settings change images, and the others change poses."""

    rotate: Fraction = 0
    """The probability that images are rotated, by up to 10 degrees."""
    perspective: Fraction = 0
    """The probability that images get a change of perspective."""
    flip: Fraction = 0
    """The probability that images are mirrored."""
    erase: Fraction = 0
    """The probability that a rectangle is blanked in the images."""
    reverse: Fraction = 0
    """The probability that poses are reversed in time."""
    swap: Fraction = 0
    """The probability that poses have their left and right side exchanged."""
    noise: Annotated[float, Field(ge=0, le=2)] = 0
    """The standard deviation in metres of the noise on each coordinate of a pose."""

    def images(self, images: ImageBatch) -> ImageBatch:
        if self.rotate or self.perspective or self.flip:
            images = self._warped(images)
        if self.erase:
            images = images * ~self._erased(images)[:, None, None]
        return images

    def poses(self, poses: PoseBatch) -> PoseBatch:
        if self.reverse:
            poses = poses.flip(1).where(_chosen(poses, self.reverse)[..., None], poses)
        if self.swap:
            poses = select(poses, MIRRORED).where(_chosen(poses, self.swap)[..., None], poses)
        if self.noise:
            # A flat pose keeps its depth of zero, and no confidence changes.
            moves = poses.ne(0).any(dim=(1, 2), keepdim=True)
            moves[..., 3] = False
            poses = poses + self.noise * torch.randn_like(poses) * moves
        return poses

    def _warped(self, images: ImageBatch) -> ImageBatch:
        """One resampling does the flip, the change of perspective and the rotation."""
        x, y = _pixel_centres(images)
        aspect = images.shape[-1] / images.shape[-2]
        x = x * (1 - 2 * _chosen(images, self.flip))

        keystone = MAX_KEYSTONE * _chosen(images, self.perspective)
        distance = 1 + keystone * (_uniform(images, -1, 1) * x + _uniform(images, -1, 1) * y)
        x, y = x / distance * aspect, y / distance

        angle = _uniform(images, -MAX_ANGLE, MAX_ANGLE) * _chosen(images, self.rotate)
        x, y = x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()
        grid = torch.stack([x / aspect, y], dim=-1)
        return grid_sample(images.flatten(1, 2), grid, align_corners=False).view_as(images)

    def _erased(self, images: ImageBatch) -> Bool[Tensor, "batch height width"]:
        inside = _chosen(images, self.erase)
        for places in _pixel_centres(images):
            half = _uniform(images, *ERASED_SIDES)
            centre = _uniform(images, -1, 1) * (1 - half)
            inside = inside & ((places - centre).abs() < half)
        return inside


def _pixel_centres(images: ImageBatch) -> tuple[Float[Tensor, " width"], Float[Tensor, "height 1"]]:
    """With the image's edges at -1 and 1."""
    y, x = ((2 * torch.arange(n, device=images.device) + 1) / n - 1 for n in images.shape[-2:])
    return x, y[:, None]


def _uniform(batch: Tensor, low: float, high: float) -> Float[Tensor, "batch 1 1"]:
    return low + (high - low) * torch.rand(len(batch), 1, 1, device=batch.device)


def _chosen(batch: Tensor, probability: float) -> Bool[Tensor, "batch 1 1"]:
    return _uniform(batch, 0, 1) < probability
