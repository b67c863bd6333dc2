"""Finding a walk's frame in its video again. A gallery holds no frames."""

import logging
import re
from pathlib import Path

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.hashing import digest
from gsi_lightning.recognition.contents import file_digest
from gsi_lightning.recognition.gallery_file import Entry
from gsi_lightning.recognition.model import WalkEmbedding
from gsi_lightning.recognition.spot import Span, Spot, spot_of
from gsi_lightning.recognition.walk import Walk
from gsi_lightning.recognition.walks import WalkReader
from gsi_lightning.reporting.pictures import Rgb
from gsi_lightning.sources.video.reader import VIDEO_SUFFIXES

log = logging.getLogger(__name__)

# Half the height and width that are shown, in units of the joints' height.
HALF_HEIGHT, HALF_WIDTH = 0.68, 0.45


class VideoFrames:
    """Cuts walkers out of their videos.

    A gallery notes the `Spot` of each walk. Where it has none, only the poses tell when and where
    the walk took place, so its video is read again, once.
    """

    def __init__(self, reader: WalkReader) -> None:
        self.reader = reader
        self.walks: dict[str, Walk] = {}
        self.read_paths: set[Path] = set()

    def frame(
        self, name: str, content: str, span: Span, noted: Entry | WalkEmbedding | None = None
    ) -> tuple[Rgb, float] | None:
        """The walker in the middle of a cycle, and that frame's time in the video.

        There is none unless the walk's file still gives the same `content`. Another video under
        the same name could show someone else.
        """
        path = Path(re.sub(r"#\d+$", "", name))
        if path.suffix.lower() not in VIDEO_SUFFIXES or not path.is_file():
            return None
        try:
            spot = self._noted_spot(path, noted) or self._spot_by_reading(path, content, span)
            return self._cut_out(path, spot) if spot else None
        except (InputError, OSError) as error:
            log.info("The explanation shows no frame of %s: %s", path, error)
            return None

    def _noted_spot(self, path: Path, noted: Entry | WalkEmbedding | None) -> Spot | None:
        """It holds only for the same file under the same settings."""
        if not noted or not noted.spot:
            return None
        source = digest(file_digest(path), noted.spot.person)
        reading = digest(self.reader.reader_for(path).key())
        return noted.spot if (source, reading) == (noted.source, noted.reading) else None

    def _spot_by_reading(self, path: Path, content: str, span: Span) -> Spot | None:
        if content not in self.walks:
            self._read(path)
        if content not in self.walks:
            raise InputError("it has changed, or was read with other settings")
        return spot_of(self.walks[content].recording, span)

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

    def _cut_out(self, path: Path, spot: Spot) -> tuple[Rgb, float] | None:
        # PyAV takes long to import, and most walks are not videos.
        from gsi_lightning.sources.video.decoding import Video

        for frame in Video(path, self.reader.reading.conventions):
            if frame.time >= spot.time:
                return _around(frame.full_image, spot), frame.time
        return None


def _around(image: Rgb, spot: Spot) -> Rgb:
    """The part of an image with the walker."""
    low, high = np.array([[spot.left, spot.top], [spot.right, spot.bottom]]) * len(image)
    centre = (low + high) / 2
    reach = np.array([HALF_WIDTH, HALF_HEIGHT]) * (high - low)[1]
    left, top = (centre - reach).astype(int).clip(min=0)
    right, bottom = (centre + reach).astype(int) + 1
    return image[top:bottom, left:right]
