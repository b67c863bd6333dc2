"""One person in one frame, in the frame's own coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from gsi_lightning.errors import InputError
from gsi_lightning.silhouette.frames import NOBODY, Silhouette, normalise, stacked
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.formats.conventions import MIN_CONFIDENCE
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.video.appearance import Look, look_of
from gsi_lightning.sources.video.decoding import Frame
from gsi_lightning.sources.video.estimator import Pose
from gsi_lightning.sources.video.windows import Point, View

OUTLINE = [body.HEAD, *body.HIPS, *body.ANKLES]
EDGE_SLACK = 0.03  # of the frame's height, by which a joint may lie outside


@dataclass(frozen=True, eq=False)
class Sighting:
    number: int
    time: float
    pixels: Float[np.ndarray, "joint 2"]
    """In units of the frame's height."""
    confidence: Float[np.ndarray, " joint"]
    world: Float[np.ndarray, "joint 3"] | None
    silhouette: Silhouette | None
    look: Look
    place: Point
    """Of the hips."""
    trunk: Point
    """From the hips to the shoulders."""
    height: float
    in_frame: bool

    @property
    def is_upright(self) -> bool:
        across, down = self.trunk
        return bool(-down > abs(across))

    def is_at(self, other: Sighting, body_heights: float) -> bool:
        return bool(np.linalg.norm(self.place - other.place) < body_heights * other.height)


Track = list[Sighting]


def sighting_of(pose: Pose, view: View, frame: Frame, layout: tuple[str, ...]) -> Sighting | None:
    """None for a pose without a trunk."""
    _check(pose, view, len(layout))
    in_view = np.asarray(pose.pixels, np.float32)
    (joints,), _ = body.to_gsi17(in_view[None], np.zeros((1, len(layout)), bool), layout)
    hips, shoulders = joints[[body.HIP_CENTER, body.SHOULDER_CENTER]]
    height = np.nanmax(in_view[:, 1], initial=-np.inf) - np.nanmin(in_view[:, 1], initial=np.inf)
    if not np.isfinite([hips, shoulders]).all() or not height > 0:
        return None

    rows, columns = frame.image.shape[:2]
    outline = view.corner + joints[OUTLINE] * view.pixel
    outside = (outline < -EDGE_SLACK) | (outline > np.array([columns / rows, 1]) + EDGE_SLACK)
    return Sighting(
        frame.number,
        frame.time,
        pixels=view.corner + in_view * np.float32(view.pixel),
        confidence=np.asarray(pose.confidence, np.float32),
        world=pose.world,
        silhouette=None if pose.mask is None else _silhouette(pose.mask, view, rows),
        look=look_of(view.image, joints),
        place=view.corner + hips * view.pixel,
        trunk=(shoulders - hips) * view.pixel,
        height=float(height * view.pixel),
        in_frame=not outside.any(),
    )


def to_recording(
    times: Sequence[float],
    frames: Sequence[Sighting | None],
    layout: tuple[str, ...],
    like: Sighting,
) -> Recording:
    """A frame without a sighting is missing. `like` shows what the pose estimator gives."""
    pixels = np.full((len(frames), len(layout), 2), np.nan, np.float32)
    world = np.full((len(frames), len(layout), 3), np.nan, np.float32)
    hidden = np.zeros((len(frames), len(layout)), bool)
    for at, seen in enumerate(frames):
        if seen:
            pixels[at], hidden[at] = seen.pixels, seen.confidence < MIN_CONFIDENCE
        if seen and seen.world is not None:
            world[at] = seen.world
    points = pixels * np.array([1, -1], np.float32) if like.world is None else world
    silhouettes = places = None
    if like.silhouette:
        silhouettes, places = stacked([(seen and seen.silhouette) or NOBODY for seen in frames])
    time = np.array(times, float)
    return Recording(time, points, layout, hidden, pixels, silhouettes, places=places)


def _silhouette(mask: Float[np.ndarray, "row column"], view: View, rows: int) -> Silhouette:
    """Its place is in the pixels of the frame, which has so many `rows`."""
    packed, (column, top, height) = normalise((mask * 255).astype(np.uint8))
    (left_edge, top_edge), zoom = view.corner * rows, view.pixel * rows
    return Silhouette(packed, (left_edge + column * zoom, top_edge + top * zoom, height * zoom))


def _check(pose: Pose, view: View, joints: int) -> None:
    shapes = {
        "pixels": (joints, 2),
        "confidence": (joints,),
        "world": (joints, 3),
        "mask": view.image.shape[:2],
    }
    for name, expected in shapes.items():
        value = getattr(pose, name)
        if value is not None and np.shape(value) != expected:
            raise InputError(
                f"the pose estimator gave {name} of the shape {np.shape(value)}, and not "
                f"{expected}; check it against its `joints` and the image's size"
            )
