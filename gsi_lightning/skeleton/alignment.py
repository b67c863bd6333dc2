"""The paper's view alignment, M = Rz S Ry T, with its angles estimated once per cycle.

Horizontal directions are complex numbers, x + iz. Squaring one doubles its angle, so that a
direction and its opposite add up: sums of squares find an axis whichever side is called left.
"""

from typing import Literal

import numpy as np
from jaxtyping import Bool, Complex, Float

from gsi_lightning.skeleton import topology
from gsi_lightning.skeleton.topology import ANKLES, HIP_CENTER, HIPS, KNEES, SHOULDERS

Heading = Literal["auto", "torso", "none"]
Tilt = Literal["remove", "keep"]
CycleJoints = Float[np.ndarray, "cycle frame 17 3"]
TORSO_TOLERANCE = np.radians(20)


def align(joints: CycleJoints, heading: Heading, tilt: Tilt) -> CycleJoints:
    """Put the hip centre at the origin, and the walker upright and facing +x.

    Distances are preserved. The turn is at most 90 degrees and a reflection does the rest, so
    the side that was nearer to the camera stays at -z. The paper undoes only the forward lean,
    which `tilt="keep"` follows. A camera that looks up or down then tilts the walker sideways.
    """
    centred = joints - joints[:, :, HIP_CENTER : HIP_CENTER + 1]
    if tilt == "remove":
        centred = _transformed(centred, _levelling(centred))

    angle = walking_axis(centred, heading)
    cos, sin, zero = np.cos(angle), np.sin(angle), np.zeros_like(angle)
    bend = knee_bend(centred).sum(axis=1)
    facing = np.where(bend[:, 0] * cos + bend[:, 1] * sin < 0, -1, 1)
    forward = np.stack([cos * facing, zero, sin * facing], axis=-1)
    up = np.stack([zero, zero + 1, zero], axis=-1)
    depth = np.stack([-sin, zero, cos], axis=-1)

    trunk = centred[:, :, topology.SHOULDER_CENTER].mean(axis=1)
    lean = np.arctan2((trunk * forward).sum(axis=-1), trunk[:, 1])[:, None]
    cos, sin = np.cos(lean), np.sin(lean)
    basis = np.stack([cos * forward - sin * up, sin * forward + cos * up, depth], axis=-1)
    return _transformed(centred, basis)


def _levelling(joints: CycleJoints) -> Float[np.ndarray, "cycle 3 3"]:
    """Axes, as columns, whose y runs from the ankles to the shoulders.

    Over a whole cycle a walker must balance, so that line is close to the true vertical.
    """
    ankles = joints[:, :, ANKLES].mean(axis=2)
    up = _unit((joints[:, :, topology.SHOULDER_CENTER] - ankles).mean(axis=1))
    depth = _unit(np.cross([1, 0, 0], up))
    return np.stack([np.cross(up, depth), up, depth], axis=-1)


def _unit(vectors: Float[np.ndarray, "cycle 3"]) -> Float[np.ndarray, "cycle 3"]:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


def _transformed(joints: CycleJoints, basis: Float[np.ndarray, "cycle 3 3"]) -> CycleJoints:
    points = joints.reshape(len(joints), joints.shape[1] * joints.shape[2], 3)
    return (points @ basis.astype(joints.dtype)).reshape(joints.shape)


def walking_axis(joints: CycleJoints, heading: Heading) -> Float[np.ndarray, " cycle"]:
    """The angle from x towards z of the line along which the person walks, within 90 degrees."""
    if heading == "none":
        return np.zeros(len(joints))
    across = _apart(joints, HIPS) ** 2 + _apart(joints, SHOULDERS) ** 2
    torso = np.angle(-across.sum(axis=1))  # The minus turns a doubled angle by a right angle.
    if heading == "torso":
        return torso / 2
    # Only the legs' swing counts: pose estimators add a large, constant offset in depth.
    apart = np.stack([_apart(joints, ANKLES), _apart(joints, KNEES)])
    swing = apart - apart.mean(axis=2, keepdims=True)
    legs = np.angle((swing**2).sum(axis=(0, 2)))
    # Kinect can turn the torso by 60 degrees in side views, so it counts only where it agrees.
    offset = np.angle(np.exp(1j * (torso - legs)))
    trust = 0.35 * np.exp(-((offset / 2 / TORSO_TOLERANCE) ** 4))
    return np.angle(np.exp(1j * (legs + trust * offset))) / 2


def knee_bend(joints: Float[np.ndarray, "*frame 17 3"]) -> Float[np.ndarray, "*frame 2"]:
    """The knees' offset in x and z from the hip-ankle lines. Knees bend forwards."""
    total = np.zeros_like(joints[..., 0, :])
    for hip, knee, ankle in zip(HIPS, KNEES, ANKLES, strict=True):
        thigh = joints[..., knee, :] - joints[..., hip, :]
        leg = joints[..., ankle, :] - joints[..., hip, :]
        along = np.einsum("...a,...a", thigh, leg) / (np.einsum("...a,...a", leg, leg) + 1e-9)
        total += thigh - along[..., None] * leg
    return total[..., ::2]


def far_side_first(joints: CycleJoints) -> Bool[np.ndarray, " cycle"]:
    """Whether the side called left is the one farther from the camera, in aligned cycles."""
    depth = joints[..., 2].sum(axis=1)
    return depth[:, topology.LEFT].sum(axis=1) > depth[:, topology.RIGHT].sum(axis=1)


def _apart(joints: CycleJoints, pair: list[int]) -> Complex[np.ndarray, "cycle frame"]:
    across = joints[:, :, pair[0]] - joints[:, :, pair[1]]
    return across[..., 0] + 1j * across[..., 2]
