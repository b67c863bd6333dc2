"""A video's walks: skeletons and silhouettes from one pass of the pose model."""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.skeleton.topology import LAYOUTS
from gsi_lightning.sources.recording import MAX_FRAMES, Reader, Recording

if TYPE_CHECKING:
    from gsi_lightning.sources.video.landmarker import Sighting

VIDEO_SUFFIXES = {".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"}
WHOLE_CLIP = ((1, MAX_FRAMES),)
REVISION = 1  # Raise it whenever a clip would be read differently, so that caches are remade.
MAX_RATE = 20  # frames a second that get a look; gait has little above 6 Hz
MIN_VISIBILITY = 0.5


class VideoReader(Reader):
    pose_model: str = "full"
    """`full`, or the path of a PoseLandmarker bundle."""
    cache_dir: Path
    passes: tuple[tuple[int, int], ...] | None = None
    """First and last frame of each walk, from 1. By default they are found in the video."""

    slow = True

    @property
    def bundle(self) -> Path:
        if self.pose_model == "full":
            return self.cache_dir / "models" / "pose_landmarker_full.task"
        return Path(self.pose_model).expanduser()

    def key(self) -> str:
        return f"video {REVISION} {_extractor(self.pose_model)} {self.passes}"

    def fetch(self) -> None:
        from gsi_lightning.sources.video.pose_model import fetch_bundle, is_sound

        if self.pose_model == "full":
            fetch_bundle(self.bundle)
        elif not is_sound(self.bundle):
            raise InputError(f"pose_model={self.pose_model} is not a PoseLandmarker .task bundle")

    def read(self, path: Path) -> list[Recording]:
        from gsi_lightning.sources.video.decoding import decode
        from gsi_lightning.sources.video.scanning import Scanner
        from gsi_lightning.sources.video.tracking import find_passes, follow_walker, link

        times: dict[int, float] = {}
        latest = -(2**62)
        with Scanner(self.bundle) as scanner:
            for frame in decode(path):
                wanted = any(a <= frame.number <= b for a, b in self.passes or WHOLE_CLIP)
                if wanted and (tick := int(frame.time * MAX_RATE + 1e-3)) > latest:
                    times[frame.number], latest = frame.time, tick
                    scanner.feed(frame)
        tracks = follow_walker(link(scanner.sightings))
        if not tracks:
            raise InputError("nobody was found in it; the whole body must be in view")
        walker = {seen.number: seen for track in tracks for seen in track if seen.in_frame}
        passes = self.passes or find_passes(tracks)
        return [
            to_recording(
                [(time, walker.get(number)) for number, time in times.items() if a <= number <= b],
                part=str(index) if len(passes) > 1 else "",
            )
            for index, (a, b) in enumerate(passes, 1)
        ]


def to_recording(frames: Sequence[tuple[float, "Sighting | None"]], part: str = "") -> Recording:
    """Collect (time, sighting) pairs; a frame without a sighting is missing."""
    points = np.full((len(frames), 33, 3), np.nan, np.float32)
    pixels = np.full((len(frames), 33, 2), np.nan, np.float32)
    hidden = np.zeros((len(frames), 33), bool)
    silhouettes = np.zeros((len(frames), 120, 10), np.uint8)
    for at, (_, seen) in enumerate(frames):
        if seen:
            points[at] = seen.world * (-1, -1, 1)  # MediaPipe's y points down
            pixels[at], silhouettes[at] = seen.pixels, seen.silhouette
            hidden[at] = seen.visibility < MIN_VISIBILITY
    time = np.array([time for time, _ in frames], float)
    return Recording(time, points, LAYOUTS["mediapipe33"], hidden, pixels, silhouettes, part=part)


@cache
def _extractor(pose_model: str) -> str:
    if pose_model != "full":
        bundle = Path(pose_model).expanduser()
        if not bundle.is_file():
            raise InputError(f"pose_model={pose_model} does not exist; give a .task file or `full`")
        pose_model = hashlib.sha256(bundle.read_bytes()).hexdigest()
    return f"mediapipe {version('mediapipe')} {pose_model}"
