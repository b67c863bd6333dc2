import pytest
import torch
from torch.nn.functional import conv2d, max_pool2d

from gsi_lightning.models.backbones.pooled_convolution import SkipZeros
from gsi_lightning.training.hardware import torch_threads


@pytest.mark.parametrize(("images", "threads"), [(1, 1), (5, 2), (2, 3)])
def test_skipping_zeros_gives_the_gradients_of_torch(images, threads):
    torch.manual_seed(0)
    maps = torch.randn(images, 3, 17, 12, requires_grad=True)
    kernels = torch.randn(7, 3, 5, 5, requires_grad=True)

    def gradients(convolve):
        loss = max_pool2d(convolve(maps, kernels), 3, 2).square().mean()
        return torch.autograd.grad(loss, [maps, kernels])

    with torch_threads(threads):
        torch.testing.assert_close(gradients(SkipZeros.apply), gradients(conv2d))
