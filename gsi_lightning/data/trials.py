"""The walks that a protocol has chosen, as indices into a dataset's walks."""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from jaxtyping import Int

from gsi_lightning.settings import Settings

WalkIndices = Int[np.ndarray, " walk"]


class Matching(Settings):
    """How probes meet the gallery."""

    galleries: Literal["by_view", "pooled", "both"] = "by_view"
    """Whether there is a gallery for each view, or one that pools all views. With `both`, the first
    kind gives the ranks, and the second gives mAP and mINP."""
    camera: re.Pattern | None = None
    """Matches the start of a view's name that tells its camera, where the rest only numbers the
    take. A pooled gallery then ignores the probe's own person under the probe's camera."""

    def view_of(self, name: str) -> str:
        match = self.camera.match(name) if self.camera else None
        return match[0] if match else name


@dataclass(frozen=True)
class Trial:
    """Walks to enroll, and walks to identify among them."""

    gallery: WalkIndices
    probe: WalkIndices
    matching: Matching = field(default_factory=Matching)
    conditions: dict[str, "Trial"] = field(default_factory=dict)
    """Parts that have galleries of their own or share probes. The one named "" is the headline."""
    secret: WalkIndices = field(default_factory=lambda: np.zeros(0, int))
    """Walks whose subjects only a challenge's organisers know."""

    @property
    def walks(self) -> WalkIndices:
        return np.unique(np.concatenate([self.gallery, self.probe, self.secret]))


@dataclass(frozen=True)
class Split:
    train: WalkIndices
    validation: Trial | None
    test: Trial
    closed: bool = False
    """Whether the test subjects are the training subjects."""

    @property
    def unseen(self) -> WalkIndices:
        """The walks that a model must not have been trained on."""
        trials = [self.test, self.validation] if self.validation else [self.test]
        return np.concatenate([trial.probe if self.closed else trial.walks for trial in trials])
