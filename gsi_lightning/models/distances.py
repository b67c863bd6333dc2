"""How embeddings are compared, in scoring and in a gallery alike."""

from typing import Literal

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import normalize

Distance = Literal["cosine", "euclidean"]
Embeddings = Float[Tensor, "item feature *part"]
"""As a model gives them, with or without parts."""
Vectors = Float[Tensor, "item part feature"]
"""As they are compared. Each part is compared on its own, and the results are averaged."""
ROWS_AT_ONCE = 4096
GALLERY_BLOCK = 1024  # So few walks' distances stay in the processor's cache between the parts.


def by_part(embeddings: Embeddings) -> Vectors:
    if embeddings.ndim == 2:
        return embeddings[:, None]
    return embeddings.transpose(1, 2).contiguous()


def walk_vectors(
    cycles: Vectors, owner: Int[np.ndarray, " cycle"], walks: int, distance: Distance
) -> Vectors:
    """The mean of each walk's cycles, and zero for a walk without any.

    For the cosine, the cycles and their mean are given unit length.
    """
    index = torch.from_numpy(owner)
    total = cycles.new_zeros(walks, *cycles.shape[1:])
    if distance == "euclidean":
        counts = index.bincount(minlength=walks).clamp(min=1)
        return total.index_add_(0, index, cycles) / counts[:, None, None]
    # A few rows at a time, so that no second copy of all cycles is held.
    for some, owners in zip(cycles.split(ROWS_AT_ONCE), index.split(ROWS_AT_ONCE), strict=True):
        total.index_add_(0, owners, normalize(some, dim=2))
    return normalize(total, dim=2, out=total)


def similarities(
    probes: Vectors, gallery: Vectors, distance: Distance
) -> Float[Tensor, "probe gallery"]:
    """The cosine, for which the parts must have unit length, or minus the Euclidean distance."""
    parts = probes.shape[1]
    if distance == "cosine":
        total = probes.flatten(1) @ gallery.flatten(1).T
    else:
        total = probes.new_zeros(len(probes), len(gallery))
        blocks = zip(gallery.split(GALLERY_BLOCK), total.split(GALLERY_BLOCK, dim=1), strict=True)
        for walks, sums in blocks:
            for part in range(parts):
                sums -= torch.cdist(probes[:, part], walks[:, part])
    return total if parts == 1 else total.div_(parts)
