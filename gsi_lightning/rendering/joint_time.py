"""A cycle as an image whose rows are frames and whose columns are joints."""

import torch

from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Cycles, Representation, Templates
from gsi_lightning.skeleton.tensors import directions_and_lengths


class JointTime(Representation):
    """An image whose rows are the frames of a cycle, and whose columns are the joints.

    Its channels are position, velocity, bone direction, bone length and the cycle's duration.
    """

    pictorial = False

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        joints = cycles["joints"]
        velocity = joints.roll(-1, dims=1) - joints.roll(1, dims=1)
        directions, lengths = directions_and_lengths(joints)
        seconds = cycles["seconds"][:, None, None, None].expand_as(lengths)
        return torch.cat([joints, velocity, directions, lengths, seconds], dim=-1).movedim(-1, 1)
