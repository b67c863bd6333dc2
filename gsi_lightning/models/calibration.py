"""The similarity below which a walk matches nobody."""

import math

import numpy as np
import torch

from gsi_lightning.models.distances import Distance, Vectors, similarities
from gsi_lightning.settings import Settings

MAX_WALKS = 4000
MIN_SUBJECTS = 3


class Calibration(Settings):
    """How alike different people look to a model, among people whom it was not trained on."""

    mean: float
    deviation: float
    subjects: int
    distance: Distance = "cosine"

    @classmethod
    def fit(cls, walks: Vectors, subjects: np.ndarray, distance: Distance) -> Calibration | None:
        """Fit a normal distribution to the similarities of different people's walks."""
        chosen = np.random.default_rng(0).permutation(len(walks))[:MAX_WALKS]
        names, people = np.unique(subjects[chosen], return_inverse=True)
        if len(names) < MIN_SUBJECTS:
            return None
        different = torch.from_numpy(people[:, None] != people)
        scores = similarities(walks[chosen], walks[chosen], distance)[different]
        scores = to_normal(scores, distance)
        mean, deviation = scores.mean().item(), scores.std().item()
        return cls(mean=mean, deviation=deviation, subjects=len(names), distance=distance)

    def threshold(self, false_accept: float, enrolled: int) -> float:
        """The similarity that a stranger reaches with the probability `false_accept`.

        It rises with the number of `enrolled` walks, and lies further out than the few subjects
        reach. Student's distribution moves it out by as much as their number leaves uncertain.
        """
        from scipy.special import stdtrit

        each_refuses = (1 - false_accept) ** (1 / enrolled)
        score = self.mean + self.deviation * stdtrit(self.subjects - 1, each_refuses)
        return from_normal(score, self.distance)


def to_normal(scores: torch.Tensor, distance: Distance) -> torch.Tensor:
    """Fisher's transform makes cosines close to normal, and the logarithm does so for distances."""
    if distance == "cosine":
        return scores.clamp(-0.9999, 0.9999).atanh()
    return -(-scores).clamp(min=1e-12).log()


def from_normal(score: float, distance: Distance) -> float:
    return math.tanh(score) if distance == "cosine" else -math.exp(-score)
