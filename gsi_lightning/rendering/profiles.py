"""Templates of the profile, the flat pose with nose, heels and toes. Left and right count alike.

From the side, a pose estimator often takes one leg for the other. It rarely errs about which leg
is in front.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor

from gsi_lightning.rendering.gsi import Pixels
from gsi_lightning.rendering.rasterizer import Form, Rasterizer
from gsi_lightning.rendering.representation import (
    Canvas,
    Cycles,
    Representation,
    Templates,
)
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.profile import HEELS, NOSE, PROFILE_PARENTS, TOES
from gsi_lightning.skeleton.projection import project
from gsi_lightning.skeleton.tensors import select

Profile = Float[Tensor, "batch frame 22 2"]
HEAD_AND_NECK = [NOSE, body.HEAD, body.SHOULDER_CENTER]
ARMS = list(zip(body.SHOULDERS, body.ELBOWS, body.WRISTS, strict=True))
LEGS = list(zip(body.HIPS, body.KNEES, body.ANKLES, HEELS, TOES, strict=True))
# Among the head and neck, one arm and one leg, in that order.
PARENTS_IN_SIDE = [1, 2, 6, 2, 3, 4, 6, 6, 7, 8, 9]
SHORTEST = 0.02  # metres; the direction of a shorter bone is noise


class ProfileImage(Representation):
    """GSI-Lines of the profile, which is the 2D pose with the nose, heels and toes."""

    canvas: Canvas = (60, 40)
    """The template's height and width in pixels."""
    thickness: Pixels = 6
    """The thickness of the lines in pixels."""

    extras = ("profile",)
    legend = "The pose in the image, with nose, heels and toes, averaged over a cycle."

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        points = project(cycles["profile"], *self.canvas, "metric")
        draw = Rasterizer(*self.canvas, rasterizer)
        return draw(points, select(points, PROFILE_PARENTS), radius=self.thickness / 2)[:, None]


class ProfileMeasures(Representation):
    """Positions, bone directions and distances of the front and back limbs, from least to most.

    Each measure's frames are sorted on their own, so a badly timed cycle changes little.
    """

    levels: int = Field(3, ge=1, le=4)
    """Into how many groups the sorted frames are averaged."""

    extras = ("profile",)
    pictorial = False

    def __call__(self, cycles: Cycles, rasterizer: Form = "auto") -> Templates:
        profile = cycles["profile"]
        middle = select(profile, HEAD_AND_NECK)[:, :, None].expand(-1, -1, 2, -1, -1)
        arms, legs = _front_first(profile, ARMS), _front_first(profile, LEGS)
        sides = torch.cat([middle, arms, legs], dim=3)  # (batch, frame, side, joint, 2)

        bones = sides - select(sides, PARENTS_IN_SIDE)
        directions = bones / (bones.norm(dim=4, keepdim=True) + SHORTEST)
        first, second = torch.tril_indices(sides.shape[3], sides.shape[3], -1).tolist()
        distances = (select(sides, first) - select(sides, second)).norm(dim=4)
        series = torch.cat([part.flatten(2) for part in (sides, directions, distances)], dim=2)
        groups = series.sort(dim=1).values.tensor_split(self.levels, dim=1)
        return torch.stack([group.mean(dim=1) for group in groups], dim=1)[:, None]


def _front_first(
    profile: Profile, limbs: Sequence[tuple[int, ...]]
) -> Float[Tensor, "batch frame 2 joint 2"]:
    """A left and a right limb, ordered in each frame by which reaches further forward."""
    both = torch.stack([select(profile, limb) for limb in limbs], dim=2)
    forward = both[:, :, :, 1:3, 0].sum(dim=3)  # of the elbow and wrist, or the knee and ankle
    in_order = forward[..., 0] >= forward[..., 1]
    return both.where(in_order[..., None, None, None], both.flip(2))
