"""What a simulated person wears and carries. Sizes are in metres."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

Bag = Literal["none", "backpack", "shoulder", "hand"]
BAGS: tuple[Bag, ...] = ("backpack", "shoulder", "hand")


@dataclass(frozen=True)
class Outfit:
    padding: float
    """The thickness of what covers the trunk and the arms."""
    hem: float
    """How far a shirt, a coat or a skirt reaches from the hips to the knees, where it is 1."""
    flare: float
    """By how much the hem stands off."""
    collar: float
    """The size of a collar, a scarf or a hood that hangs down."""
    trousers: float
    """By how much they stand off at the ankles."""
    shoes: float
    hair: float
    """Its thickness, or that of a cap."""
    hair_length: float
    bag: Bag = "none"
    bag_size: float = 0.15

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Outfit:
        """Everyday clothes for indoors."""
        has_skirt, has_long_hair = rng.random() < 0.08, rng.random() < 0.3
        return cls(
            padding=rng.uniform(0, 0.02),
            hem=rng.uniform(0.7, 1.3) if has_skirt else rng.uniform(0, 0.3),
            flare=rng.uniform(0, 0.025),
            collar=rng.uniform(0, 0.05),
            trousers=0 if has_skirt else rng.uniform(0.005, 0.04),
            shoes=rng.uniform(0, 0.012),
            hair=rng.uniform(0, 0.02),
            hair_length=rng.uniform(0.05, 0.25) if has_long_hair else 0,
        )

    def changed(self, rng: np.random.Generator) -> Outfit:
        """Other everyday clothes, under the same hair."""
        return replace(self.draw(rng), hair=self.hair, hair_length=self.hair_length)

    def with_coat(self, rng: np.random.Generator) -> Outfit:
        return replace(
            self,
            padding=rng.uniform(0.015, 0.055),
            hem=max(self.hem, rng.uniform(0.15, 1.0)),
            flare=rng.uniform(0, 0.05),
            collar=rng.uniform(0.04, 0.1),
            hair=self.hair + (rng.uniform(0, 0.02) if rng.random() < 0.2 else 0),
        )

    def with_bag(self, rng: np.random.Generator) -> Outfit:
        return replace(self, bag=BAGS[rng.integers(len(BAGS))], bag_size=rng.uniform(0.09, 0.17))
