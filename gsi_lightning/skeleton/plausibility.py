"""Whether coordinates look like an upright human body and, if not, the likely cause."""

import numpy as np
from jaxtyping import Float

from gsi_lightning.errors import InputError
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.cycles import body_size

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
SIZE_RANGE = (0.5, 2.2)  # metres from ankle to shoulder, from a small child up
USUAL_SIZE = 1.2
NOT_A_BODY = (
    "the joints do not form a body; their order is probably not the one in data.joints"
    " (or, if the third value is a confidence, set data.dimensions=2)"
)


def check_body(joints: Float[np.ndarray, "frame 17 axis"], up: str, unit: str) -> None:
    """Check joints in the file's own axes and unit against what the user declared."""
    joints = _whole_frames(joints)
    if not len(joints):
        return
    if not forms_body(joints):
        raise InputError(NOT_A_BODY)
    size = float(np.median(body_size(joints)))
    found = up_axis(joints)
    if found != up:
        raise InputError(f"the head points along {found}, not {up}; set data.up={found}")
    if joints.shape[-1] == 3 and not _is_human_size(size, unit):
        remedy = "if the third value is no depth, set data.dimensions=2"
        # An adult in inches has the numbers of a small child in centimetres.
        fitting = [other for other in METRES_PER if _is_human_size(size, other)]
        fitting.sort(key=lambda other: abs(np.log(size * METRES_PER[other] / USUAL_SIZE)))
        if fitting:
            remedy = f"set {' or '.join(f'data.unit={other}' for other in fitting)} or, {remedy}"
        raise InputError(f"the body measures {size:.3g} {unit} from ankle to shoulder; {remedy}")


def forms_body(joints: Float[np.ndarray, "frame 17 axis"]) -> bool:
    """Whether some frames are whole and have a body's shape, in any unit and any way up."""
    joints = _whole_frames(joints)
    if not len(joints):
        return False
    return _in_order(joints, _spine(joints), float(np.median(body_size(joints))))


def up_axis(joints: Float[np.ndarray, "frame 17 axis"]) -> str | None:
    """The axis along which the body stands, such as `-y`, if any frame shows all of it."""
    joints = _whole_frames(joints)
    if not len(joints):
        return None
    direction = np.median(_spine(joints), axis=0)
    axis = int(np.abs(direction).argmax())
    return ("-" if direction[axis] < 0 else "") + "xyz"[axis]


def _whole_frames(joints: Float[np.ndarray, "frame 17 axis"]) -> Float[np.ndarray, "few 17 axis"]:
    """A sample of the frames that have the trunk and the legs."""
    lacking = np.isnan(joints[:, body.AXIS + body.SHOULDERS + body.HIPS + body.KNEES + body.ANKLES])
    joints = joints[~lacking.any(axis=(1, 2))]
    return joints[:: max(1, len(joints) // 40)]


def _spine(joints: Float[np.ndarray, "frame 17 axis"]) -> Float[np.ndarray, "frame axis"]:
    return joints[:, body.SHOULDER_CENTER] - joints[:, body.ANKLES].mean(axis=1)


def has_depth(joints: Float[np.ndarray, "frame 17 3"]) -> bool:
    """Whether the third value belongs to a solid body, and is not a confidence.

    A true depth keeps the hips and shoulders apart from every side, and keeps bones steady.
    """
    joints = joints[~np.isnan(joints[:, body.AXIS + body.LEFT[3:] + body.RIGHT[3:]]).any((1, 2))]
    if not len(joints):
        return True
    flat = joints[..., :2]
    if not np.ptp(joints[..., 2][~np.isnan(joints[..., 2])]):
        return False
    width = np.linalg.norm(np.subtract(*joints[:, body.SHOULDERS].swapaxes(0, 1)), axis=-1)
    is_wide = np.median(np.nan_to_num(width) / body_size(flat)) > 0.1
    return bool(is_wide and _leg_jitter(joints) < 1.25 * _leg_jitter(flat) + 0.005)


def _leg_jitter(joints: Float[np.ndarray, "frame 17 axis"]) -> float:
    """How much the bones of the legs change in length, as a share of the body's size."""
    bones = joints[:, body.HIPS + body.KNEES] - joints[:, body.KNEES + body.ANKLES]
    lengths = np.linalg.norm(bones, axis=-1) / body_size(joints[..., :2])[:, None]
    return float(lengths.std(axis=0).mean())


def _is_human_size(size: float, unit: str) -> bool:
    return SIZE_RANGE[0] < size * METRES_PER[unit] < SIZE_RANGE[1]


def _in_order(joints: np.ndarray, spine: np.ndarray, size: float) -> bool:
    """Each part lies above the next along the body's own axis, and bones have human lengths."""
    spine = spine / (np.linalg.norm(spine, axis=-1, keepdims=True) + 1e-9)
    height = np.median(np.einsum("fja,fa->fj", joints - joints[:, :1], spine), axis=0) / size
    drops = np.diff(-height[[body.SHOULDERS, body.HIPS, body.KNEES, body.ANKLES]], axis=0)
    bones = np.median(np.linalg.norm(joints - joints[:, body.PARENTS], axis=-1), axis=0) / size
    # Arms may be raised or missing (NaN), so only a far too long bone counts against them.
    return bool(
        (drops > 0.12).all()
        and height[body.HEAD] > height[body.SHOULDERS].max()
        and not (bones > 0.48).any()
    )
