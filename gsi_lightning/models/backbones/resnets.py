"""The residual networks of GaitBase and DeepGaitV2, for sequences of images."""

import torch
from jaxtyping import Float
from pydantic import PositiveInt, validate_call
from torch import Tensor, nn

from gsi_lightning.errors import InputError
from gsi_lightning.models.backbone import Backbone, Features
from gsi_lightning.rendering.representation import Templates

Maps = Float[Tensor, "image channel height width"]
"""The frames of all sequences, one after another."""
Blocks = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]
STRIDES = (1, 2, 2, 1)
STRIPS = 16


class ResidualBlock(nn.Module):
    """Two convolutions and a shortcut. A `temporal` one also mixes neighbouring frames."""

    def __init__(self, inputs: int, outputs: int, stride: int, temporal: bool) -> None:
        super().__init__()
        self.first = _convolution(inputs, outputs, (3, 3), stride)
        self.temporal = _convolution(outputs, outputs, (3, 1)) if temporal else None
        self.second = _convolution(outputs, outputs, (3, 3))
        self.stride = stride
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1 or inputs != outputs:
            self.shortcut = _convolution(inputs, outputs, (1, 1))

    def forward(self, maps: Maps, frames: int) -> Maps:
        hidden = self.first(maps).relu_()
        if self.temporal is not None:
            # Each sequence becomes an image whose rows are frames. With the channels last, that
            # moves nothing in memory, and 2D convolutions are faster than 3D ones.
            _, channels, height, width = hidden.shape
            by_frame = hidden.permute(0, 2, 3, 1).reshape(-1, frames, height * width, channels)
            mixed = self.temporal(by_frame.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            mixed = mixed.reshape(-1, height, width, channels).permute(0, 3, 1, 2)
            hidden = (hidden + mixed).relu_()
        # With a stride of its own and under 8 channels, the shortcut would crash torch on AVX2.
        thinned = maps[:, :, :: self.stride, :: self.stride]
        return self.second(hidden).add_(self.shortcut(thinned)).relu_()


class StripNetwork(Backbone):
    """A network on each frame, the maximum over time, and a linear map for each of 16 strips."""

    takes_sequences = True

    def __init__(
        self, shape: tuple[int, ...], width: int, blocks: Blocks, features: int, temporal: bool
    ) -> None:
        super().__init__()
        if len(shape) != 4 or shape[2] % (4 * STRIPS):
            raise InputError(
                f"{type(self).__name__} takes sequences of images that are 64 pixels high; use "
                "representation=silhouettes or skeleton_maps"
            )
        self.stem = _convolution(shape[0], width, (3, 3))
        self.blocks = nn.ModuleList()
        channels = width
        for stage, count in enumerate(blocks):
            outputs = width * 2**stage
            for stride in [STRIDES[stage]] + [1] * (count - 1):
                self.blocks.append(ResidualBlock(channels, outputs, stride, temporal and stage > 0))
                channels = outputs
        self.strip_maps = nn.Parameter(torch.empty(STRIPS, channels, features))
        nn.init.xavier_uniform_(self.strip_maps)
        self.to(memory_format=torch.channels_last)

    def forward(self, templates: Templates) -> Features:
        frames = templates.shape[2]
        images = templates.permute(0, 2, 3, 4, 1).flatten(0, 1).permute(0, 3, 1, 2)
        maps = self.stem(images).relu_()
        for block in self.blocks:
            maps = block(maps, frames)
        pooled = maps.permute(0, 2, 3, 1).unflatten(0, (-1, frames)).max(dim=1).values
        strips = pooled.flatten(1, 2).unflatten(1, (STRIPS, -1))  # (batch, strip, pixel, channel)
        strips = strips.mean(dim=2) + strips.amax(dim=2)
        return (strips.transpose(0, 1) @ self.strip_maps).permute(1, 2, 0)


class GaitBase(StripNetwork):
    """GaitBase (Fan et al., CVPR 2023). The order of the frames plays no part.

    Args:
        width: The channels of the first stage. Each later one has twice as many.
        features: The length of the embedding of each horizontal strip.
    """

    @validate_call
    def __init__(
        self, shape: tuple[int, ...], width: PositiveInt = 64, features: PositiveInt = 256
    ) -> None:
        super().__init__(shape, width, (1, 1, 1, 1), features, temporal=False)


class DeepGaitV2(StripNetwork):
    """DeepGaitV2 (Fan et al., 2023), with temporal convolutions from its second stage on.

    Args:
        width: The channels of the first stage. Each later one has twice as many.
        features: The length of the embedding of each horizontal strip.
        blocks: The number of blocks in each stage. Its authors take `[1,1,1,1]` for CASIA-B.
    """

    @validate_call
    def __init__(
        self,
        shape: tuple[int, ...],
        width: PositiveInt = 64,
        features: PositiveInt = 256,
        blocks: Blocks = (1, 4, 4, 1),
    ) -> None:
        super().__init__(shape, width, blocks, features, temporal=True)


def _convolution(inputs: int, outputs: int, kernel: tuple[int, int], stride: int = 1) -> nn.Module:
    padding = kernel[0] // 2, kernel[1] // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    nn.init.xavier_uniform_(convolution.weight)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))
