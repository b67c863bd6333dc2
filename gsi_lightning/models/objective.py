"""The heads and losses that train each branch. Recognition needs neither."""

from collections.abc import Mapping

import torch
from jaxtyping import Float, Int
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gsi_lightning.models.backbone import Features
from gsi_lightning.settings import Fraction, Settings

PROJECTION = 128


class Loss(Settings):
    cross_entropy: float = Field(1, ge=0)
    dropout: Fraction = 0.5
    """Before the classifier."""
    contrastive: float = Field(0, ge=0)
    temperature: float = Field(0.1, gt=0)

    @model_validator(mode="after")
    def _has_a_term(self) -> "Loss":
        if not self.cross_entropy and not self.contrastive:
            raise ValueError("cross_entropy or contrastive must be above 0")
        return self


class Objective(nn.Module):
    """Each branch has its own loss, so that none leans on another and their mistakes differ."""

    def __init__(self, loss: Loss, widths: Mapping[str, int], subjects: int) -> None:
        super().__init__()
        self.loss = loss
        self.classifiers, self.projections = nn.ModuleDict(), nn.ModuleDict()
        for name, width in widths.items():
            if loss.cross_entropy:
                head = nn.Linear(width, subjects)
                self.classifiers[name] = nn.Sequential(nn.Dropout(loss.dropout), head)
            if loss.contrastive:
                head = nn.Linear(width, PROJECTION, bias=False)
                self.projections[name] = nn.Sequential(
                    head, nn.BatchNorm1d(PROJECTION, affine=False)
                )

    def forward(
        self, name: str, features: Features, identity: Int[Tensor, " batch"]
    ) -> Float[Tensor, ""]:
        total = features.new_zeros((), dtype=torch.float32)
        if self.loss.cross_entropy:
            logits = self.classifiers[name](features)
            real = cross_entropy(logits, identity.clamp(min=-1), ignore_index=-1, reduction="sum")
            total = total + self.loss.cross_entropy * real / (identity >= 0).sum().clamp(min=1)
        if self.loss.contrastive:
            from pytorch_metric_learning.losses import SupConLoss

            projected = self.projections[name](features).float()
            with torch.autocast(features.device.type, enabled=False):
                contrast = SupConLoss(self.loss.temperature)(projected, identity)
            total = total + self.loss.contrastive * contrast
        return total

    def classify(self, features: Mapping[str, Features]) -> Float[Tensor, "batch subject"]:
        """The mean of the branches' probabilities."""
        each = [head(features[name]).softmax(dim=1) for name, head in self.classifiers.items()]
        return torch.stack(each).mean(dim=0)
