"""What a depth sensor or a pose estimator makes of a simulated walk.

Their errors are mostly not jitter. They are wrong in the same way for a whole pass, and wrong in
another way in the next one.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.profile import HEELS, NOSE, PROFILE_JOINTS, TOES
from gsi_lightning.sources.synthetic.outfits import Outfit
from gsi_lightning.sources.synthetic.people import WAVES, BodyPoints, Movement, waves
from gsi_lightning.sources.synthetic.viewpoint import Viewpoint

ARMS = [list(arm) for arm in zip(body.SHOULDERS, body.ELBOWS, body.WRISTS, strict=True)]
LEGS = [list(leg) for leg in zip(body.KNEES, body.ANKLES, HEELS, TOES, strict=True)]
PELVIS = [body.HIP_CENTER, body.SPINE_CENTER, *body.HIPS]
COVERED = body.SHOULDERS + body.HIPS + body.KNEES  # by a coat
SWAPPED_LEGS = 0.015  # The chance that a run of frames with the legs exchanged begins.


@dataclass(frozen=True)
class Estimated:
    points: Float[np.ndarray, "frame joint axis"]
    layout: tuple[str, ...]
    hidden: Bool[np.ndarray, "frame joint"]


def depth_sensor(
    motion: Movement, viewpoint: Viewpoint, model: np.random.Generator, rng: np.random.Generator
) -> Estimated:
    """Like a Kinect, in true metres. `model` draws what stays the same for one make of sensor."""
    points = motion.points.copy()
    _move_trunk_joints(points, model)
    # From the side it expects a body that faces it, and turns the trunk to fit.
    towards = (1 if viewpoint.far_side else -1) * _sideways(viewpoint)
    _turn_trunk(points, np.radians(model.uniform(15, 60) + rng.normal(0, 14)) * towards)
    # It sees only the body's near surface, and so puts the pelvis too close.
    points[:, PELVIS, 2] -= towards * model.uniform(0, 0.06)
    _guess_far_arm(points, motion, viewpoint, rng, 0.08)

    # Some passes are tracked far worse than others.
    severity = rng.lognormal(-0.1, 0.35)
    errors = _error(motion, rng, 22) * _difficulty(viewpoint) * 0.005
    errors += _jitter(points.shape, rng) * _difficulty(viewpoint) * model.uniform(0.004, 0.014)
    # It cannot see where the trunk ends and the legs begin.
    errors[:, PELVIS] += _error(motion, rng, 1) * (0.018, 0.02, 0.012)
    errors[:, body.HIP_CENTER] += _error(motion, rng, 1)[:, 0] * 0.006
    errors[:, body.KNEES] += _error(motion, rng, 1) * (0.005, 0.01, 0.005)
    errors[:, [body.HEAD, body.NECK]] += _error(motion, rng, 1) * (0.018, 0.005, 0.018)
    for leg in LEGS:  # A leg is lost while it passes the other, and found again late.
        errors[:, leg] += _error(motion, rng, 1) * (0.03, 0.005, 0.01) * [[0.55], [1], [1], [1]]
    points += severity * errors
    _misjudge_sizes(points, rng)
    _swap_legs(points, rng)
    points[:, body.NECK] = points[:, [body.HEAD, body.SHOULDER_CENTER]].mean(axis=1)
    hidden = np.zeros((len(points), 17), bool)
    return Estimated(viewpoint.seen(points[:, :17]), body.JOINTS, hidden)


def lifted_pose(
    motion: Movement, outfit: Outfit, viewpoint: Viewpoint, rng: np.random.Generator
) -> Estimated:
    """Like MediaPipe's world landmarks, whose depth is a guess and whose size is anybody's."""
    points = viewpoint.seen(_landmarks(motion, outfit, viewpoint, rng))
    points -= points[:, [body.HIP_CENTER]]
    points *= 1.65 / motion.traits["height"] * rng.normal(1, 0.015)
    points[..., 2] *= rng.normal(1, 0.12)
    points[..., 2] -= points[..., 1] * rng.normal(0.2, 0.06)  # It leans towards the camera.
    points[..., 2] += 0.02 * _error(motion, rng, 22)[..., 2]
    points[..., 2] += 0.015 * _jitter(points.shape[:2], rng)
    _find_midpoints(points)
    return Estimated(points[:, :17], body.JOINTS, _hidden(motion, viewpoint)[:, :17])


def flat_pose(
    motion: Movement,
    outfit: Outfit,
    viewpoint: Viewpoint,
    model: np.random.Generator,
    rng: np.random.Generator,
) -> Estimated:
    """Landmarks in the image. Some estimators give no heels and toes."""
    points = viewpoint.projected(_landmarks(motion, outfit, viewpoint, rng))
    count = len(PROFILE_JOINTS) if model.random() < 0.75 else NOSE + 1
    hidden = _hidden(motion, viewpoint)
    return Estimated(points[:, :count], PROFILE_JOINTS[:count], hidden[:, :count])


def _landmarks(
    motion: Movement, outfit: Outfit, viewpoint: Viewpoint, rng: np.random.Generator
) -> BodyPoints:
    """Where an estimator that looks at an image believes the joints to be."""
    points = motion.points.copy()
    covered = 1 + 25 * outfit.padding
    points[:, body.HIPS] += _error(motion, rng, 1) * 0.009 * covered
    points[:, body.SHOULDERS] += _error(motion, rng, 1) * 0.005 * covered
    points[:, body.KNEES] += _error(motion, rng, 1) * 0.005 * (1 + outfit.hem)
    points[:, COVERED] += _error(motion, rng, len(COVERED)) * 0.003 * covered
    _guess_far_arm(points, motion, viewpoint, rng, 0.025)
    points += _error(motion, rng, 22) * _difficulty(viewpoint) * 0.004
    points += _jitter(points.shape, rng) * _difficulty(viewpoint) * rng.uniform(0.004, 0.014)
    _swap_legs(points, rng)
    _find_midpoints(points)
    return points


def _error(
    motion: Movement, rng: np.random.Generator, joints: int
) -> Float[np.ndarray, "frame joint 3"]:
    """An offset of about 1 that lasts for the pass, and partly follows the stride."""
    weights = rng.normal(size=(WAVES, joints, 3))
    weights[1:] *= 0.6
    return np.tensordot(waves(motion.phase), weights, 1)


def _jitter(shape: tuple[int, ...], rng: np.random.Generator) -> Float[np.ndarray, "frame ..."]:
    """Noise of about 1 that drifts over a few frames, and has occasional spikes."""
    white = rng.standard_t(5, size=(shape[0] + 2, *shape[1:]))
    return (white[:-2] + white[1:-1] + white[2:]) / 2.2


def _difficulty(viewpoint: Viewpoint) -> Float[np.ndarray, "22 1"]:
    """Errors are larger at the ends of the limbs, and on the side that is further away."""
    factors = np.ones((22, 1))
    factors[body.WRISTS + body.ANKLES + HEELS + TOES] = 1.5
    factors[ARMS[viewpoint.far_side] + LEGS[viewpoint.far_side]] *= 1.4
    return factors


def _sideways(viewpoint: Viewpoint) -> float:
    """1 for a view from the side, and 0 for one from the front or from behind."""
    return float(viewpoint.rotation[2, 2] ** 2)


def _hidden(motion: Movement, viewpoint: Viewpoint) -> Bool[np.ndarray, "frame 22"]:
    hidden = np.zeros(motion.points.shape[:2], bool)
    hidden[:, ARMS[viewpoint.far_side][1:]] = _sideways(viewpoint) > 0.7
    return hidden


def _move_trunk_joints(points: BodyPoints, model: np.random.Generator) -> None:
    """Each make of sensor has its own idea of where in the trunk its joints lie."""
    hips = points[:, [body.HIP_CENTER]]
    trunk = points[:, [body.SHOULDER_CENTER]] - hips
    points[:, [body.SPINE_CENTER]] -= model.uniform(0, 0.3) * trunk
    points[:, body.HIPS] = hips + model.uniform(0.45, 1) * (points[:, body.HIPS] - hips)
    points[:, [body.HIP_CENTER]] += model.uniform(0, 0.12) * trunk
    points[:, PELVIS] += model.uniform(0, 0.12) * trunk
    points[:, [body.SHOULDER_CENTER, body.HEAD]] += model.uniform(0, 0.16) * trunk
    points[:, ARMS[0] + ARMS[1]] -= model.uniform(0, 0.14) * trunk


def _misjudge_sizes(points: BodyPoints, rng: np.random.Generator) -> None:
    """A depth sensor settles on a body's proportions anew for each walk, at times badly."""
    scores = rng.standard_t(4, size=4).clip(-5, 5)
    pelvis, floor, size, swing = scores * (0.025, 0.015, 0.01, 0.1)  # two lengths and two shares
    points[:, PELVIS, 1] += pelvis
    points[:, body.KNEES, 1] += (pelvis + floor) / 2
    points[:, body.ANKLES, 1] += floor
    points *= 1 + size
    legs = body.KNEES + body.ANKLES
    forward = points[:, legs, 0] - points[:, [body.HIP_CENTER], 0]
    points[:, legs, 0] += (forward - forward.mean(axis=0)) * swing


