"""Within-subject whitening: shrinks the directions in which one person's cycles differ."""

import torch
from jaxtyping import Float, Int
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from gsi_lightning.errors import InputError
from gsi_lightning.models.backbone import Features
from gsi_lightning.settings import Settings

MAX_FEATURES = 4096
OUTLIER = 3  # deviations at which a standardised feature levels off


class Whitening(Settings):
    shrinkage: float = Field(0.1, gt=0)
    """What is added to each direction's variance, as a share of the mean. More whitens less."""
    between_walks: float = Field(0, ge=0)
    """Extra weight on how one subject's walks differ, beside how their single cycles do."""
    standardise: bool = False
    """Whether features are first scaled alike and their outliers damped, for mixed units."""
    # Unless it is set it is not stored, so that galleries still know the models of before.
    rank: PositiveInt | None = Field(None, exclude_if=lambda rank: rank is None)
    """Shrink only this many directions, those that vary most. It makes a model far smaller."""


class Whitener(nn.Module):
    """Fitted in closed form after training. Until then it is the identity."""

    mean: Tensor
    scale: Tensor
    matrix: Tensor
    directions: Tensor
    reductions: Tensor
    """With a `rank`, these two stand for the matrix."""

    def __init__(self, features: int, settings: Whitening) -> None:
        super().__init__()
        if features > MAX_FEATURES:
            raise InputError(
                f"whitening takes {MAX_FEATURES} features at most, not {features}; make the "
                "backbone's output smaller, or set whitening=null"
            )
        self.settings = settings
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        if settings.rank is None:
            self.register_buffer("matrix", torch.eye(features))
        else:
            rank = min(settings.rank, features - 1)
            self.register_buffer("directions", torch.zeros(features, rank))
            self.register_buffer("reductions", torch.zeros(rank))

    def forward(self, features: Features) -> Features:
        centred = self._centred(features)
        if self.settings.rank is None:
            return centred @ self.matrix
        return centred - (centred @ self.directions * self.reductions) @ self.directions.T

    def fit(
        self, features: Features, subjects: Int[Tensor, " batch"], walks: Int[Tensor, " batch"]
    ) -> None:
        """Estimate how the cycles of one subject vary, and undo that."""
        self.mean.copy_(features.mean(dim=0))
        self.scale.copy_(1 / (OUTLIER * features.std(dim=0, correction=0) + 1e-4))
        centred = self._centred(features).cpu()
        centred -= mean_of_own_group(centred, subjects)
        covariance = (centred.T @ centred).double() / len(centred)
        if self.settings.between_walks:
            of_walks = mean_of_own_group(centred, walks)
            between = (of_walks.T @ of_walks).double() / len(centred)
            covariance += self.settings.between_walks * between

        identity = torch.eye(len(covariance), dtype=torch.float64)
        covariance += identity * (self.settings.shrinkage * covariance.diag().mean() + 1e-9)
        if self.settings.rank is None:
            root = torch.linalg.cholesky(covariance, upper=True)
            self.matrix.copy_(torch.linalg.solve_triangular(root, identity, upper=True))
        else:
            self._fit_low_rank(covariance)

    def _fit_low_rank(self, covariance: Float[Tensor, "feature feature"]) -> None:
        """Bring the variance of the first directions down to that of the next one."""
        variances, directions = torch.linalg.eigh(covariance)  # in rising order
        first = len(variances) - len(self.reductions)
        self.directions.copy_(directions[:, first:])
        self.reductions.copy_(1 - (variances[first - 1] / variances[first:]).sqrt())

    def _centred(self, features: Features) -> Features:
        centred = features - self.mean
        return (centred * self.scale).tanh() if self.settings.standardise else centred


def mean_of_own_group(features: Features, groups: Int[Tensor, " batch"]) -> Features:
    _, group, counts = groups.unique(return_inverse=True, return_counts=True)
    sums = features.new_zeros(len(counts), features.shape[1]).index_add_(0, group, features)
    return (sums / counts[:, None])[group]
