"""What every representation shares: its input, its interface and how it is shown."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, TypedDict

import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8
from pydantic import Field
from torch import Tensor

from gsi_lightning.registry import Registered
from gsi_lightning.rendering.extras import Extra
from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.settings import Settings

Side = Annotated[int, Field(ge=8, le=1024)]
Canvas = tuple[Side, Side]
"""Height and width in pixels."""
DEFAULT_CANVAS = (120, 80)
Templates = Float[Tensor, "batch channel *frame height width"]


class Cycles(TypedDict, total=False):
    """A batch of aligned gait cycles, and of sequences of frames."""

    joints: Float[Tensor, "batch frame 17 3"]
    hidden: Bool[Tensor, "batch frame 17"]
    seconds: Float[Tensor, " batch"]
    energy: UInt8[Tensor, "batch 120 80"]
    profile: Float[Tensor, "batch frame 22 2"]
    masks: UInt8[Tensor, "batch 16 120 10"]
    silhouettes: UInt8[Tensor, "batch frame 64 44"]
    poses: Float[Tensor, "batch frame 17 4"]
    """These two are sequences. A pose has x, y, z and a confidence for each joint."""


class Representation(Settings, Registered):
    """Turns a batch of cycles into (batch, channel, height, width). Subclass it for your own.

    Its settings are pydantic fields, which a checkpoint stores. It runs on the device that the
    cycles are on, after any augmentation.

    Example:
        >>> class Heights(Representation):
        ...     pictorial = False
        ...
        ...     def __call__(self, cycles, rasterizer="auto"):
        ...         return cycles["joints"][:, None, :, :, 1]
    """

    needs: ClassVar[Literal["skeleton", "silhouette"]] = "skeleton"
    """What it reads. A `skeleton` gives the batch `joints`, `hidden` and `seconds`, and a
    `silhouette` gives it `energy`, which is the Gait Energy Image."""
    extras: ClassVar[tuple[Extra, ...]] = ()
    """What else it reads: a skeleton's `profile`, or a silhouette's single frames as `masks`."""
    sequence: ClassVar[bool] = False
    """Whether it reads the sequences `poses` or `silhouettes` in place of cycles. Its templates
    then have the frames as their third axis."""
    pictorial: ClassVar[bool] = True
    """Whether its templates look like a walker, and are worth showing."""
    legend: ClassVar[str] = "Black is 0 and white is 1. Three channels are red, green and blue."
    """How to read its `picture`, for reports."""
    channels_are_frames: ClassVar[bool] = False
    """Whether its channels are the frames of a cycle. Pictures then show their mean."""

    @property
    def augmented(self) -> bool:
        """Whether the augmentation of cycles, which changes only skeletons, affects it."""
        return self.needs == "skeleton" and "profile" not in self.extras and not self.sequence

    @abstractmethod
    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        """Make one template of each cycle in the batch. A subclass must define this."""

    def picture(
        self, template: Float[Tensor, "channel *frame height width"]
    ) -> UInt8[np.ndarray, "height across 3"]:
        """A template as an RGB image, with its channels side by side in grey or in threes."""
        if self.sequence:
            template = template.mean(dim=1)
        if self.channels_are_frames:
            template = template.mean(dim=0, keepdim=True)
        if len(template) % 3:
            template = template.repeat_interleave(3, dim=0)
        panels = torch.cat(template.split(3), dim=2).permute(1, 2, 0)
        return (panels.clamp(0, 1) * 255).round().byte().cpu().numpy()
