"""Adapting embeddings to another sensor, from walks that have no names.

Under another sensor all embeddings share a large offset, and vary most in ways that say nothing
about the person. The offset is subtracted, and those directions are shrunk.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from gsi_lightning.models.backbone import Features
from gsi_lightning.models.whitening import mean_of_own_group

MAX_DIRECTIONS = 256
# Differences between walks are partly differences between people, so they count for less than
# those between the cycles of one walk.
BETWEEN_WALKS = 0.2
SHRINKAGE = 3  # times the mean variance; it is added to every direction's


class Adapter(nn.Module):
    """For one branch. Until it is fitted it is the identity."""

    mean: Tensor
    directions: Tensor
    reductions: Tensor

    def __init__(self, features: int, max_directions: int = MAX_DIRECTIONS) -> None:
        super().__init__()
        directions = min(features, max_directions)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("directions", torch.zeros(features, directions))
        self.register_buffer("reductions", torch.zeros(directions))

    def forward(self, features: Features) -> Features:
        centred = features.flatten(1) - self.mean
        removed = (centred @ self.directions * self.reductions) @ self.directions.T
        return (centred - removed).reshape(features.shape)

    def fit(
        self,
        features: Float[Tensor, "cycle feature"],
        walks: Int[Tensor, " cycle"],
        min_share: float = 0,
    ) -> None:
        """`walks` says which rows are known to be of one person.

        At least `min_share` of the total variance is added to every direction's.
        """
        centred = features - features.mean(dim=0)
        within_walks = centred - mean_of_own_group(centred, walks)
        deviations = torch.cat([within_walks, centred * BETWEEN_WALKS**0.5])
        count = min(len(self.reductions), len(deviations))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            _, spreads, directions = torch.svd_lowrank(deviations, count, niter=3)
        share = max(SHRINKAGE / features.shape[1], min_share)
        floor = share * deviations.square().sum() + 1e-12

        self.mean.copy_(features.mean(dim=0))
        self.directions.zero_()[:, :count] = directions
        self.reductions.zero_()[:count] = 1 - (floor / (spreads.square() + floor)).sqrt()
