"""What a camera and a pose estimator make of a simulated walk."""

import numpy as np
from jaxtyping import Bool, Float, UInt8

from gsi_lightning.silhouette.frames import normalise
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.synthetic.walker import SimulatedWalk

CameraJoints = Float[np.ndarray, "frame 17 3"]
DISTANCE, CAMERA_HEIGHT = 6.0, 1.5  # metres
NOISE = np.array([0.007, 0.007, 0.022])  # metres; depth is the worst
# Half the thickness, in metres, of the bone that ends in each joint.
RADII = np.array([0.05, 0.05, 0.115, 0.115, 0, *[0.05, 0.045, 0.037, 0.08, 0.072, 0.05] * 2])
COAT = np.array([0, 0.02, 0.035, 0.045, 0, *[0.02, 0.022, 0.02, 0.05, 0.035, 0] * 2])


def place(joints: CameraJoints, view: float) -> CameraJoints:
    """Camera coordinates. At 0 degrees the walker comes towards it, at 180 goes away."""
    cos, sin = np.cos(np.radians(view)), np.sin(np.radians(view))
    rotation = np.array([[sin, 0, -cos], [0, 1, 0], [cos, 0, sin]])
    return joints @ rotation + (0, -CAMERA_HEIGHT, DISTANCE)


def perspective(joints: CameraJoints) -> Float[np.ndarray, "frame 17 2"]:
    return joints[..., :2] / joints[..., 2:]


def estimate(
    joints: CameraJoints, rng: np.random.Generator, coat: bool = False
) -> tuple[CameraJoints, Bool[np.ndarray, "frame 17"]]:
    """Add bias, drifting noise, occlusion, left/right swaps and dropped frames."""
    centred = joints - joints[:, [body.SPINE_CENTER]]
    hidden = (centred[..., 2] > 0.1) & (np.abs(centred[..., 0]) < 0.16) & (centred[..., 1] > -0.45)
    hidden[:, body.AXIS + body.HIPS] = False

    white = rng.normal(size=(len(joints) + 2, 17, 3))
    noise = (
        (white[:-2] + white[1:-1] + white[2:]) / np.sqrt(3) * np.where(hidden, 2.5, 1)[..., None]
    )
    bias = rng.normal(size=(17, 3)) * (0.5 + coat * 25 * COAT[:, None])
    seen = joints + (noise + bias) * NOISE
    seen[..., 2] += centred[..., 2] * rng.normal(-0.05, 0.05)  # Depth is underestimated.

    if rng.random() < 0.1:
        start = rng.integers(len(seen))
        swapped = slice(start, start + rng.integers(3, 10))
        seen[swapped], hidden[swapped] = (
            seen[swapped, body.MIRRORED],
            hidden[swapped, body.MIRRORED],
        )
    seen[rng.random(len(seen)) < 0.03] = np.nan
    return seen.astype(np.float32), hidden


def film(
    walk: SimulatedWalk, view: float, coat: bool, bag: bool
) -> UInt8[np.ndarray, "frame 120 10"]:
    """Silhouettes: a capsule for each bone and foot, with a head, and a coat or a bag."""
    import cv2

    joints = walk.joints
    starts = [joints, joints[:, [body.HEAD]], joints[:, body.ANKLES] - (0.03, 0.03, 0)]
    ends = [joints[:, body.PARENTS], starts[1] + (0, 0.03, 0), starts[2] + (0.17, 0, 0)]
    radii = [RADII * walk.traits["girth"] + coat * COAT, [0.095], [0.038] * 2]
    if bag:
        starts.append(joints[:, body.HIPS[1:]] + (-0.16, 0.02, 0.13))
        ends.append(starts[-1] + (0.14, -0.08, 0))
        radii.append([0.12])
    start, end = (place(np.concatenate(points, axis=1), view) for points in (starts, ends))
    # The camera zooms and pans with the walker, which normalising would undo anyway.
    zoom = 60 * start[:, [body.HIP_CENTER], 2:]
    centre = perspective(start)[:, [body.HIP_CENTER]]
    a, b = (((70, 72) - (perspective(p) - centre) * zoom) * 16 for p in (start, end))
    widths = (2 * np.concatenate(radii) * zoom[..., 0] / start[..., 2]).round().clip(min=1)
    frames = []
    for capsules in np.concatenate([a, b, widths[..., None]], axis=-1).astype(int).tolist():
        mask = np.zeros((150, 140), np.uint8)
        for x0, y0, x1, y1, width in capsules:
            cv2.line(mask, (x0, y0), (x1, y1), (255,), width, shift=4)
        frames.append(normalise(mask).packed)
    return np.stack(frames)
