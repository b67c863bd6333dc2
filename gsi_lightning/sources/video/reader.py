"""A video's walks: skeletons and silhouettes from one pass of the pose estimator."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.recording import MAX_FRAMES, Reader, Recording
from gsi_lightning.sources.video.estimator import PoseEstimator

if TYPE_CHECKING:
    from gsi_lightning.sources.video.decoding import Frame, Video

VIDEO_SUFFIXES = {".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"}
WHOLE_CLIP = ((1, MAX_FRAMES),)
REVISION = 4  # Raise it whenever a clip would be read differently, so that caches are remade.
MAX_RATE = 20  # frames a second that get a look; gait has little above 6 Hz
NOBODY = "nobody was found in it; the whole body must be in view, and 120 pixels tall or more"


class VideoReader(Reader):
    estimator: PoseEstimator
    timing: Timing = Timing()
    passes: tuple[tuple[int, int], ...] | None = None
    """First and last frame of each of one person's walks, from 1. By default they are found."""

    slow = True

    def key(self) -> str:
        pace = self.timing.fps, self.timing.speed
        return f"video {REVISION} {self.estimator.key()} {pace} {self.passes}"

    def fetch(self) -> None:
        self.estimator.layout()
        self.estimator.fetch()

    def read(self, path: Path) -> list[Recording]:
        # OpenCV and PyAV take long to import, and most commands need neither.
        from gsi_lightning.sources.video import walks
        from gsi_lightning.sources.video.decoding import Video
        from gsi_lightning.sources.video.orientation import check_upright
        from gsi_lightning.sources.video.scanning import Scanner

        video = Video(path, self.timing)
        with Scanner(self.estimator) as scanner:
            for frame in self._frames_to_look_at(video):
                scanner.feed(frame)
            check_upright(scanner)
        if not scanner.sightings:
            raise InputError(video.problem or NOBODY)
        found = walks.listed(scanner, self.passes) if self.passes else walks.of_everybody(scanner)
        facts: dict[str, Any] = {"problem": video.problem, "time_basis": self.timing.basis("clock")}
        return [replace(walk, part=part, **facts) for walk, part in _numbered(found)]

    def _frames_to_look_at(self, video: Video) -> Iterator[Frame]:
        latest = -(2**62)
        for frame in video:
            wanted = any(a <= frame.number <= b for a, b in self.passes or WHOLE_CLIP)
            tick = int(frame.time * MAX_RATE + 1e-3)
            if wanted and tick > latest:
                latest = tick
                yield frame


def _numbered(walks: Sequence[Recording]) -> list[tuple[Recording, str]]:
    """A clip's only walk needs no number."""
    return [(walk, str(at) if len(walks) > 1 else "") for at, walk in enumerate(walks, 1)]
