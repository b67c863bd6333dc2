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
        self.counted = {"walk": as_walks(owner, whole), "cycle": as_cycles(owner, whole)}
        self.usable = np.bincount(owner, minlength=walks) > 0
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

    def rows_of(self, walks: WalkIndices, unit: str) -> Int[np.ndarray, " row"]:
        """The whole rows of some walks, or their cycles, as `unit` says."""
        return np.flatnonzero(np.isin(self.owner, walks) & self.counted[unit])

    def of_walks(self, walks: WalkIndices, unit: str = "walk") -> Vectors:
        """The mean of each walk's rows. The walks must be usable, and in rising order."""
        rows = self.rows_of(walks, unit)
        rows = rows[self.owner[rows].argsort(kind="stable")]
        if len(rows) == len(walks):
            return self.of_rows(rows)
        places = np.searchsorted(walks, self.owner[rows])
        vectors = self._empty(len(walks))
        for some in np.array_split(np.arange(len(walks)), len(rows) // ROWS_AT_ONCE + 1):
            if len(some):
                own = slice(*np.searchsorted(places, [some[0], some[-1] + 1]))
                within = places[own] - some[0]
                vectors[some] = walk_vectors(
                    self.of_rows(rows[own]), within, len(some), self.distance
                )
        return vectors

    def _empty(self, count: int) -> Vectors:
        return self.embeddings.new_empty(count, *by_part(self.embeddings[:1]).shape[1:])

    def _bounded(self, vectors: Vectors) -> Vectors:
        if self.distance == "cosine":
            return normalize(vectors, dim=2, out=vectors)
        return vectors.sub_(self.centre).div_(self.radius)
