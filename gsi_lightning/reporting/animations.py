"""Moving pictures of walks: the pose over the video, and the aligned skeleton."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw

from gsi_lightning.files import atomic
from gsi_lightning.rendering.representation import Cycles
from gsi_lightning.reporting.pictures import PICTURE_MARK
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.projection import project
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.video.decoding import Video

MIN_HEIGHT = 360  # pixels; a smaller video is enlarged
STAGE = (360, 240)
MAX_CYCLES = 8


def save_overlay(path: Path, video: Video, walks: Sequence[Recording]) -> None:
    """The frames in which the walker was followed, with the pose drawn on them."""
    poses: dict[float, np.ndarray] = {}
    for walk in walks:
        assert walk.pixels is not None
        joints, _ = body.to_gsi17(walk.pixels, np.zeros(walk.pixels.shape[:2], bool), walk.layout)
        poses |= dict(zip(walk.time.tolist(), joints, strict=True))
    interval = np.median(np.diff(sorted(poses))) if len(poses) > 1 else 1
    with atomic(path) as scratch, av.open(str(scratch), "w", format="mp4") as output:
        output.metadata["comment"] = PICTURE_MARK
        rate = Fraction(1 / interval).limit_denominator(100)
        stream = output.add_stream("libx264", rate, options={"preset": "veryfast"})
        for at, frame in enumerate(frame for frame in video if frame.time in poses):
            image = Image.fromarray(frame.image)
            if not at:
                zoom = max(1, MIN_HEIGHT / image.height)
                stream.codec_context.width, stream.codec_context.height = (round(side * zoom / 2) * 2 for side in image.size)
            image = image.resize((stream.codec_context.width, stream.codec_context.height))
            _draw(image, poses[frame.time] * image.height)
            output.mux(stream.encode(av.VideoFrame.from_image(image)))
        output.mux(stream.encode())


def save_aligned(path: Path, cycles: Cycles) -> None:
    """The first cycles at their own speed, from the side and from the front."""
    joints, (height, width) = cycles["joints"][:MAX_CYCLES], STAGE
    side, front = (project(joints, *STAGE, "metric", plane) for plane in ("lateral", "frontal"))
    images = []
    for first, second in zip(side.flatten(0, 1).numpy(), front.flatten(0, 1).numpy(), strict=True):
        images.append(Image.new("RGB", (2 * width, height), "#10151c"))
        _draw(images[-1], first)
        _draw(images[-1], second + np.array([width, 0]))
    each = 1000 * float(cycles["seconds"].mean()) / joints.shape[1]
    with atomic(path) as scratch:
        images[0].save(
            scratch,
            "GIF",
            save_all=True,
            append_images=images[1:],
            duration=each,
            loop=0,
            comment=PICTURE_MARK,
        )


def _draw(image: Image.Image, joints: Float[np.ndarray, "17 2"]) -> None:
    pen = ImageDraw.Draw(image)
    for joint, parent in body.BONES[::-1]:
        colour = "#ff9f1c" if joint in body.LEFT else "#2ec4ff" if joint in body.RIGHT else "white"
        ends = joints[[joint, parent]]
        if np.isfinite(ends).all():
            pen.line(ends.ravel().tolist(), colour, max(2, image.height // 150))
