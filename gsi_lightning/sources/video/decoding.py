"""Upright RGB frames with their timestamps. OpenCV's reader crashes on some files; PyAV is used."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.recording import MAX_FRAMES, MAX_PIXELS, check_limit

MAX_SIDE = 960  # pixels; the pose model sees a 256-pixel crop
# A playlist under a video's name would make FFmpeg open other files or addresses.
CONTAINERS = "avi,mov,matroska,mpeg,mpegts,asf,flv"
MAX_SHORTFALL = 0.5  # seconds by which a sound file may end before its header says
Container = av.container.InputContainer


@dataclass
class Frame:
    number: int
    """From 1."""
    time: float
    decoded: av.VideoFrame
    pixel_aspect: float
    turns: int = 0
    """Quarter turns to the left, beyond those that the file asks for."""

    @property
    def is_shrunk(self) -> bool:
        """Whether `image` has fewer pixels than the video."""
        return max(self._size()) > MAX_SIDE

    @cached_property
    def image(self) -> UInt8[np.ndarray, "row column 3"]:
        """Converted on first use, since many frames are never looked at."""
        return self._converted(MAX_SIDE / max(self._size()) if self.is_shrunk else 1)

    @cached_property
    def full_image(self) -> UInt8[np.ndarray, "row column 3"]:
        return self._converted(1) if self.is_shrunk else self.image

    def _size(self) -> tuple[float, float]:
        """Width and height in square pixels, before any rotation."""
        return self.decoded.width * self.pixel_aspect, self.decoded.height

    def _converted(self, scale: float) -> UInt8[np.ndarray, "row column 3"]:
        width, height = (max(1, round(side * scale)) for side in self._size())
        image = self.decoded.to_ndarray(width=width, height=height, format="rgb24", threads=1)
        return np.ascontiguousarray(np.rot90(image, round(self.decoded.rotation / 90) + self.turns))


class Video:
    """A file's frames in order. Once they have been read, `problem` says what was lost."""

    def __init__(self, path: Path, timing: Timing) -> None:
        self.path, self.timing = path, timing
        self.problem = ""

    def __iter__(self) -> Iterator[Frame]:
        with _opened(self.path) as container:
            stream = container.streams.video[0]
            check_limit(
                stream.codec_context.width * stream.codec_context.height,
                MAX_PIXELS,
                "pixels a frame",
            )
            check_limit(stream.frames, MAX_FRAMES, "frames")
            own_rate = float(stream.guessed_rate or 25)
            speed = (self.timing.fps or own_rate) / own_rate * (self.timing.speed or 1)
            aspect = float(stream.sample_aspect_ratio or 1)

            number, time = 0, -1 / own_rate
            for number, (decoded, stamp) in enumerate(self._decode(container), 1):
                check_limit(number, MAX_FRAMES, "frames")
                time = stamp if stamp is not None and stamp > time else time + 1 / own_rate
                yield Frame(number, time / speed, decoded, aspect)
            if not number:
                raise InputError("it holds no frames; it is probably cut off: copy it again")

    def _decode(self, container: Container) -> Iterator[tuple[av.VideoFrame, float | None]]:
        """Each frame that can be decoded, with its time. A damaged packet costs only itself."""
        stream = container.streams.video[0]
        # AVI stores no presentation times, and those guessed for it come out of order. But its
        # packets are numbered, with gaps where frames were dropped, and frames take those in turn.
        is_avi = container.format.name == "avi"
        tick = float(stream.time_base or 0)
        slots: deque[float] = deque()
        damaged, end = 0, 0.0
        for packet in _packets(container):
            if packet is not None and packet.dts is not None:
                slots.append(packet.dts * tick)
                end = max(end, slots[-1])
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                damaged += 1
                if slots:
                    slots.pop()
                continue
            for frame in frames:
                damaged += frame.is_corrupt
                slot = slots.popleft() if slots else None
                shown_at = None if frame.pts is None else frame.pts * tick
                yield frame, slot if is_avi else shown_at

        length = _declared_end(container)
        if end < length - MAX_SHORTFALL:
            self.problem = f"it is cut off after {end:.1f} of its {length:.1f} s; copy it again"
        elif damaged:
            self.problem = f"{damaged} of its frames are damaged; copy it again if you can"


@contextmanager
def _opened(path: Path) -> Iterator[Container]:
    try:
        with av.open(
            str(path.absolute()), "r", container_options={"format_whitelist": CONTAINERS}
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


def _packets(container: Container) -> Iterator[av.Packet | None]:
    """The video's packets as far as they can be read, and then None, which flushes the decoder."""
    with suppress(av.InvalidDataError, av.EOFError):
        yield from (packet for packet in container.demux(video=0) if packet.size)
    yield None


def _declared_end(container: Container) -> float:
    """Where the file's header says that the video ends, in seconds, or 0 if it does not say."""
    stream = container.streams.video[0]
    assert stream.time_base is not None
    if container.format.name == "avi":  # FFmpeg shortens the duration of a file that is cut off.
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    # Matroska has it as a tag. The container's own duration may be that of a longer sound track.
    tag = re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", ""))
    if tag:
        return 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
