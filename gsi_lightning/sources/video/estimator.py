"""The base class of pose estimators, which find people's joints in an image."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from jaxtyping import Float, UInt8

from gsi_lightning.errors import InputError
from gsi_lightning.hashing import code_digest
from gsi_lightning.registry import Registered
from gsi_lightning.settings import Settings
from gsi_lightning.skeleton import topology

Image = UInt8[np.ndarray, "row column 3"]


@dataclass(frozen=True)
class Pose:
    """One person in one image, as a `PoseEstimator` returns them.

    Example:
        >>> pose = gsi.Pose(keypoints[:, :2], confidence=keypoints[:, 2])
    """

    pixels: Float[np.ndarray, "joint 2"]
    """Each joint's column and row, or NaN where it was not found."""
    confidence: Float[np.ndarray, " joint"]
    """Each joint's score, from 0 to 1."""
    world: Float[np.ndarray, "joint 3"] | None = None
    """The 3D joints in metres, with y up and z away from the camera. Without them, walks hold 2D
    poses."""
    mask: Float[np.ndarray, "row column"] | None = None
    """The person's mask, from 0 to 1 and as large as the image. Without it, walks hold no
    silhouettes."""


Estimate = Callable[[Image, float], list[Pose]]
"""From an image and its time in seconds."""


class PoseEstimator(Settings, Registered):
    """Finds people in an RGB image. Subclass it to read videos with your own.

    It is given whole frames, and squares cut out around people. Following them, cleaning and
    caching are done for it. Its settings are pydantic fields.

    Example:
        >>> class Mine(PoseEstimator):
        ...     joints = "coco17"
        ...
        ...     def estimate(self, image):
        ...         return [Pose(each[:, :2], each[:, 2]) for each in my_network(image)]
        >>> walks = gsi.read_walks("corridor.mp4", pose_estimator=Mine)
    """

    joints: ClassVar[str | tuple[str, ...]] = ()
    """The name of a layout, as for `data.joints`, or each joint's name."""

    @abstractmethod
    def estimate(self, image: Image) -> list[Pose]:
        """Find everybody in one RGB image. A subclass must define this."""

    @contextmanager
    def session(self, following: bool) -> Iterator[Estimate]:
        """What is called for the frames of one video. Override it to keep state between them.

        With `following`, the images show one person from frame to frame. Otherwise they are
        unrelated, and no masks are needed.
        """
        yield lambda image, time: self.estimate(image)

    def fetch(self) -> None:
        """Get what `estimate` needs, once, before any worker starts."""

    def key(self) -> str:
        """The text by which the cache knows the estimator's settings and code."""
        return f"{type(self).__name__} {code_digest(type(self))} {self.joints} {self!r}"

    def layout(self) -> tuple[str, ...]:
        """The package's name for each of `joints`. They must describe a whole body."""
        names = (
            topology.LAYOUTS.get(self.joints, ()) if isinstance(self.joints, str) else self.joints
        )
        layout = tuple(map(topology.standard_name, names))
        if topology.lacking_joints(layout):
            raise InputError(
                f"{type(self).__name__}.joints does not describe a whole body; set it to the "
                f"joints' names or to one of {', '.join(topology.LAYOUTS)}"
            )
        return layout
