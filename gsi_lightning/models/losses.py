"""The losses that come with the package, and the base class for a user's own."""

from typing import ClassVar

import torch
from jaxtyping import Float, Int
from pydantic import NonNegativeFloat, PositiveFloat, validate_call
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from gsi_lightning.registry import Registered
from gsi_lightning.settings import Fraction

PartFeatures = Float[Tensor, "batch feature"]
Labels = Int[Tensor, " batch"]
Scalar = Float[Tensor, ""]
PROJECTED_FEATURES = 128


class Loss(nn.Module, Registered):
    """A training loss, with any layers of its own. Subclass it to train with your own.

    One is built for each branch, and for each part of a backbone that returns parts. `forward`
    takes (batch, feature) and each row's subject as a number from 0, and returns a scalar. A
    constructor of your own takes the two arguments below, and then its settings by keyword.

    Args:
        features: The width of the backbone's output.
        subjects: The number of training subjects.

    Example:
        >>> class Pull(Loss):
        ...     needs_pairs = True
        ...
        ...     def forward(self, features, labels):
        ...         same = labels[:, None] == labels
        ...         return torch.cdist(features, features)[same].mean()
    """

    leading_arguments = 2
    needs_pairs: ClassVar[bool] = False
    """Whether a batch must hold several cycles of each of its subjects."""
    takes_new_people: ClassVar[bool] = False
    """Whether it also gets the identities that augmentation made up, whose labels are negative."""

    def __init__(self, features: int = 0, subjects: int = 0) -> None:
        super().__init__()

    def probabilities(self, features: PartFeatures) -> Float[Tensor, "batch subject"] | None:
        """Each subject's probability, if the loss has a classifier. It is scored on closed sets."""
        return None


class CrossEntropy(Loss):
    """Dropout and a linear classifier."""

    takes_new_people = True

    def __init__(
        self, features: int, subjects: int, dropout: float, label_smoothing: float
    ) -> None:
        super().__init__()
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(features, subjects))
        self.label_smoothing = label_smoothing

    def forward(self, features: PartFeatures, labels: Labels) -> Scalar:
        # Ignoring new people, and not selecting the others, keeps a GPU from waiting.
        total = cross_entropy(
            self.head(features),
            labels.clamp(min=-1),
            ignore_index=-1,
            reduction="sum",
            label_smoothing=self.label_smoothing,
        )
        return total / (labels >= 0).sum().clamp(min=1)

    def probabilities(self, features: PartFeatures) -> Float[Tensor, "batch subject"]:
        return self.head(features).softmax(dim=1)


class Contrastive(Loss):
    """The supervised contrastive loss (Khosla et al., 2020), behind a linear projection."""

    needs_pairs = takes_new_people = True

    def __init__(self, features: int, subjects: int, temperature: float) -> None:
        from pytorch_metric_learning.losses import SupConLoss

        super().__init__()
        self.head = nn.Sequential(
            nn.Linear(features, PROJECTED_FEATURES, bias=False),
            nn.BatchNorm1d(PROJECTED_FEATURES, affine=False),
        )
        self.loss = SupConLoss(temperature)

    def forward(self, features: PartFeatures, labels: Labels) -> Scalar:
        return _in_full_precision(self.loss, self.head(features), labels)


class Triplet(Loss):
    """The mean over the batch's triplets that break the margin, on unit vectors."""

    needs_pairs = takes_new_people = True

    def __init__(self, features: int, subjects: int, margin: float) -> None:
        from pytorch_metric_learning.losses import TripletMarginLoss

        super().__init__()
        self.loss = TripletMarginLoss(margin)

    def forward(self, features: PartFeatures, labels: Labels) -> Scalar:
        return _in_full_precision(self.loss, features, labels)


class ArcFace(Loss):
    """A cosine classifier with a margin, in radians, on the right class (Deng et al., 2019)."""

    def __init__(self, features: int, subjects: int, margin: float, scale: float) -> None:
        from pytorch_metric_learning.losses import ArcFaceLoss

        super().__init__()
        self.loss = ArcFaceLoss(subjects, features, margin=margin, scale=scale)
        # The library draws the class centres so long that a step would barely turn them.
        (centres,) = self.loss.parameters()
        nn.init.normal_(centres, std=features**-0.5)

    def forward(self, features: PartFeatures, labels: Labels) -> Scalar:
        return _in_full_precision(self.loss, features, labels)

    def probabilities(self, features: PartFeatures) -> Float[Tensor, "batch subject"]:
        return self.loss.get_logits(features).softmax(dim=1)


class CosineClassifier(Loss):
    """GaitBase's classifier: cross-entropy on scaled cosines, behind a BatchNorm.

    Args:
        scale: The factor by which the cosines are multiplied.
        smoothing: The label smoothing.
    """

    @validate_call
    def __init__(
        self, features: int, subjects: int, scale: PositiveFloat = 16, smoothing: Fraction = 0.1
    ) -> None:
        super().__init__()
        self.neck = nn.BatchNorm1d(features)
        # Short centres turn quickly. This is their length in the published recipe.
        self.centres = nn.Parameter(torch.empty(subjects, features))
        nn.init.normal_(self.centres, std=(2 / (subjects * (features + 16))) ** 0.5)
        self.scale, self.smoothing = scale, smoothing

    def forward(self, features: PartFeatures, labels: Labels) -> Scalar:
        return cross_entropy(self._logits(features), labels, label_smoothing=self.smoothing)

    def probabilities(self, features: PartFeatures) -> Float[Tensor, "batch subject"]:
        return self._logits(features).softmax(dim=1)

    def _logits(self, features: PartFeatures) -> Float[Tensor, "batch subject"]:
        with torch.autocast(features.device.type, enabled=False):
            return self.scale * normalize(self.neck(features.float())) @ normalize(self.centres).T


class EuclideanTriplet(Loss):
    """GaitBase's triplet loss, on the features as they are and not on unit vectors.

    Args:
        margin: How much nearer a sample of the same person must be than one of another.
    """

    needs_pairs = takes_new_people = True

    @validate_call
    def __init__(self, features: int, subjects: int, margin: NonNegativeFloat = 0.2) -> None:
        from pytorch_metric_learning.distances import LpDistance
        from pytorch_metric_learning.losses import TripletMarginLoss

        super().__init__()
        self.loss = TripletMarginLoss(margin, distance=LpDistance(normalize_embeddings=False))

    def forward(self, features: PartFeatures, labels: Labels) -> Scalar:
        return _in_full_precision(self.loss, features, labels)


class EuclideanContrastive(Loss):
    """GaitGraph2's supervised contrastive loss, on the distances between unit vectors.

    Args:
        temperature: What the distances are divided by.
    """

    needs_pairs = takes_new_people = True

    @validate_call
    def __init__(self, features: int, subjects: int, temperature: PositiveFloat = 0.01) -> None:
        from pytorch_metric_learning.distances import LpDistance
        from pytorch_metric_learning.losses import SupConLoss

        super().__init__()
        self.loss = SupConLoss(temperature, distance=LpDistance())

    def forward(self, features: PartFeatures, labels: Labels) -> Scalar:
        return _in_full_precision(self.loss, features, labels)


def _in_full_precision(loss: nn.Module, features: PartFeatures, labels: Labels) -> Scalar:
    """Sixteen bits are too coarse for the differences between similarities."""
    with torch.autocast(features.device.type, enabled=False):
        return loss(features.float(), labels)
