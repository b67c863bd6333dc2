"""A convolution that trains faster on a CPU where max pooling follows it.

Pooling passes a gradient back to one output in each window, so four fifths of the gradients in
GEINet's second convolution are zero. Skipping them halves the time of its backward pass.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import conv2d

FeatureMaps = Float[Tensor, "batch channel height width"]
Kernels = Float[Tensor, "output input height width"]
MIN_OUTPUTS = 2**20  # With fewer, loading the compiled loop would take longer than it saves.


class PooledConv2d(nn.Conv2d):
    """Its weights and results are those of `nn.Conv2d` without a bias."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__(inputs, outputs, size, bias=False)

    def forward(self, maps: FeatureMaps) -> FeatureMaps:
        if self.training and not torch.compiler.is_compiling() and self._gains_from_skipping(maps):
            return SkipZeros.apply(maps, self.weight)
        return super().forward(maps)

    def _gains_from_skipping(self, maps: FeatureMaps) -> bool:
        """With a GPU, bf16 or wider vectors, torch's own backward pass is much faster as it is."""
        return (
            maps.device.type == "cpu"
            and maps.dtype == torch.float32
            and not torch.is_autocast_enabled("cpu")
            and torch.backends.cpu.get_cpu_capability() == "AVX2"
            and maps[:, 0].numel() * self.out_channels >= MIN_OUTPUTS
        )


class SkipZeros(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: FeatureMaps, kernels: Kernels) -> FeatureMaps:
        context.save_for_backward(maps, kernels)
        return conv2d(maps, kernels)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradients: FeatureMaps) -> tuple[FeatureMaps, Kernels]:
        from gsi_lightning.models.backbones.sparse_backward import add_gradients

        maps, kernels, gradients = map(_channels_last, (*context.saved_tensors, gradients))
        # Each thread takes some of the images, and has its own sum for the kernels.
        threads = min(torch.get_num_threads(), len(maps))
        to_maps, to_kernels = torch.zeros_like(maps), kernels.new_zeros(threads, *kernels.shape)

        def run(thread: int) -> None:
            own = [each.tensor_split(threads)[thread] for each in (maps, gradients, to_maps)]
            add_gradients(*(each.numpy() for each in (*own, kernels, to_kernels[thread])))

        with ThreadPoolExecutor(threads) as pool:
            others = pool.map(run, range(1, threads))
            run(0)  # This thread has a core already, where a new one would have to find one.
            list(others)
        return to_maps.permute(0, 3, 1, 2), to_kernels.sum(dim=0).permute(0, 3, 1, 2)


def _channels_last(tensor: Tensor) -> Tensor:
    return tensor.detach().permute(0, 2, 3, 1).contiguous()
