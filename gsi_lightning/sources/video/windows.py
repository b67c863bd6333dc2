"""The part of a frame that the pose estimator is shown, so that small people fill its input."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Float

from gsi_lightning.sources.video.decoding import Frame
from gsi_lightning.sources.video.estimator import Image

SIDE = 384  # pixels of a square, as the estimator gets it
BODY_HEIGHTS = 2.0  # A square is this much higher than the person in it.
Point = Float[np.ndarray, " 2"]
"""Across and down, in units of the frame's height."""


@dataclass(frozen=True)
class View:
    """An image, and where it lies in its frame."""

    image: Image
    corner: Point
    pixel: float
    """The size of one of its pixels, in units of the frame's height."""

    @classmethod
    def of_whole(cls, frame: Frame) -> View:
        return cls(frame.image, np.zeros(2, np.float32), 1 / len(frame.image))


@dataclass(frozen=True)
class Window:
    """A square in a frame, which may reach beyond its edges."""

    centre: Point
    side: float

    def towards(self, centre: Point, height: float) -> Window:
        """Moved after a person. It does so gently, because estimators track and smooth in it."""
        side = self.side + 0.1 * (BODY_HEIGHTS * height - self.side)
        return Window(self.centre + 0.3 * (centre - self.centre), side)

    def view(self, frame: Frame) -> View:
        is_sharp_enough = self.side * len(frame.image) >= SIDE
        source = frame.image if is_sharp_enough else frame.full_image
        corner = (self.centre - self.side / 2).astype(np.float32)
        scale = self.side * len(source) / SIDE
        # OpenCV puts the centres of pixels at whole numbers, and our positions their corners.
        left, top = corner * len(source) + (scale - 1) / 2
        to_source = np.array([[scale, 0, left], [0, scale, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image = cv2.warpAffine(
            source, to_source, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return View(np.asarray(image), corner, self.side / SIDE)
