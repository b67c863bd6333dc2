"""What a skeleton file cannot say about itself, and bringing its numbers into our frame."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from jaxtyping import Float
from pydantic import Field, field_validator

from gsi_lightning.errors import InputError
from gsi_lightning.settings import Settings
from gsi_lightning.skeleton import topology
from gsi_lightning.skeleton.cleaning import mark_missing
from gsi_lightning.skeleton.plausibility import METRES_PER, check_body
from gsi_lightning.sources.recording import MAX_FRAMES, Recording, check_limit

Up = Literal["x", "-x", "y", "-y", "z", "-z"]
# Rotations, never reflections: which of the file's axes, and with what sign, become x, y and z.
ROTATIONS = {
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


class Conventions(Settings):
    fps: float | None = Field(None, ge=5, le=2000)
    """For files without times; 30 if not set."""
    unit: Literal["m", "cm", "mm"] = "m"
    up: Up | None = None
    """By default `y` in 3D, and `-y` in 2D, as in an image."""
    joints: str | tuple[str, ...] | None = None
    dimensions: Literal[2, 3] | None = None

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

    @property
    def rate(self) -> float:
        return self.fps or 30

    def layout(self, names: Sequence[str] = ()) -> tuple[str, ...]:
        """The file's own joint names if they describe a body, else the declared ones."""
        own = tuple(map(topology.standard_name, names))
        if {"left_knee", "right_knee"} <= set(own):
            return own
        if self.joints is None:
            raise InputError(
                "it does not name its joints; set data.joints to a list of them or to one of "
                + ", ".join(topology.LAYOUTS)
            )
        return topology.LAYOUTS[self.joints] if isinstance(self.joints, str) else self.joints

    def seconds(self, stamps: Float[np.ndarray, " frame"], counted: bool = False) -> np.ndarray:
        """Seconds from frame numbers, or from times in seconds, milliseconds or finer."""
        steps = np.diff(stamps)
        if not len(steps):
            return np.zeros(len(stamps))
        step = np.median(steps)
        if not np.isfinite(stamps).all() or step <= 0 or (steps < 0).any():
            if self.fps and not counted:
                return np.arange(len(stamps)) / self.fps
            remedy = "keep one walk in a file" if counted else "set data.fps to ignore them"
            raise InputError(f"its times or frame numbers do not increase; {remedy}")
        # Frames are 0.2 s apart at most, which tells the units apart.
        units = (1, 1e3, 1e6, 1e7, 1e9)
        per_second = next((unit for unit in units if step <= 0.2 * unit), units[-1])
        return (stamps - stamps[0]) / (self.rate if counted or step == 1 else per_second)

    def recording(
        self,
        values: Float[np.ndarray, "frame joint value"],
        layout: tuple[str, ...],
        time: Float[np.ndarray, " frame"] | None = None,
        confidence: Float[np.ndarray, "frame joint"] | None = None,
        problem: str = "",
    ) -> Recording:
        """A checked walk from each joint's x, y and perhaps z and confidence."""
        check_limit(len(values), MAX_FRAMES, "frames")
        if values.shape[1] != len(layout):
            raise InputError(f"it has {values.shape[1]} joints, but data.joints has {len(layout)}")
        if time is None:
            time = np.arange(len(values)) / self.rate
        check_limit(time.max(initial=0), MAX_SECONDS, "seconds")
        values = np.where(np.abs(values) < MAX_COORDINATE, values, np.nan).astype(np.float32)
        axes = min(self.dimensions or (2 if _third_is_confidence(values) else 3), values.shape[2])
        if confidence is None and values.shape[2] > axes and _are_fractions(values[..., -1]):
            confidence = values[..., -1]
        points = mark_missing(values[..., :axes])
        hidden = np.zeros(points.shape[:2], bool)
        if confidence is not None:
            hidden = confidence < MIN_CONFIDENCE
        up = self.up or ("y" if axes == 3 else "-y")
        if axes == 2 and "z" in up:
            raise InputError(f"it holds 2D poses, so data.up cannot be {up}; set y or -y")
        every = slice(None, None, max(1, len(points) // 24))
        check_body(topology.to_gsi17(points[every], hidden[every], layout)[0], up, self.unit)
        order, signs = ROTATIONS[up]
        factors = np.array(signs[:axes], np.float32) * np.float32(METRES_PER[self.unit])
        return Recording(time, points[..., order[:axes]] * factors, layout, hidden, problem=problem)


def _are_fractions(values: np.ndarray) -> bool:
    # Heat-map peaks overshoot 1 a little.
    return not ((values < 0) | (values > 1.5)).any()


def _third_is_confidence(values: Float[np.ndarray, "frame joint value"]) -> bool:
    """Beside coordinates in pixels, a value between 0 and 1 is no depth."""
    if values.shape[2] != 3 or not _are_fractions(values[..., 2]):
        return False
    return bool((np.abs(values[..., 1]) > 20).any())
