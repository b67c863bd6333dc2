"""A dataset's embeddings as they are compared. They may fill gigabytes, so few are ever copied."""

import numpy as np
import torch
from jaxtyping import Bool, Int
from torch.nn.functional import normalize

from gsi_lightning.data.samples import as_cycles, as_walks
from gsi_lightning.data.trials import WalkIndices
from gsi_lightning.models.distances import (
    ROWS_AT_ONCE,
    Distance,
    Embeddings,
    Vectors,
    by_part,
    walk_vectors,
)


class Embedded:
    """No vector that it gives is longer than 1.

    Args:
        embeddings: One for each row.
        owner: Each row's walk, among so many `walks`.
        whole: Which rows are whole walks, and not cycles.
    """

    def __init__(
        self,
        embeddings: Embeddings,
        owner: Int[np.ndarray, " row"],
        whole: Bool[np.ndarray, " row"],
        walks: int,
        distance: Distance,
    ) -> None:
        self.embeddings, self.owner, self.distance = embeddings, owner, distance
        self.is_cycle = as_cycles(owner, whole)
        rows = np.flatnonzero(as_walks(owner, whole))
        self.walk_rows = rows[owner[rows].argsort(kind="stable")]
        self.sizes = np.bincount(owner[rows], minlength=walks)
        self.starts = self.sizes.cumsum() - self.sizes
        self.usable = self.sizes > 0
        self.is_one_row = np.bincount(owner, minlength=walks) == 1
        """Such a walk's only cycle has the same vector as the walk."""
        if distance == "euclidean":
            # Shifting and scaling all vectors alike keeps the order of their distances.
            centre = embeddings.mean(dim=0)
            lengths = [(some - centre).square_().sum(dim=1) for some in embeddings.split(256)]
            self.centre = by_part(centre[None])
            self.radius = torch.cat(lengths).max().sqrt().clamp(min=1e-30)

    def of_rows(self, rows: Int[np.ndarray, " row"]) -> Vectors:
        vectors = self._empty(len(rows))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = slice(start, start + ROWS_AT_ONCE)
            vectors[some] = self._bounded(by_part(self.embeddings[rows[some]]))
        return vectors

    def of_walks(self, walks: WalkIndices) -> Vectors:
        if (self.sizes[walks] == 1).all():
            return self.of_rows(self.walk_rows[self.starts[walks]])
        vectors = self._empty(len(walks))
        step = max(1, ROWS_AT_ONCE * len(walks) // self.sizes[walks].sum())
        for start in range(0, len(walks), step):
            some = walks[start : start + step]
            sizes = self.sizes[some]
            place = np.repeat(np.arange(len(some)), sizes)
            within = np.arange(sizes.sum()) - (sizes.cumsum() - sizes)[place]
            rows = self.of_rows(self.walk_rows[self.starts[some][place] + within])
            vectors[start : start + step] = walk_vectors(rows, place, len(some), self.distance)
        return vectors

    def _empty(self, count: int) -> Vectors:
        return self.embeddings.new_empty(count, *by_part(self.embeddings[:1]).shape[1:])

    def _bounded(self, vectors: Vectors) -> Vectors:
        if self.distance == "cosine":
            return normalize(vectors, dim=2, out=vectors)
        return vectors.sub_(self.centre).div_(self.radius)
