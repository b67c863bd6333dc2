"""Augmentation of a batch of skeletons, before they are rendered."""

from typing import Annotated

import torch
from jaxtyping import Bool, Float
from pydantic import Field
from torch import Tensor

from gsi_lightning.data.batches import Batch
from gsi_lightning.data.sequence_augmentation import SequenceAugmentation
from gsi_lightning.rendering.representation import Cycles
from gsi_lightning.settings import Fraction, Settings
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.tensors import from_bones, select, to_bones

Deviation = Annotated[float, Field(ge=0, le=2)]
Bones = Float[Tensor, "batch frame 17 3"]
SYMMETRIC = body.AXIS + body.LEFT + body.LEFT
FAR_ARM = slice(body.ELBOWS[1], body.WRISTS[1] + 1)


class NewPeople(Settings):
    """Makes up further identities, by changing a subject's body and gait at random."""

    share: Fraction = 0
    """The share of the identities in a batch that are made up."""
    height: Deviation = 0.03
    """The standard deviation of the change in height, as a fraction."""
    proportions: Deviation = 0.04
    """The standard deviation of the change in each bone's length, as a fraction."""
    swing: Deviation = 0.1
    """The standard deviation of the change in how far each bone swings, as a fraction."""
    cadence: Deviation = 0.05
    """The standard deviation of the change in the cycle's duration, as a fraction."""
    posture: Deviation = 0.7
    """The size of the change in mean pose, relative to how the training subjects' poses differ."""

    def __call__(
        self, bones: Bones, seconds: Tensor, postures: Float[Tensor, "subject 17 3"], group: int
    ) -> tuple[Bones, Tensor, Bool[Tensor, " batch"]]:
        """Each `group` of neighbours is changed alike. Also returns which cycles were changed."""
        people = len(bones) // group
        new = (torch.rand(people, device=bones.device) < self.share).repeat_interleave(group)

        def draw(size: int) -> Float[Tensor, "batch 1 size 1"]:
            values = torch.randn(people, size, device=bones.device).repeat_interleave(group, dim=0)
            return (values * new[:, None])[:, None, :, None]

        mean = bones.mean(dim=1, keepdim=True)
        bones = mean + (bones - mean) * (self.swing * select(draw(17), SYMMETRIC)).exp()
        blend = draw(len(postures)).flatten(1) / len(postures) ** 0.5
        bones += self.posture * torch.tensordot(blend, postures - postures.mean(dim=0), 1)[:, None]
        bones *= (self.height * draw(1) + self.proportions * select(draw(17), SYMMETRIC)).exp()
        return bones, seconds * (self.cadence * draw(1).flatten()).exp(), new


class Augmentation(Settings):
    view: Annotated[float, Field(ge=0, le=180)] = 0
    """The standard deviation in degrees of a random turn about the vertical."""
    noise: Deviation = 0
    """The standard deviation in metres of the noise on each coordinate."""
    speed: Deviation = 0
    """The standard deviation of the change in the cycle's duration, as a fraction."""
    occlusion: Fraction = 0
    """The probability that a cycle's far arm is marked hidden, and replaced by someone else's."""
    swap: Fraction = 0
    """The probability that a frame has its left and right leg exchanged."""
    new_people: NewPeople = NewPeople()
    """Made-up identities: subjects whose body and gait are changed, and who get a new label."""
    sequences: SequenceAugmentation = SequenceAugmentation()
    """Changes for models that take sequences. All frames of a sample are changed alike."""

    @property
    def active(self) -> bool:
        """Whether it changes cycles."""
        return any(
            (self.view, self.noise, self.speed, self.occlusion, self.swap, self.new_people.share)
        )

    def __call__(self, batch: Batch, postures: Float[Tensor, "subject 17 3"], group: int) -> Batch:
        cycles = batch["cycles"]
        count, device = len(cycles["joints"]), cycles["joints"].device
        bones, seconds, new = self.new_people(
            to_bones(cycles["joints"]), cycles["seconds"], postures, group
        )
        lost = torch.rand(count, 1, 1, device=device) < self.occlusion
        arm = bones[:, :, FAR_ARM]
        bones[:, :, FAR_ARM] = arm.roll(group, 0).where(lost[..., None], arm)
        hidden = cycles["hidden"].clone()
        hidden[:, :, FAR_ARM] |= lost

        joints = self._turned(self._swapped(from_bones(bones)))
        if self.noise:
            joints += self.noise * torch.randn_like(joints)
        has_depth = cycles["joints"][..., 2].flatten(1).any(dim=1)
        joints[..., 2] *= has_depth[:, None, None]
        seconds = seconds * (self.speed * torch.randn_like(seconds)).exp()
        made_up = -1 - torch.arange(count, device=device) // group
        return batch | {
            "cycles": cycles | Cycles(joints=joints, hidden=hidden, seconds=seconds),
            "identity": made_up.where(new, batch["subject"]),
        }

    def _swapped(self, joints: Bones) -> Bones:
        if not self.swap:
            return joints
        legs = body.KNEES + body.ANKLES
        order = [other if at in legs else at for at, other in enumerate(body.MIRRORED)]
        swapped = torch.rand_like(joints[:, :, :1, :1]) < self.swap
        return select(joints, order).where(swapped, joints)

    def _turned(self, joints: Bones) -> Bones:
        angle = (self.view * torch.randn_like(joints[:, :1, :1, 0])).deg2rad()
        cos, sin, (x, y, z) = angle.cos(), angle.sin(), joints.unbind(-1)
        return torch.stack([cos * x + sin * z, y, cos * z - sin * x], dim=-1)
