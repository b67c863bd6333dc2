"""Comparing walks with those of a gallery, after adapting both to it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import normalize

from gsi_lightning.models.adaptation import Adapter
from gsi_lightning.models.distances import Distance, Vectors, similarities

People = Int[np.ndarray, " walk"]
"""A number for the person of each walk."""
MIN_ADAPTING_PEOPLE = 3
MAX_ADAPTING_WALKS = 512
MAX_DIRECTIONS = 64
# A few walks span few directions, and would have all of them removed without this floor. It is a
# share of the variance that falls on each walk.
MIN_SHRINKAGE = 0.5


@dataclass(frozen=True)
class BranchSpan:
    """Its number of columns in a vector, and its share of the cosine."""

    columns: int
    weight: float


class Comparer:
    """With `adapt`, each branch is centred and whitened on the enrolled walks.

    All of that is derived from `walks`, and nothing of it is stored.
    """

    def __init__(
        self,
        walks: Vectors,
        people: People,
        branches: Mapping[str, BranchSpan],
        distance: Distance,
        adapt: bool,
    ) -> None:
        self.branches, self.distance = branches, distance
        self.sizes = [branch.columns for branch in branches.values()]
        self.names, person = np.unique(people, return_inverse=True)
        self.person = torch.from_numpy(person)
        self.centre = walks.mean(dim=0)
        self.adapters = []
        if adapt and len(self.names) >= MIN_ADAPTING_PEOPLE:
            some = _whole_people(person, MAX_ADAPTING_WALKS)
            for features in walks[some].flatten(1).split(self.sizes, dim=1):
                adapter = Adapter(features.shape[1], MAX_DIRECTIONS)
                adapter.fit(features, self.person[some], MIN_SHRINKAGE / len(features))
                self.adapters.append(adapter)
        self.walks = self.adapted(walks)

    def adapted(self, vectors: Vectors) -> Vectors:
        if not self.adapters:
            return vectors
        blocks = []
        given = vectors.flatten(1).split(self.sizes, dim=1)
        for features, adapter, branch in zip(
            given, self.adapters, self.branches.values(), strict=True
        ):
            block = adapter(features)
            if self.distance == "cosine":
                block = normalize(block, dim=1) * branch.weight**0.5
            blocks.append(block)
        return torch.cat(blocks, dim=1).reshape(vectors.shape)

    def to_walks(self, probes: Vectors) -> Float[Tensor, "probe walk"]:
        return similarities(self.adapted(probes), self.walks, self.distance)

    def to_people(self, probes: Vectors) -> Float[Tensor, "probe person"]:
        """The similarity to each person's nearest walk."""
        scores = self.to_walks(probes)
        best = scores.new_full((len(probes), len(self.names)), -torch.inf)
        return best.scatter_reduce_(1, self.person.expand_as(scores), scores, "amax")

    def remoteness(self, probes: Vectors) -> Float[Tensor, " probe"]:
        """The logarithm of how far each lies from the middle of the enrolled walks."""
        return (probes - self.centre).flatten(1).norm(dim=1).clamp(min=1e-12).log()

    def by_branch(self, probe: Vectors, walk: int) -> dict[str, float]:
        """Each branch's part of one probe's similarity to an enrolled walk. They add up to it."""
        own, other = self.adapted(probe), self.walks[[walk]]
        terms = own * other if self.distance == "cosine" else (own - other).square()
        parts = torch.stack([each.sum() for each in terms.flatten().split(self.sizes)])
        if self.distance == "euclidean":
            parts *= similarities(own, other, "euclidean")[0, 0] / parts.sum().clamp(min=1e-30)
        return dict(zip(self.branches, parts.tolist(), strict=True))


def _whole_people(person: People, limit: int) -> Int[np.ndarray, " chosen"]:
    """Up to so many walks, of random people, with each one's walks kept together."""
    turn = np.random.default_rng(0).permutation(person.max() + 1)
    return np.sort(turn[person].argsort(kind="stable")[:limit])
