"""Upright RGB frames with their timestamps. OpenCV's reader crashes on some files; PyAV is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8

from gsi_lightning.errors import InputError
from gsi_lightning.sources.recording import MAX_FRAMES, MAX_PIXELS, check_limit

MAX_SIDE = 960  # pixels; the pose model sees a 256-pixel crop
# A playlist under a video's name would make FFmpeg open other files or addresses.
CONTAINERS = "avi,mov,matroska,mpeg,mpegts,asf,flv"


@dataclass
class Frame:
    number: int
    """From 1."""
    time: float
    decoded: av.VideoFrame
    pixel_aspect: Fraction

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of `image`, before any rotation."""
        width, height = float(self.decoded.width * self.pixel_aspect), self.decoded.height
        shrink = min(1, MAX_SIDE / max(width, height))
        return max(1, round(width * shrink)), max(1, round(height * shrink))

    @cached_property
    def image(self) -> UInt8[np.ndarray, "row column 3"]:
        """Converted on first use, since many frames are never looked at."""
        width, height = self.size
        image = self.decoded.to_ndarray(width=width, height=height, format="rgb24", threads=1)
        return np.rot90(image, round(self.decoded.rotation / 90))


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        with av.open(
            str(path.absolute()),
            container_options={"format_whitelist": CONTAINERS},
            metadata_errors="ignore",
        ) as container:
            if not container.streams.video:
                raise InputError("it has no video stream")
            yield container
    except av.FFmpegError as error:
        if isinstance(error, PermissionError | FileNotFoundError):
            raise
        raise InputError(
            f"it cannot be decoded ({error.strerror}); it is cut off or not a video: copy it again"
        ) from error


def decode(path: Path) -> Iterator[Frame]:
    """Every frame in order. A file that breaks off gives the frames before the break."""
    with _opened(path) as container:
        stream = container.streams.video[0]
        check_limit(stream.width * stream.height, MAX_PIXELS, "pixels a frame")
        check_limit(stream.frames, MAX_FRAMES, "frames")
        interval = 1 / float(stream.guessed_rate or 25)
        aspect = stream.sample_aspect_ratio or Fraction(1)
        number, time = 0, -interval
        try:
            for number, decoded in enumerate(container.decode(stream), 1):
                check_limit(number, MAX_FRAMES, "frames")
                # AVI stores no presentation times, and those guessed for it come out of order.
                stamped = decoded.pts is not None and container.format.name != "avi"
                time = decoded.time if stamped and decoded.time > time else time + interval
                yield Frame(number, time, decoded, aspect)
        except av.InvalidDataError:
            if not number:
                raise
        if not number:
            raise InputError("it holds no frames; it is probably cut off: copy it again")
