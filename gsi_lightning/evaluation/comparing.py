"""`similarities` for thousands of walks, in little more time than its matrix products take."""

import numpy as np
import torch
from jaxtyping import Float
from numba import njit
from torch import Tensor

from gsi_lightning.models.distances import GALLERY_BLOCK, Vectors


def euclidean_similarities(probes: Vectors, gallery: Vectors) -> Float[Tensor, "probe gallery"]:
    """Minus the mean distance of the parts, from |p - g|^2 = |p|^2 + |g|^2 - 2 p.g."""
    parts = probes.shape[1]
    probe_squares = _squared_lengths(probes)
    blocks = []
    for walks in gallery.split(GALLERY_BLOCK):
        walk_squares = _squared_lengths(walks)
        products = probes.new_empty(len(probes), len(walks))
        sums = torch.zeros_like(products)
        for part in range(parts):
            torch.mm(probes[:, part], walks[:, part].T, out=products)
            _add_distances(sums.numpy(), products.numpy(), probe_squares[part], walk_squares[part])
        blocks.append(sums.div_(-parts))
    return torch.cat(blocks, dim=1)


def _squared_lengths(vectors: Vectors) -> Float[np.ndarray, "part item"]:
    lengths = torch.linalg.vector_norm(vectors, dim=2)
    return lengths.square().T.contiguous().numpy()


@njit(cache=True, nogil=True)
def _add_distances(
    sums: Float[np.ndarray, "probe walk"],
    products: Float[np.ndarray, "probe walk"],
    probe_squares: Float[np.ndarray, " probe"],
    walk_squares: Float[np.ndarray, " walk"],
) -> None:
    """It is compiled, because torch would go over all pairs once for each of these steps."""
    # With plain numbers, Numba would compute in 64 bits, which is slower.
    zero, two = np.float32(0), np.float32(2)
    for probe, probe_square in enumerate(probe_squares):
        for walk in range(len(walk_squares)):
            square = probe_square + walk_squares[walk] - two * products[probe, walk]
            sums[probe, walk] += np.sqrt(max(square, zero))  # Rounding can make it negative.
