"""A skeleton file's units, axes and joints, and converting its numbers to the package's."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from jaxtyping import Float
from pydantic import Field, PositiveInt, field_validator

from gsi_lightning.errors import InputError
from gsi_lightning.skeleton import topology
from gsi_lightning.skeleton.cleaning import mark_missing
from gsi_lightning.skeleton.plausibility import METRES_PER, check_body, forms_body, has_depth
from gsi_lightning.sources.formats.joint_names import names_a_body, standard_names
from gsi_lightning.sources.formats.timing import Timeline, Timing
from gsi_lightning.sources.recording import MAX_FRAMES, Recording, check_limit

Axis = Literal["x", "-x", "y", "-y", "z", "-z"]
# For each axis that may point up: which of the file's axes, with what sign, become x, y and z.
ROTATIONS: dict[str, tuple[list[int], tuple[int, ...]]] = {
    "y": ([0, 1, 2], (1, 1, 1)),
    "-y": ([0, 1, 2], (-1, -1, 1)),
    "z": ([0, 2, 1], (-1, 1, 1)),
    "-z": ([0, 2, 1], (1, -1, 1)),
    "x": ([1, 0, 2], (-1, 1, 1)),
    "-x": ([1, 0, 2], (1, -1, 1)),
}
MIN_CONFIDENCE = 0.5
MAX_COORDINATE = 1e7  # in any unit; a larger value is a placeholder for "missing"
MAX_SECONDS = 6 * 3600
MAX_ROOT_OFFSET = 0.4  # of the trunk, between the hip centre and the middle of the hips
MIN_CAMERA_DISTANCE = 1  # metres; no camera sees a whole walker from nearer
CHECKED_FRAMES = 24
ESSENTIAL_JOINTS = topology.KNEES + topology.ANKLES + topology.HIPS + topology.SHOULDERS


class Conventions(Timing):
    """How the numbers in a skeleton file are meant: their unit, axes, joints and frame rate."""

    unit: Literal["m", "cm", "mm", "in", "ft"] | None = None
    """The unit of 3D coordinates. By default the file's own, or else metres."""
    up: Axis | None = None
    """The axis that points up. By default `y` in 3D, and `-y` in 2D, as in an image."""
    away: Axis | None = None
    """The axis that points away from the camera. By default the camera is at the origin."""
    joints: str | tuple[str, ...] | None = None
    """For files that do not name their joints: a layout such as `kinect25`, or a list of names."""
    dimensions: int | None = Field(None, ge=2, le=3)
    """With 2, a third value is never read as depth. By default it is depth, unless it looks like a
    confidence."""
    image_size: tuple[PositiveInt, PositiveInt] | None = None
    """The image's width and height in pixels, for 2D coordinates that lie between 0 and 1."""

    @field_validator("joints")
    @classmethod
    def _known_joints(cls, joints: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        if isinstance(joints, str) and joints.lower() not in topology.LAYOUTS:
            raise ValueError(f"use a list of joint names or one of {', '.join(topology.LAYOUTS)}")
        if not isinstance(joints, tuple):
            return joints and joints.lower()
        known = {name for layout in topology.LAYOUTS.values() for name in layout} | {"skip"}
        known = set(map(topology.standard_name, known))
        names = tuple(map(topology.standard_name, joints))
        for given, name in zip(joints, names, strict=True):
            if name not in known or (name != "skip" and names.count(name) > 1):
                raise ValueError(f"{given} is repeated or no joint; write `skip` to ignore one")
        return names

    def with_defaults(self, **defaults: str | None) -> Self:
        """A copy whose unset keys are filled in from `defaults`, such as a file's own unit."""
        unset = {key: value for key, value in defaults.items() if getattr(self, key) is None}
        return self.model_copy(update=unset)

    def layout(self, names: Sequence[str] = ()) -> tuple[str, ...]:
        """The file's own joint names if they describe a body, else the declared ones."""
        own = standard_names(names)
        # A list of the user's fills in for a file that names only some of its joints as we do.
        is_listed = isinstance(self.joints, tuple) and len(self.joints) == len(own)
        if names_a_body(own) and not (is_listed and topology.lacking_joints(own)):
            return own
        if self.joints is None:
            problem = "it does not name its joints"
            if any(name.isalpha() for name in own):
                problem = f"the names of its joints, such as {names[0]}, are not known"
            raise InputError(
                f"{problem}; set data.joints to a list of them or to one of "
                + ", ".join(topology.LAYOUTS)
            )
        return topology.LAYOUTS[self.joints] if isinstance(self.joints, str) else self.joints

    def recording(
        self,
        values: Float[np.ndarray, "frame joint value"],
        layout: tuple[str, ...],
        timeline: Timeline | None = None,
        confidence: Float[np.ndarray, "frame joint"] | None = None,
        problem: str = "",
    ) -> Recording:
        """A checked walk from each joint's x, y and perhaps z and confidence."""
        check_limit(len(values), MAX_FRAMES, "frames")
        if values.shape[1] != len(layout):
            raise InputError(f"it has {values.shape[1]} joints, but data.joints has {len(layout)}")
        time, basis = timeline or self.from_count(len(values))
        check_limit(time.max(initial=0), MAX_SECONDS, "seconds")
        values = np.where(np.abs(values) < MAX_COORDINATE, values, np.nan).astype(np.float32)

        # A few frames are enough to tell what the numbers mean.
        sample = values[:: max(1, len(values) // CHECKED_FRAMES)]
        normalised = self._is_normalised(sample)
        axes = 2 if normalised else self._axes(sample, layout)
        points = mark_missing(values[..., :axes])
        _restore_root(points, values[..., :axes], layout)
        if normalised:
            points *= np.array(self.image_size, np.float32)
        if confidence is None and values.shape[2] > axes:
            confidence = _as_confidence(values[..., -1], points)
        hidden = np.zeros(points.shape[:2], bool)
        if confidence is not None:
            hidden = confidence < MIN_CONFIDENCE
        points = self._in_our_frame(points, layout)
        return Recording(
            time, points, layout, hidden, problem=problem, time_basis=basis, confidence=confidence
        )

    def _is_normalised(self, values: Float[np.ndarray, "frame joint value"]) -> bool:
        """Whether x and y are shares of an image's width and height, which distorts the body."""
        points = mark_missing(values[..., :2])
        known = points[~np.isnan(points[..., 0])]
        # An estimator also places the joints that are a little outside the image.
        inside = ((known > -0.1) & (known < 1.1)).all(axis=1)
        if not len(known) or inside.mean() < 0.9:
            return False
        if self.image_size:
            return True
        if self.unit or self.dimensions == 3:
            return False
        raise InputError(
            "its x and y lie between 0 and 1, so they were divided by the image's width and height;"
            " set data.image_size=[WIDTH,HEIGHT] or, if they are metres, data.unit=m"
        )

    def _axes(self, values: Float[np.ndarray, "frame joint value"], layout: tuple[str, ...]) -> int:
        """2 or 3. A third value may be a depth or a confidence."""
        if self.dimensions or values.shape[2] != 3:
            return min(self.dimensions or 3, values.shape[2])
        points = values.copy()
        points[np.isnan(mark_missing(values[..., :2])[..., 0])] = np.nan
        if not _are_fractions(points[..., 2]):
            return 3
        in_pixels = (np.abs(points[..., 1]) > 20).any()
        return 2 if in_pixels or not has_depth(_body(points, layout)) else 3

    def _in_our_frame(
        self, points: Float[np.ndarray, "frame joint axis"], layout: tuple[str, ...]
    ) -> Float[np.ndarray, "frame joint axis"]:
        """Metres, with y up and z away from the camera."""
        axes, unit = points.shape[2], self.unit or "m"
        up = self.up or ("y" if axes == 3 else "-y")
        if axes == 2 and "z" in up:
            raise InputError(f"it holds 2D poses, which have no {up}; set data.up=y or data.up=-y")
        joints = _body(points[:: max(1, len(points) // CHECKED_FRAMES)], layout)
        if not forms_body(joints):
            _check_other_layouts(points, layout)
        if np.isnan(joints[:, ESSENTIAL_JOINTS, 0]).all(axis=0).any():
            _check_essential_joints(_body(points, layout))
        check_body(joints, up, unit)

        order, signs = ROTATIONS[up]
        if axes == 3:
            order, signs = self._with_depth_axis(order, signs, joints * METRES_PER[unit])
        factors = np.array(signs[:axes], np.float32) * np.float32(METRES_PER[unit])
        return points[..., order[:axes]] * factors

    def _with_depth_axis(
        self, order: list[int], signs: tuple[int, ...], joints: Float[np.ndarray, "frame 17 3"]
    ) -> tuple[list[int], tuple[int, ...]]:
        """Sensors see the near side of a walker better, so models must know which side that is."""
        across, up, depth = order
        if self.away:
            axis = "xyz".index(self.away[-1])
            if axis == up:
                raise InputError(f"data.away={self.away} is the axis that points up; set another")
            across, depth = 3 - up - axis, axis
            backwards = self.away.startswith("-")
        else:
            hips = joints[:, topology.HIP_CENTER, depth]
            hips = hips[~np.isnan(hips)]
            backwards = bool(len(hips) and np.median(hips) < -MIN_CAMERA_DISTANCE)
        return [across, up, depth], (signs[0], signs[1], -1 if backwards else 1)


def _body(
    points: Float[np.ndarray, "frame joint axis"], layout: tuple[str, ...]
) -> Float[np.ndarray, "frame 17 axis"]:
    return topology.to_gsi17(points, np.zeros(points.shape[:2], bool), layout)[0]


def _restore_root(
    points: Float[np.ndarray, "frame joint axis"],
    given: Float[np.ndarray, "frame joint axis"],
    layout: tuple[str, ...],
) -> None:
    """In a skeleton that is centred on its hip centre, that joint's zeros are a position.

    Where the hips lie elsewhere, they are an unused column, and the joint stays missing.
    """
    if "hip_center" not in layout:
        return
    root = layout.index("hip_center")
    is_zero = (given[:, root] == 0).all(axis=1)
    if not is_zero.any() or not np.isnan(points[:, root]).all():
        return
    joints = _body(points, layout)
    between_hips = joints[:, topology.HIP_CENTER]
    trunk = np.linalg.norm(joints[:, topology.SHOULDER_CENTER] - between_hips, axis=1)
    seen = ~np.isnan(trunk)
    is_near = np.linalg.norm(between_hips[seen], axis=1) < MAX_ROOT_OFFSET * trunk[seen]
    if seen.any() and is_near.mean() > 0.9:
        points[is_zero & seen, root] = 0


def _check_other_layouts(
    points: Float[np.ndarray, "frame joint axis"], layout: tuple[str, ...]
) -> None:
    """Name the right layout, if one of ours was mistaken for another with as many joints."""
    used = [name for name, joints in topology.LAYOUTS.items() if joints == layout]
    sample = points[:: max(1, len(points) // CHECKED_FRAMES)]
    for name, other in topology.LAYOUTS.items():
        if used and len(other) == len(layout) and forms_body(_body(sample, other)):
            raise InputError(
                f"its joints do not form a body in the order of {used[0]}, but they do in that "
                f"of {name}; set data.joints={name}"
            )


def _check_essential_joints(joints: Float[np.ndarray, "frame 17 axis"]) -> None:
    for joint in ESSENTIAL_JOINTS:
        if np.isnan(joints[:, joint, 0]).all():
            name = topology.JOINTS[joint]
            raise InputError(f"{name} has no position in any frame; the whole body must be in view")


def _are_fractions(values: np.ndarray) -> bool:
    # The peaks of heat maps overshoot 1 a little.
    return not ((values < 0) | (values > 1.5)).any()


def _as_confidence(
    values: Float[np.ndarray, "frame joint"], points: Float[np.ndarray, "frame joint axis"]
) -> Float[np.ndarray, "frame joint"] | None:
    """A last value that is always 0 is an unused column, and does not hide every joint."""
    known = values[~np.isnan(points[..., 0])]
    return values if _are_fractions(known) and known.any() else None
