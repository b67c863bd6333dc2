"""Joints and bones of a batch, on any device and without waiting for it."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from gsi_lightning.skeleton.topology import HIP_CENTER, PARENTS

Joints = Float[Tensor, "*batch 17 axis"]


def to_device(values: Tensor, device: torch.device) -> Tensor:
    """Copy without waiting on CUDA alone. Apple's MPS would read memory that is already freed."""
    return values.to(device, non_blocking=device.type == "cuda")


def select(joints: Joints, which: Sequence[int]) -> Float[Tensor, "*batch which axis"]:
    """Some of the joints. Indexing with a list would make the host wait for a GPU."""
    index = to_device(torch.tensor(which), joints.device)
    return joints.index_select(-2, index)


def to_bones(joints: Joints) -> Joints:
    """Each joint's offset from its parent; zero for the root."""
    return joints - select(joints, PARENTS)


def directions_and_lengths(joints: Joints) -> tuple[Joints, Float[Tensor, "*batch 17 1"]]:
    bones = to_bones(joints)
    lengths = bones.norm(dim=-1, keepdim=True)
    return bones / (lengths + 1e-4), lengths


def from_bones(bones: Joints) -> Joints:
    """The joints that `bones` lead to, with the root at the origin."""
    return to_device(_ANCESTRY, bones.device) @ bones


def _ancestry() -> Float[Tensor, "17 17"]:
    """For each joint, the bones between it and the root."""
    path = torch.zeros(len(PARENTS), len(PARENTS))
    for joint in range(len(PARENTS)):
        bone = joint
        while bone != HIP_CENTER:
            path[joint, bone], bone = 1, PARENTS[bone]
    return path


_ANCESTRY = _ancestry()
