"""A video with the walkers' poses drawn on it, each under a track's number or a name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from jaxtyping import Float
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from gsi_lightning.files import atomic
from gsi_lightning.reporting.animations import draw_skeleton
from gsi_lightning.reporting.pictures import PICTURE_MARK
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.video.decoding import Frame

MIN_HEIGHT = 360  # pixels; a smaller video is enlarged
HELD_FOR = 0.09  # seconds for which a pose stays, since not every frame gets a look
TICK = Fraction(1, 1000)
NamedPose = tuple[str, Float[np.ndarray, "17 2"]]
"""A text, and joints in units of the frame's height."""


def save_overlay(
    path: Path, frames: Iterable[Frame], walks: Sequence[tuple[str, Recording]]
) -> None:
    """Write the frames at their own times, with each walk's pose under its text."""
    with atomic(path) as scratch, av.open(str(scratch), "w", format="mp4") as output:
        output.metadata["comment"] = PICTURE_MARK
        stream = output.add_stream("libx264", options={"preset": "veryfast"})
        codec, last_tick = stream.codec_context, -1
        codec.time_base = TICK
        for frame, poses in _with_poses(frames, walks):
            image = Image.fromarray(frame.image)
            if last_tick < 0:
                zoom = max(1, MIN_HEIGHT / image.height)
                codec.width, codec.height = (round(side * zoom / 2) * 2 for side in image.size)
                font = ImageFont.truetype(findfont("DejaVu Sans"), codec.height // 22)
            image = image.resize((codec.width, codec.height))
            for text, joints in poses:
                draw_skeleton(image, joints * image.height)
                _write_above(image, text, joints * image.height, font)
            drawn = av.VideoFrame.from_image(image)
            drawn.pts = last_tick = max(last_tick + 1, round(frame.time / TICK))
            output.mux(stream.encode(drawn))
        output.mux(stream.encode())


def _with_poses(
    frames: Iterable[Frame], walks: Sequence[tuple[str, Recording]]
) -> Iterator[tuple[Frame, list[NamedPose]]]:
    by_time: dict[float, list[NamedPose]] = defaultdict(list)
    for text, walk in walks:
        assert walk.pixels is not None
        joints, _ = body.to_gsi17(walk.pixels, np.zeros(walk.pixels.shape[:2], bool), walk.layout)
        for time, pose in zip(walk.time.tolist(), joints, strict=True):
            if not np.isnan(pose).all():
                by_time[time].append((text, pose))
    latest = -np.inf
    for frame in frames:
        if frame.time in by_time:
            latest = frame.time
        yield frame, by_time[latest] if frame.time - latest < HELD_FOR else []


def _write_above(
    image: Image.Image, text: str, joints: Float[np.ndarray, "17 2"], font: ImageFont.FreeTypeFont
) -> None:
    """It stays inside the image when the walker is at an edge."""
    half = font.getlength(text) / 2
    column = min(max(np.nanmedian(joints[:, 0]), half), image.width - half)
    row = max(np.nanmin(joints[:, 1]) - font.size, font.size)
    style = {"anchor": "ms", "stroke_width": 2, "stroke_fill": "black"}
    ImageDraw.Draw(image).text((column, row), text, "white", font, **style)  # type: ignore[arg-type]
