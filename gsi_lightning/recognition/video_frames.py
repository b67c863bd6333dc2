"""Finding a walk's frame in its video again. A gallery holds neither frames nor their times."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Float

from gsi_lightning.errors import InputError
from gsi_lightning.recognition.walk import Walk
from gsi_lightning.recognition.walks import WalkReader
from gsi_lightning.reporting.pictures import Rgb
from gsi_lightning.sources.video.reader import VIDEO_SUFFIXES

log = logging.getLogger(__name__)

# Half the height and width that are shown, in units of the joints' height.
HALF_HEIGHT, HALF_WIDTH = 0.68, 0.45
Span = Float[np.ndarray, " 2"]
"""A cycle's start and end in seconds from its walk's start. Zeros stand for the whole walk."""


class VideoFrames:
    """Cuts walkers out of their videos.

    Only its poses tell when and where a walk took place, so a video is read again, once, unless
    the walk is among those that are `known`.
    """

    def __init__(self, reader: WalkReader, known: Iterable[Walk] = ()) -> None:
        self.reader = reader
        self.walks = {walk.recording.content(): walk for walk in known}
        self.read_paths: set[Path] = set()

    def frame(self, name: str, content: str, span: Span) -> tuple[Rgb, float] | None:
        """The walker in the middle of a cycle, and that frame's time in the video.

        There is none unless the walk's file still gives the same `content`. Another video under
        the same name could show someone else.
        """
        path = Path(re.sub(r"#\d+$", "", name))
        if path.suffix.lower() not in VIDEO_SUFFIXES or not path.is_file():
            return None
        try:
            if content not in self.walks:
                self._read(path)
            if content not in self.walks:
                raise InputError("it has changed, or was read with other settings")
            return self._cut_out(path, self.walks[content], span)
        except (InputError, OSError) as error:
            log.info("The explanation shows no frame of %s: %s", path, error)
            return None

    def _read(self, path: Path) -> None:
        if path in self.read_paths:
            return
        self.read_paths.add(path)
        log.info("Reading %s again, to show a frame of it", path)
        # The probes' choice of a track does not hold for an enrolled video.
        reader = WalkReader(self.reader.reading, self.reader.request)
        # This reads in a worker, which keeps the pose estimator's own logging off the terminal.
        (walks,) = reader.read_many([path], workers=1)
        if isinstance(walks, InputError):
            raise walks
        self.walks |= {walk.recording.content(): walk for walk in walks}

    def _cut_out(self, path: Path, walk: Walk, span: Span) -> tuple[Rgb, float] | None:
        # PyAV takes long to import, and most walks are not videos.
        from gsi_lightning.sources.video.decoding import Video

        time, pixels = walk.recording.time, walk.recording.pixels
        if pixels is None:
            return None
        seen = np.flatnonzero(~np.isnan(pixels).all(axis=(1, 2)))
        middle = time[0] + span.mean() if span.any() else np.median(time)
        nearest = seen[np.abs(time[seen] - middle).argmin()]
        for frame in Video(path, self.reader.reading.conventions):
            if frame.time >= time[nearest]:
                return _around(frame.full_image, pixels[nearest]), frame.time
        return None


def _around(image: Rgb, joints: Float[np.ndarray, "joint 2"]) -> Rgb:
    """The part of an image with the walker. The joints are in units of its height."""
    low, high = np.nanmin(joints, axis=0) * len(image), np.nanmax(joints, axis=0) * len(image)
    centre = (low + high) / 2
    reach = np.array([HALF_WIDTH, HALF_HEIGHT]) * (high - low)[1]
    left, top = (centre - reach).astype(int).clip(min=0)
    right, bottom = (centre + reach).astype(int) + 1
    return image[top:bottom, left:right]
