"""A kinematic walker: proportions and style belong to the subject, small changes to the walk."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from gsi_lightning.skeleton import topology as body

# Each trait's mean and its deviation between people. Lengths are fractions of the height, which
# is in metres; angles are in radians.
TRAITS = {
    "height": (1.70, 0.08),
    "thigh": (0.245, 0.011),
    "shin": (0.246, 0.011),
    "trunk": (0.29, 0.013),
    "head": (0.12, 0.008),
    "upper_arm": (0.175, 0.010),
    "forearm": (0.15, 0.009),
    "shoulder_width": (0.21, 0.014),
    "hip_width": (0.11, 0.009),
    "girth": (1.0, 0.1),
    "stride_seconds": (1.1, 0.08),
    "hip_swing": (0.36, 0.04),
    "hip_offset": (0.14, 0.03),
    "knee_swing": (1.0, 0.11),
    "knee_stance": (0.22, 0.06),
    "knee_phase": (0.9, 0.12),
    "arm_swing": (0.30, 0.09),
    "arm_offset": (-0.04, 0.06),
    "arm_asymmetry": (0.0, 0.2),
    "elbow_bend": (0.38, 0.12),
    "lean": (0.05, 0.03),
    "stoop": (0.15, 0.09),
    "twist": (0.10, 0.03),
}
_MEAN, _DEVIATION = np.array(list(TRAITS.values())).T
_CHANGES_BY_WALK = np.arange(len(TRAITS)) >= list(TRAITS).index("stride_seconds")
Traits = dict[str, float]


@dataclass(frozen=True)
class SimulatedWalk:
    time: Float[np.ndarray, " frame"]
    joints: Float[np.ndarray, "frame 17 3"]
    """Along +x, with the floor at y = 0."""
    traits: Traits


def draw_traits(subject: np.random.Generator, walk: np.random.Generator) -> Traits:
    score = subject.normal(size=len(TRAITS)).clip(-2.5, 2.5)
    score += 0.3 * walk.normal(size=len(TRAITS)) * _CHANGES_BY_WALK
    return dict(zip(TRAITS, (_MEAN + _DEVIATION * score).tolist(), strict=True))


def simulate(
    traits: Traits, strides: float, fps: float, start: float = 0, carrying: bool = False
) -> SimulatedWalk:
    """`strides` strides from the phase `start`. A bag stills the right arm."""
    t, height = traits, traits["height"]
    time = np.arange(round(strides * t["stride_seconds"] * fps)) / fps
    phase = (2 * np.pi * time / t["stride_seconds"] + start)[:, None] + (0, np.pi)  # left, right

    def limb(part: str, angle: np.ndarray | float) -> np.ndarray:
        """A bone that hangs down, swung forwards by `angle`."""
        direction = np.stack([np.sin(angle), -np.cos(angle), np.zeros_like(angle)], axis=-1)
        return t[part] * height * direction

    def across(part: str, twist: float) -> np.ndarray:
        side = np.broadcast_to([-1, 1], phase.shape)
        return t[part] * height / 2 * np.stack([twist * np.cos(phase), 0 * phase, side], axis=-1)

    hip = t["hip_offset"] + t["hip_swing"] * np.cos(phase)
    knee = 0.08 + t["knee_swing"] * np.exp(2.6 * (np.cos(phase + t["knee_phase"] + 0.4) - 1))
    knee += t["knee_stance"] * np.exp(5 * (np.cos(phase - 1.2) - 1))
    swing = t["arm_swing"] * np.array([1 + t["arm_asymmetry"], 1 - t["arm_asymmetry"]])
    arm = t["arm_offset"] - swing * (1, 0.3 if carrying else 1) * np.cos(phase)

    joints = np.zeros((len(time), 17, 3))
    chest = -limb("trunk", -t["lean"])
    joints[:, body.SHOULDER_CENTER], joints[:, body.SPINE_CENTER] = chest, chest / 2
    joints[:, body.HEAD] = chest - limb("head", -t["lean"] - t["stoop"])
    joints[:, body.NECK] = (joints[:, body.HEAD] + chest) / 2
    joints[:, body.HIPS] = across("hip_width", t["twist"])
    joints[:, body.KNEES] = joints[:, body.HIPS] + limb("thigh", hip)
    joints[:, body.ANKLES] = joints[:, body.KNEES] + limb("shin", hip - knee)
    joints[:, body.SHOULDERS] = chest + across("shoulder_width", -t["twist"])
    joints[:, body.ELBOWS] = joints[:, body.SHOULDERS] + limb("upper_arm", arm)
    joints[:, body.WRISTS] = joints[:, body.ELBOWS] + limb("forearm", 1.4 * arm + t["elbow_bend"])

    ankles = joints[:, body.ANKLES]
    speed = 2 * np.ptp(ankles[..., 0]) / t["stride_seconds"]
    joints[..., 1] += 0.07 - ankles[..., 1].min(axis=1, keepdims=True)
    joints[..., 0] += speed * (time - time.mean())[:, None]
    return SimulatedWalk(time, joints, traits)
