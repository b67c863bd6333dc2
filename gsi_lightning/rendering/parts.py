"""GSI-Joints with a part of the body or of the stride left out, to see what that part is worth."""

from typing import Literal

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from gsi_lightning.rendering.gsi import GsiJoints
from gsi_lightning.rendering.rasterizer import Form, Rasterizer
from gsi_lightning.rendering.representation import Cycles, Templates
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.tensors import select

JOINT_GROUPS = {
    "head": [body.HEAD, body.NECK],
    "trunk": [
        *(body.SHOULDER_CENTER, body.SPINE_CENTER, body.HIP_CENTER),
        *(body.SHOULDERS + body.HIPS),
    ],
    "arms": body.ELBOWS + body.WRISTS,
    "elbows": body.ELBOWS,
    "wrists": body.WRISTS,
    "legs": body.KNEES + body.ANKLES,
    "knees": body.KNEES,
    "ankles": body.ANKLES,
}
# A cycle may start anywhere in the stride, so a phase is told by how far apart the ankles are.
PHASES = ("feet_together", "feet_between", "feet_apart")
BodyPartOrPhase = Literal[
    "head", "trunk", "arms", "elbows", "wrists", "legs", "knees", "ankles",
    "feet_together", "feet_between", "feet_apart",
]  # fmt: skip


class GsiParts(GsiJoints):
    """GSI-Joints without some joints, or without the third of the frames that shows one phase."""

    without: BodyPartOrPhase | None = None
    """The joints or the phase to leave out."""
    only: BodyPartOrPhase | None = None
    """The joints or the phase to keep, leaving out all others."""

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        joints = cycles["joints"]
        shown = torch.ones(joints.shape[:3], dtype=torch.bool, device=joints.device)
        if self.without:
            shown &= ~_belongs_to(self.without, joints)
        if self.only:
            shown &= _belongs_to(self.only, joints)
        points = self.points(cycles).masked_fill(~shown[..., None], torch.nan)
        template = Rasterizer(*self.canvas, rasterizer)(points, radius=self.radius)
        # The mean is over the frames that are left, so that white stays white.
        share_of_frames = shown.any(dim=2).float().mean(dim=1).clamp(min=1e-6)
        return (template / share_of_frames[:, None, None])[:, None]


def _belongs_to(
    part: BodyPartOrPhase, joints: Float[Tensor, "batch frame 17 3"]
) -> Bool[Tensor, "#batch #frame #17"]:
    if part in JOINT_GROUPS:
        chosen = [joint in JOINT_GROUPS[part] for joint in range(len(body.JOINTS))]
        return torch.tensor(chosen, device=joints.device)[None, None]
    apart = select(joints, body.ANKLES).diff(dim=2).square().sum(dim=(2, 3))
    place = apart.argsort(dim=1, stable=True).argsort(dim=1)
    phase = place * len(PHASES) // joints.shape[1]
    return (phase == PHASES.index(part))[..., None]
