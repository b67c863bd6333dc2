"""Where a camera stands, and how it sees a simulated walker."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

Positions = Float[np.ndarray, "*point 3"]
AIM = np.array([0, 0.9, 0])  # The camera looks at the middle of the walk, at the hips' height.


@dataclass(frozen=True)
class Viewpoint:
    """Angles are in degrees."""

    view: float
    """At 0 the walker comes towards the camera, and at 90 shows it their left side."""
    pitch: float
    """By how much it looks down."""
    roll: float
    distance: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Viewpoint:
        """Most people are filmed from the side."""
        view = 90 if rng.random() < 0.75 else rng.uniform(0, 180)
        return cls(view, rng.uniform(0, 12), 0, rng.uniform(4, 9))

    def varied(self, rng: np.random.Generator, moved: bool) -> Viewpoint:
        """For another pass, in either direction. The camera may have been `moved` before it."""
        view = self.view + rng.normal(0, 32 if moved else 5)
        return Viewpoint(
            view=view if rng.random() < 0.5 else -view,
            pitch=self.pitch + rng.normal(0, 5 if moved else 1),
            roll=rng.normal(0, 1.5 if moved else 0.7),
            distance=self.distance * (rng.uniform(0.8, 1.3) if moved else 1),
        )

    @property
    def rotation(self) -> Float[np.ndarray, "3 3"]:
        """Its columns are the camera's right, up and forward, in the walker's axes."""
        angles = np.radians([self.view, self.pitch, self.roll])
        cos, sin = np.cos(angles), np.sin(angles)
        turn = np.array([[sin[0], 0, -cos[0]], [0, 1, 0], [cos[0], 0, sin[0]]])
        pitch = np.array([[1, 0, 0], [0, cos[1], -sin[1]], [0, sin[1], cos[1]]])
        roll = np.array([[cos[2], sin[2], 0], [-sin[2], cos[2], 0], [0, 0, 1]])
        return turn @ pitch @ roll

    @property
    def far_side(self) -> int:
        """0 if the walker's left side is further from the camera, and 1 if their right is."""
        return int(self.rotation[2, 2] > 0)

    def seen(self, points: Positions) -> Positions:
        """In the camera's axes: metres, with y up and z away from it."""
        return (points - AIM) @ self.rotation + (0, 0, self.distance)

    def projected(self, points: Positions) -> Float[np.ndarray, "*point 2"]:
        """In the image, with y up. At the middle of the walk a unit is a metre."""
        seen = self.seen(points)
        return seen[..., :2] * self.distance / seen[..., 2:]
