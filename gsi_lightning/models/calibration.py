"""The similarity below which a walk matches nobody."""

import math

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from gsi_lightning.settings import Settings

MAX_WALKS = 4000
MIN_SUBJECTS = 3


class Calibration(Settings):
    """How alike different people look to a model, among people whom it was not trained on."""

    mean: float
    deviation: float
    subjects: int

    @classmethod
    def fit(
        cls, walks: Float[Tensor, "walk feature"], subjects: np.ndarray
    ) -> "Calibration | None":
        """From unit vectors. Fisher's transform makes their cosines close to normal."""
        chosen = np.random.default_rng(0).permutation(len(walks))[:MAX_WALKS]
        names, people = np.unique(subjects[chosen], return_inverse=True)
        if len(names) < MIN_SUBJECTS:
            return None
        different = torch.from_numpy(people[:, None] != people)
        scores = (walks[chosen] @ walks[chosen].T)[different].clamp(-0.9999, 0.9999).atanh()
        return cls(mean=scores.mean().item(), deviation=scores.std().item(), subjects=len(names))

    def threshold(self, false_accept: float, enrolled: int) -> float:
        """A stranger is to pass for any of `enrolled` walks with the probability `false_accept`.

        That lies further out than the few subjects reach, so the tail is extrapolated. Student's
        distribution moves it out by as much as their number leaves uncertain.
        """
        from scipy.special import stdtrit

        each_refuses = (1 - false_accept) ** (1 / enrolled)
        return math.tanh(self.mean + self.deviation * stdtrit(self.subjects - 1, each_refuses))
