"""The weighted sum of losses that trains each branch. Recognition does not need it."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from jaxtyping import Float
from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, model_validator
from torch import Tensor, nn

from gsi_lightning.models.backbone import Features
from gsi_lightning.models.losses import Labels, Loss, Scalar
from gsi_lightning.registry import ClassConfig, build, describe, find_class
from gsi_lightning.settings import Fraction, Settings, parse

# For each of our losses, the key of `LossConfig` that gives each of its constructor's arguments.
LOSS_KEYS = {
    "cross_entropy": {"dropout": "dropout", "label_smoothing": "label_smoothing"},
    "contrastive": {"temperature": "temperature"},
    "triplet": {"margin": "triplet_margin"},
    "arcface": {"margin": "arcface_margin", "scale": "arcface_scale"},
}


class LossTerm(Settings):
    """One term of the sum. Its other keys describe the `Loss`."""

    model_config = ConfigDict(extra="allow")

    weight: NonNegativeFloat = 1
    """The weight of this loss in the sum."""

    @property
    def loss(self) -> ClassConfig:
        return self.model_extra or {}


class LossConfig(Settings):
    """The weights and settings of our losses. Any other key holds a `LossTerm` of the user's."""

    model_config = ConfigDict(extra="allow")

    cross_entropy: NonNegativeFloat = 0
    """The weight of a linear classifier's loss. `loss=cross_entropy`, the default, makes it 1."""
    contrastive: NonNegativeFloat = 0
    """The weight of the supervised contrastive loss."""
    triplet: NonNegativeFloat = 0
    """The weight of the triplet loss."""
    arcface: NonNegativeFloat = 0
    """The weight of the ArcFace loss."""

    dropout: Fraction = 0.5
    """The dropout before the classifier of `cross_entropy`."""
    label_smoothing: Fraction = 0
    """The label smoothing of `cross_entropy`."""
    temperature: PositiveFloat = 0.1
    """The temperature of `contrastive`."""
    triplet_margin: NonNegativeFloat = 0.2
    """The margin of `triplet`, as a distance between unit vectors."""
    arcface_margin: float = Field(0.5, ge=0, le=1.5)
    """The margin of `arcface`, in radians."""
    arcface_scale: PositiveFloat = 30
    """The factor by which `arcface` multiplies its cosines."""

    @model_validator(mode="after")
    def _has_terms(self) -> LossConfig:
        for name, term in (self.model_extra or {}).items():
            if not isinstance(term, dict) or not name.isidentifier():
                raise ValueError(
                    f"{name} is not a setting; a loss of your own is written as "
                    "NAME: {_target_: mylosses.Class, weight: 1}"
                )
        if not self.terms():
            raise ValueError(f"give one of {', '.join(LOSS_KEYS)} a weight above 0")
        return self

    def terms(self) -> dict[str, LossTerm]:
        """The terms whose weight is above 0."""
        configs: dict[str, Any] = {}
        for name, keys in LOSS_KEYS.items():
            settings = {argument: getattr(self, key) for argument, key in keys.items()}
            configs[name] = {"_target_": name, "weight": getattr(self, name), **settings}
        configs |= self.model_extra or {}
        terms = {name: parse(LossTerm, config, f"loss.{name}") for name, config in configs.items()}
        return {name: term for name, term in terms.items() if term.weight}

    def with_classes_imported(self) -> LossConfig:
        """A copy in which the user's own losses are described in full."""
        described = {}
        for name, config in (self.model_extra or {}).items():
            term = parse(LossTerm, config, f"loss.{name}")
            described[name] = describe(Loss, f"loss.{name}", term.loss) | {"weight": term.weight}
        return self.model_copy(update=described)

    def needing_pairs(self) -> list[str]:
        return [
            name
            for name, term in self.terms().items()
            if find_class(Loss, f"loss.{name}", term.loss).needs_pairs
        ]


class Objective(nn.Module):
    """Each branch has losses of its own, so that none leans on another and their errors differ.

    Args:
        terms: The losses, by name.
        shapes: For each branch that trains, (feature,) or (feature, part).
        subjects: The number of training subjects.
    """

    losses: Any
    """A `Loss` for each name, branch and part."""

    def __init__(
        self, terms: Mapping[str, LossTerm], shapes: Mapping[str, torch.Size], subjects: int
    ) -> None:
        super().__init__()
        self.weights = {name: term.weight for name, term in terms.items()}
        self.widths = {branch: shape[0] for branch, shape in shapes.items()}
        losses = {name: nn.ModuleDict() for name in terms}
        for branch, shape in shapes.items():
            features, parts = shape[0], shape[1:].numel()
            for name, term in terms.items():
                losses[name][branch] = nn.ModuleList(
                    build(Loss, f"loss.{name}", term.loss, features, subjects) for _ in range(parts)
                )
        self.losses = nn.ModuleDict(losses)

    def forward(self, branch: str, features: Features, labels: Labels, new_people: bool) -> Scalar:
        """The weighted sum for one branch. With `new_people`, some labels may be negative."""
        total = features.new_zeros((), dtype=torch.float32)
        for name, weight in self.weights.items():
            values = [
                _value(loss, part, labels, new_people)
                for loss, part in self._parts(name, branch, features)
            ]
            total = total + weight * torch.stack(values).mean()
        return total

    def classify(self, features: Mapping[str, Features]) -> Float[Tensor, "batch subject"] | None:
        """The mean probabilities of all classifiers, if there are any."""
        found = [
            loss.probabilities(part)
            for name, branches in self.losses.items()
            for branch in branches
            for loss, part in self._parts(name, branch, features[branch])
        ]
        probabilities = [each for each in found if each is not None]
        return torch.stack(probabilities).mean(dim=0) if probabilities else None

    def parameters_of(self, branch: str) -> list[nn.Parameter]:
        return [each for losses in self.losses.values() for each in losses[branch].parameters()]

    def _parts(self, name: str, branch: str, features: Features) -> Iterator[tuple[Loss, Tensor]]:
        features = features[:, : self.widths[branch]]  # without the further views of a test
        parts = features.unbind(dim=2) if features.ndim == 3 else [features]
        return zip(self.losses[name][branch], parts, strict=True)


def _value(loss: Loss, features: Tensor, labels: Labels, new_people: bool) -> Scalar:
    if loss.takes_new_people or not new_people:
        return loss(features, labels)
    real = labels >= 0
    if not real.any():
        # Every weight still gets a gradient, because DDP waits for all of them.
        return 0 * sum((weights.sum() for weights in loss.parameters()), features.sum())
    return loss(features[real], labels[real])