def _turn_trunk(points: BodyPoints, angle: float) -> None:
    """Turn the shoulders and the hips about the spine. The arms go with their shoulders."""
    cos, sin = np.cos(angle), np.sin(angle)
    rotation = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    for side in (0, 1):
        shoulder = points[:, body.SHOULDERS[side]] - points[:, body.SHOULDER_CENTER]
        shift = shoulder @ rotation - shoulder
        points[:, ARMS[side]] += shift[:, None] * np.array([[1], [0.7], [0.5]])
        hip = points[:, body.HIPS[side]] - points[:, body.HIP_CENTER]
        points[:, body.HIPS[side]] += hip @ rotation - hip


def _guess_far_arm(
    points: BodyPoints,
    motion: Movement,
    viewpoint: Viewpoint,
    rng: np.random.Generator,
    error: float,
) -> None:
    """An arm behind the trunk swings too little, in a place that is off by `error` metres."""
    arm, unseen = ARMS[viewpoint.far_side], _sideways(viewpoint)
    bones = np.diff(points[:, arm], axis=1)
    lengths = np.linalg.norm(bones, axis=-1, keepdims=True)
    bones -= (bones - bones.mean(axis=0)) * unseen * rng.uniform(0, 1)
    offsets = _error(motion, rng, 3) * error * unseen * rng.uniform(0.3, 1.2)
    bones += offsets[:, 1:]
    bones *= lengths / np.linalg.norm(bones, axis=-1, keepdims=True)
    bones *= 1 + rng.normal(0, error * unseen, size=(2, 1))
    points[:, arm[0]] += 0.6 * offsets[:, 0]
    points[:, arm[1:]] = points[:, arm[:1]] + bones.cumsum(axis=1)


def _swap_legs(points: BodyPoints, rng: np.random.Generator) -> None:
    for start in np.flatnonzero(rng.random(len(points)) < SWAPPED_LEGS):
        run = slice(start, start + rng.integers(1, 8))
        points[run, LEGS[0] + LEGS[1]] = points[run, LEGS[1] + LEGS[0]]


def _find_midpoints(points: BodyPoints) -> None:
    """These estimators have no joints on the spine, so those follow from the others."""
    points[:, body.SHOULDER_CENTER] = points[:, body.SHOULDERS].mean(axis=1)
    points[:, body.HIP_CENTER] = points[:, body.HIPS].mean(axis=1)
    points[:, body.NECK] = points[:, [body.HEAD, body.SHOULDER_CENTER]].mean(axis=1)
    points[:, body.SPINE_CENTER] = points[:, [body.SHOULDER_CENTER, body.HIP_CENTER]].mean(axis=1)
