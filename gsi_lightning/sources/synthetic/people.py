"""People of varied build and style, whose walks have feet, a face and small habits."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.profile import HEELS, NOSE, PROFILE_PARENTS, TOES
from gsi_lightning.sources.synthetic import walker

BodyPoints = Float[np.ndarray, "frame 22 3"]
"""The 17 joints with the nose, heels and toes, in metres."""

# Each trait's mean, its deviation between people, and that between one person's walks. They add
# to the plain walker's traits, or replace them. Units are as there, and sizes are factors.
TRAITS = {
    **{name: (mean, deviation, 0.0) for name, (mean, deviation) in walker.TRAITS.items()},
    "height": (1.72, 0.10, 0),
    "girth": (1.04, 0.1, 0),
    "stride_seconds": (1.15, 0.10, 0.03),
    "hip_swing": (0.36, 0.04, 0.012),
    "hip_offset": (0.055, 0.035, 0.008),
    "knee_swing": (0.95, 0.11, 0.03),
    "knee_stance": (0.2, 0.08, 0.02),
    "knee_phase": (0.9, 0.12, 0.03),
    "arm_swing": (0.27, 0.10, 0.04),
    "arm_offset": (-0.06, 0.06, 0.025),
    "arm_asymmetry": (0.0, 0.25, 0.1),
    "elbow_bend": (0.38, 0.12, 0.06),
    "lean": (0.03, 0.035, 0.012),
    "stoop": (0.2, 0.11, 0.07),
    "twist": (0.10, 0.04, 0.015),
    "arm_spread": (0.12, 0.05, 0.02),
    "leg_spread": (-0.03, 0.025, 0.008),
    "heel_strike": (0.38, 0.11, 0.03),
    "toe_off": (1.05, 0.14, 0.04),
    "toe_out": (0.12, 0.12, 0.03),
    "foot": (1.0, 0.07, 0),
    "skull": (1.0, 0.05, 0),
    "neck": (1.0, 0.1, 0),
    "chest": (1.0, 0.08, 0),
    "belly": (1.0, 0.12, 0),
    "seat": (1.0, 0.08, 0),
    "legs": (1.0, 0.07, 0),
    "back_curve": (0.012, 0.012, 0.002),
}
MEAN, BETWEEN_PEOPLE, BETWEEN_WALKS = np.array(list(TRAITS.values())).T
HABIT, HABIT_CHANGE = 0.025, 0.008  # radians by which a bone strays from the plain walk
PACE_CHANGE = 0.05  # A quicker walk takes less time for a stride, and swings wider.
WAVES = 5  # a constant and two harmonics
SIDES = np.array([-1, 1])  # The left lies towards -z.


@dataclass(frozen=True)
class Person:
    traits: Float[np.ndarray, " trait"]
    habits: Float[np.ndarray, "wave 17 3"]
    """How each bone's direction strays during a stride."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Person:
        scores = rng.normal(size=len(TRAITS)).clip(-2.3, 2.3)
        return cls(MEAN + BETWEEN_PEOPLE * scores, HABIT * _symmetric_habits(rng))

    def walk(
        self, rng: np.random.Generator, strides: float, fps: float, carrying: bool
    ) -> Movement:
        """One of this person's walks, none of which is quite like another."""
        values = self.traits + BETWEEN_WALKS * rng.normal(size=len(TRAITS))
        traits = dict(zip(TRAITS, values.tolist(), strict=True))
        pace = np.exp(rng.normal(0, PACE_CHANGE))
        traits["stride_seconds"] /= pace
        traits["hip_swing"] *= pace
        traits["arm_swing"] *= pace**2

        start = rng.uniform(0, 2 * np.pi)
        plain = walker.simulate(traits, strides, fps, start, carrying)
        phase = 2 * np.pi * plain.time / traits["stride_seconds"] + start
        habits = self.habits + HABIT_CHANGE * rng.normal(size=self.habits.shape)
        joints = _with_habits(plain.joints, np.tensordot(waves(phase), habits, 1), traits)
        points = _with_tips(joints, phase, traits)
        points[..., 1] -= points[:, HEELS + TOES, 1].min(axis=1, keepdims=True) - 0.02
        return Movement(plain.time, phase, points, traits)


@dataclass(frozen=True)
class Movement:
    time: Float[np.ndarray, " frame"]
    phase: Float[np.ndarray, " frame"]
    """In radians, from 0 when the left leg is in front."""
    points: BodyPoints
    """Along +x, with the floor at y = 0."""
    traits: walker.Traits


def waves(phase: Float[np.ndarray, " frame"]) -> Float[np.ndarray, "frame wave"]:
    """What a smooth motion that repeats with each stride is made of."""
    first = [np.cos(phase), np.sin(phase)]
    second = [np.cos(2 * phase) / 2, np.sin(2 * phase) / 2]
    return np.stack([np.ones_like(phase), *first, *second], axis=1)


def _symmetric_habits(rng: np.random.Generator) -> Float[np.ndarray, "wave 17 3"]:
    """The right side mostly does what the left did half a stride before."""
    habits = rng.normal(size=(WAVES, 17, 3))
    half_a_stride_on = np.array([1, -1, -1, 1, 1])[:, None, None]
    mirrored = habits[:, body.MIRRORED] * half_a_stride_on * (1, 1, -1)
    return 0.8 * habits + 0.5 * mirrored


def _with_habits(
    joints: Float[np.ndarray, "frame 17 3"],
    strays: Float[np.ndarray, "frame 17 3"],
    traits: walker.Traits,
) -> Float[np.ndarray, "frame 17 3"]:
    """Turn each bone a little, and keep its length."""
    bones = joints - joints[:, body.PARENTS]
    lengths = np.linalg.norm(bones, axis=-1, keepdims=True)
    strays[:, body.AXIS] *= 0.5  # The trunk is steadier than the limbs.
    strays[:, body.ELBOWS, 2] += SIDES * traits["arm_spread"]
    strays[:, body.KNEES, 2] += SIDES * traits["leg_spread"]
    bones += strays * lengths
    bones *= lengths / np.linalg.norm(bones, axis=-1, keepdims=True).clip(min=1e-9)
    turned = joints.copy()
    for joint in [*reversed(body.AXIS), *body.LEFT, *body.RIGHT]:  # Parents come first.
        turned[:, joint] = turned[:, body.PARENTS[joint]] + bones[:, joint]
    return turned


def _with_tips(
    joints: Float[np.ndarray, "frame 17 3"],
    phase: Float[np.ndarray, " frame"],
    traits: walker.Traits,
) -> BodyPoints:
    """Add the nose, and feet that land on the heel and leave by the toe."""
    points = joints[:, [*range(17), *PROFILE_PARENTS[17:]]]
    nod = traits["stoop"]
    points[:, NOSE] += 0.1 * traits["skull"] * np.array([np.cos(nod), -np.sin(nod), 0])

    phases = phase[:, None] + (0, np.pi)
    pitch = traits["heel_strike"] * np.exp(5 * (np.cos(phases - 0.05) - 1))
    pitch -= traits["toe_off"] * np.exp(2.6 * (np.cos(phases - 4.3) - 1))
    outwards = np.broadcast_to(SIDES * traits["toe_out"], pitch.shape)
    forward = np.stack([np.cos(pitch), np.sin(pitch), outwards], axis=-1)
    down = np.stack([np.sin(pitch), -np.cos(pitch), 0 * pitch], axis=-1)
    length = 0.127 * traits["height"] * traits["foot"]
    points[:, HEELS] += 0.05 * down - 0.18 * length * forward
    points[:, TOES] += 0.06 * down + 0.75 * length * forward
    return points
