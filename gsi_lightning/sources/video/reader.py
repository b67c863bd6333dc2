"""A video's walks: skeletons and silhouettes from one pass of the pose model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.silhouette.frames import NOBODY, stacked
from gsi_lightning.skeleton.topology import LAYOUTS
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.recording import MAX_FRAMES, Reader, Recording

if TYPE_CHECKING:
    from gsi_lightning.sources.video.landmarker import Sighting

VIDEO_SUFFIXES = {".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"}
DEFAULT_POSE_MODEL = "full"
WHOLE_CLIP = ((1, MAX_FRAMES),)
REVISION = 3  # Raise it whenever a clip would be read differently, so that caches are remade.
MAX_RATE = 20  # frames a second that get a look; gait has little above 6 Hz
MIN_VISIBILITY = 0.5


class VideoReader(Reader):
    pose_model: str = DEFAULT_POSE_MODEL
    """`full`, or the path of a PoseLandmarker bundle."""
    cache_dir: Path
    timing: Timing = Timing()
    passes: tuple[tuple[int, int], ...] | None = None
    """First and last frame of each walk, from 1. By default they are found in the video."""

    slow = True

    @property
    def bundle(self) -> Path:
        if self.pose_model == DEFAULT_POSE_MODEL:
            return self.cache_dir / "models" / "pose_landmarker_full.task"
        return Path(self.pose_model).expanduser()

    def key(self) -> str:
        pace = self.timing.fps, self.timing.speed
        return f"video {REVISION} {_pose_model_key(self.pose_model)} {pace} {self.passes}"

    def fetch(self) -> None:
        from gsi_lightning.sources.video.pose_model import fetch_bundle, is_sound

        _mediapipe_version()
        if self.pose_model == DEFAULT_POSE_MODEL:
            fetch_bundle(self.bundle)
        elif not is_sound(self.bundle):
            raise InputError(f"pose_model={self.pose_model} is not a PoseLandmarker .task bundle")

    def read(self, path: Path) -> list[Recording]:
        from gsi_lightning.sources.video.decoding import Video
        from gsi_lightning.sources.video.scanning import Scanner
        from gsi_lightning.sources.video.tracking import find_passes, follow_walker, link

        times: dict[int, float] = {}
        latest = -(2**62)
        video = Video(path, self.timing)
        with Scanner(self.bundle) as scanner:
            for frame in video:
                wanted = any(a <= frame.number <= b for a, b in self.passes or WHOLE_CLIP)
                tick = int(frame.time * MAX_RATE + 1e-3)
                if wanted and tick > latest:
                    times[frame.number], latest = frame.time, tick
                    scanner.feed(frame)
        tracks = follow_walker(link(scanner.sightings))
        if not tracks:
            raise InputError(
                video.problem or "nobody was found in it; the whole body must be in view"
            )
        walker = {seen.number: seen for track in tracks for seen in track if seen.in_frame}
        passes = self.passes or find_passes(tracks)
        facts: dict[str, Any] = {"problem": video.problem, "time_basis": self.timing.basis("clock")}
        recordings = []
        for index, (first, last) in enumerate(passes, 1):
            numbers = [number for number in times if first <= number <= last]
            frames = [(times[number], walker.get(number)) for number in numbers]
            part = str(index) if len(passes) > 1 else ""
            recordings.append(replace(to_recording(frames, part), **facts))
        return recordings


def to_recording(frames: Sequence[tuple[float, "Sighting | None"]], part: str = "") -> Recording:
    """Collect (time, sighting) pairs; a frame without a sighting is missing."""
    points = np.full((len(frames), 33, 3), np.nan, np.float32)
    pixels = np.full((len(frames), 33, 2), np.nan, np.float32)
    hidden = np.zeros((len(frames), 33), bool)
    silhouettes, places = stacked([seen.silhouette if seen else NOBODY for _, seen in frames])
    for at, (_, seen) in enumerate(frames):
        if seen:
            points[at] = seen.world * (-1, -1, 1)  # MediaPipe's y points down
            pixels[at] = seen.pixels
            hidden[at] = seen.visibility < MIN_VISIBILITY
    time = np.array([time for time, _ in frames], float)
    layout = LAYOUTS["mediapipe33"]
    return Recording(time, points, layout, hidden, pixels, silhouettes, places=places, part=part)


@cache
def _pose_model_key(pose_model: str) -> str:
    if pose_model != DEFAULT_POSE_MODEL:
        bundle = Path(pose_model).expanduser()
        if not bundle.is_file():
            raise InputError(f"pose_model={pose_model} does not exist; give a .task file or `full`")
        pose_model = hashlib.sha256(bundle.read_bytes()).hexdigest()
    return f"mediapipe {_mediapipe_version()} {pose_model}"


def _mediapipe_version() -> str:
    try:
        return version("mediapipe")
    except PackageNotFoundError as error:
        raise InputError(
            "videos need MediaPipe, which is not installed, and has no build for Linux on ARM or "
            "for Intel Macs; read them on another machine, or give skeleton files"
        ) from error
