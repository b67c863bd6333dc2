"""The solid shape of a dressed walker, as convex parts that each wrap a few ellipsoids."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.profile import HEELS, NOSE, TOES
from gsi_lightning.sources.synthetic.outfits import Outfit
from gsi_lightning.sources.synthetic.people import Movement

Trajectory = Float[np.ndarray, "frame 3"]
BALL = np.ones(3)


class Ellipsoid(NamedTuple):
    centre: Trajectory
    radii: Float[np.ndarray, "3"]
    """Forwards, upwards and sideways, in metres."""


Part = list[Ellipsoid]


def parts_of(motion: Movement, outfit: Outfit) -> list[Part]:
    parts = _head(motion, outfit) + _trunk(motion, outfit) + _bag(motion, outfit)
    for side in (0, 1):
        parts += _arm(motion, outfit, side) + _leg(motion, outfit, side)
    return parts


def _head(motion: Movement, outfit: Outfit) -> list[Part]:
    head, nose, base = motion.points[:, [body.HEAD, NOSE, body.SHOULDER_CENTER]].swapaxes(0, 1)
    size = np.array([0.095, 0.09, 0.075]) * motion.traits["skull"]
    skull = Ellipsoid(head + np.array([0, 0.025, 0]), size + outfit.hair)
    chin = Ellipsoid(_between(head, nose, 0.55) - (0, 0.07, 0), 0.035 * BALL)
    neck = 0.052 * motion.traits["neck"] * BALL
    parts = [
        [skull, chin],
        [Ellipsoid(head, neck), Ellipsoid(base, neck)],
        [Ellipsoid(base + np.array([-0.025, 0.04, 0]), outfit.collar * np.array([1.2, 0.9, 1.2]))],
    ]
    if outfit.hair_length:
        ends = head - (0.07, outfit.hair_length, 0)
        parts.append([skull, Ellipsoid(ends, np.array([0.045, 0.03, 0.07]))])
    return parts


def _trunk(motion: Movement, outfit: Outfit) -> list[Part]:
    traits, points = motion.traits, motion.points
    hips, top = points[:, body.HIP_CENTER], points[:, body.SHOULDER_CENTER]
    curve = np.array([traits["back_curve"], 0, 0])

    def level(centre: Trajectory, depth: float, width: float) -> Ellipsoid:
        radii = np.array([depth * traits["girth"], 0.07, width * traits["girth"] ** 0.6])
        return Ellipsoid(centre, radii + outfit.padding)

    seat = level(hips - curve, 0.115 * traits["seat"], 0.165 * traits["seat"])
    waist = _between(hips, top, 0.35) + curve
    belly = level(waist, 0.11 * traits["belly"], 0.15 * traits["belly"] ** 0.5)
    chest = level(_between(hips, top, 0.72) - curve, 0.12 * traits["chest"], 0.16)
    nape = Ellipsoid(top + np.array([-0.01, 0.01, 0]), (0.065 + outfit.padding / 2) * BALL)
    shoulders = [
        Ellipsoid(points[:, joint] - (0, 0.025, 0), (0.05 + outfit.padding / 2) * BALL)
        for joint in body.SHOULDERS
    ]
    # A hem hangs around both thighs, and so spreads with each step.
    reach = 0.085 * traits["girth"] + outfit.padding + outfit.flare
    hem = [
        Ellipsoid(
            _between(points[:, hip], points[:, knee], outfit.hem), np.array([reach, 0.02, reach])
        )
        for hip, knee in zip(body.HIPS, body.KNEES, strict=True)
    ]
    parts = [[seat, belly], [belly, chest], [chest, nape, *shoulders], [seat, *hem]]
    if outfit.padding > 0.025:  # A thick coat falls straight, and hides the waist.
        parts.append([chest, *hem])
    return parts


def _arm(motion: Movement, outfit: Outfit, side: int) -> list[Part]:
    joints = [body.SHOULDERS[side], body.ELBOWS[side], body.WRISTS[side]]
    shoulder, elbow, wrist = motion.points[:, joints].swapaxes(0, 1)
    radius = (0.045 * motion.traits["girth"] + 0.6 * outfit.padding) * BALL
    top = Ellipsoid(shoulder - (0, 0.03, 0), 1.15 * radius)
    middle, cuff = Ellipsoid(elbow, radius), Ellipsoid(wrist, 0.75 * radius)
    fingers = Ellipsoid(_between(elbow, wrist, 1.4), 0.028 * BALL)
    return [[top, middle], [middle, cuff], [Ellipsoid(wrist, 0.032 * BALL), fingers]]


def _leg(motion: Movement, outfit: Outfit, side: int) -> list[Part]:
    joints = [body.HIPS[side], body.KNEES[side], body.ANKLES[side], HEELS[side], TOES[side]]
    hip, knee, ankle, heel, toe = motion.points[:, joints].swapaxes(0, 1)
    girth = motion.traits["girth"] ** 0.7 * motion.traits["legs"] * BALL
    thigh = Ellipsoid(hip, 0.095 * girth + 0.3 * outfit.trousers)
    joint = Ellipsoid(knee, 0.06 * girth + 0.5 * outfit.trousers)
    calf = Ellipsoid(_between(knee, ankle, 0.35) - (0.01, 0, 0), 0.06 * girth)
    cuff = Ellipsoid(_between(knee, ankle, 0.93), 0.036 * girth + outfit.trousers)
    shoe = [
        Ellipsoid(ankle, (0.04 + outfit.shoes) * BALL),
        Ellipsoid(heel, (0.028 + outfit.shoes) * BALL),
        Ellipsoid(toe, (0.02 + outfit.shoes) * BALL),
    ]
    return [[thigh, joint], [joint, calf, cuff], shoe]


def _bag(motion: Movement, outfit: Outfit) -> list[Part]:
    if outfit.bag == "none":
        return []
    size, points = outfit.bag_size, motion.points
    if outfit.bag == "backpack":
        centre = points[:, body.SPINE_CENTER] + (-0.1 - size / 2, 0.06, 0)
        radii = np.array([0.65 * size, size, 0.15])
    elif outfit.bag == "shoulder":
        centre = points[:, body.HIPS[1]] + (-0.09, 0.04, 0.13)
        radii = np.array([1.1 * size, 0.6 * size, 0.06])
    else:
        centre = points[:, body.WRISTS[1]] + (0, -0.08 - size, 0.03)
        radii = np.array([1.1 * size, 0.6 * size, 0.06])
    half = np.array([0, size / 2, 0])
    return [[Ellipsoid(centre + half, radii), Ellipsoid(centre - half, radii)]]


def _between(start: Trajectory, end: Trajectory, share: float) -> Trajectory:
    return start + share * (end - start)
