"""Reading walks from files or arrays. None is put into the cache, so nothing is left on disk."""

import hashlib
import logging
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gsi_lightning.data.preparing import MIN_FILES_FOR_POOL
from gsi_lightning.data.workers import CRASHED, isolated_map
from gsi_lightning.errors import InputError, naming
from gsi_lightning.files import default_cache_dir
from gsi_lightning.hashing import digest
from gsi_lightning.progress import progress
from gsi_lightning.recognition.contents import (
    FileContents,
    cached_contents,
    contents_or_error,
    read_contents,
)
from gsi_lightning.recognition.walk import Walk, file_name, longest
from gsi_lightning.registry import user_classes
from gsi_lightning.sources import tracks
from gsi_lightning.sources.formats.arrays import ArrayReader
from gsi_lightning.sources.reading import Reading
from gsi_lightning.sources.recording import Reader
from gsi_lightning.sources.source import Request
from gsi_lightning.sources.video.choosing import PoseModel, chosen
from gsi_lightning.sources.video.landmarker import DEFAULT_POSE_MODEL
from gsi_lightning.sources.video.reader import VIDEO_SUFFIXES

log = logging.getLogger(__name__)

WalkSource = str | os.PathLike | ArrayLike


@dataclass(frozen=True)
class WalkReader:
    reading: Reading
    request: Request
    track: str | None = None
    """Whom to read, of the people in each file."""

    @classmethod
    def of(
        cls,
        reading: Reading,
        usual_pose_model: PoseModel = DEFAULT_POSE_MODEL,
        /,
        pose_model: str | None = None,
        pose_estimator: Any = None,
        track: str | int | None = None,
        cache_dir: str | os.PathLike | None = None,
        **conventions: Any,
    ) -> WalkReader:
        cache = Path(cache_dir or default_cache_dir()).expanduser()
        request = Request(frozenset(), cache, chosen(pose_estimator, pose_model, usual_pose_model))
        own_track = None if track is None else str(track)
        return cls(reading.for_new_files(conventions), request, own_track)

    def read(self, source: WalkSource) -> list[Walk]:
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            return self._walks(str(path), read_contents(self.reading, self.request, path))
        array, reader = np.asarray(source), ArrayReader(conventions=self.reading.conventions)
        with naming("the array"):
            recordings = reader.walks_in({"": array})
        content = hashlib.sha256(array.tobytes()).hexdigest()
        return self._walks("the array", FileContents(recordings, content, digest(reader.key())))

    def read_many(self, paths: Sequence[Path], workers: int) -> Iterator[list[Walk] | InputError]:
        """Each file's walks, or what is wrong with it."""
        videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES and path.exists()]
        cached = {
            path: cached_contents(self.reader_for(path), self.request, path) for path in videos
        }
        unread = [path for path in paths if not cached.get(path)]
        new_videos = [path for path in videos if not cached[path]]
        if new_videos:
            self.reader_for(new_videos[0]).fetch()
        # A video may crash its decoder, so even a single one gets a process of its own.
        use_workers = bool(new_videos) or (workers > 1 and len(unread) > MIN_FILES_FOR_POOL)

        with closing(self._contents(unread, workers if use_workers else 0)) as fresh:
            for path in progress(paths, "Reading", len(paths), "file"):
                yield self._walks_or_error(path, cached.get(path) or next(fresh))

    def reader_for(self, path: Path) -> Reader:
        return self.reading.reader_for(path, self.request)

    def _contents(
        self, paths: Sequence[Path], workers: int
    ) -> Generator[FileContents | InputError | None]:
        """None for a file that crashed its worker. Without workers, this process reads them."""
        if not workers:
            yield from map(partial(contents_or_error, self.reading, self.request, ()), paths)
            return
        classes = list(user_classes({"poses": self.request.pose_model, **self.reading.readers}))
        task = partial(contents_or_error, self.reading, self.request, classes)
        yield from isolated_map(task, paths, min(workers, len(paths)))

    def _walks_or_error(
        self, path: Path, contents: FileContents | InputError | None
    ) -> list[Walk] | InputError:
        if not isinstance(contents, FileContents):
            return contents or InputError(f"{path}: {CRASHED}")
        try:
            return self._walks(str(path), contents)
        except InputError as error:
            return error

    def _walks(self, name: str, contents: FileContents) -> list[Walk]:
        recordings = contents.recordings
        if self.track:
            with naming(name):
                recordings = tracks.with_track(recordings, self.track)
        walks = []
        for recording in recordings:
            own_name = f"{name}#{recording.part}" if recording.part else name
            source = digest(contents.content, recording.person)
            walks.append(Walk(own_name, recording, source, contents.reading))
        return _announcing_damage(walks)


def read_walks(source: WalkSource, **settings: Any) -> list[Walk]:
    """Read every pass in a file, a folder of silhouettes or an array.

    Args:
        source: The path of a video, a skeleton file or a folder of silhouettes, or an array of
            (frame, joint, 2 to 4).
        **settings: How to read the file, in the keys of `data=folder`: `joints`, `unit`, `up`,
            `away`, `fps`, `speed`, `dimensions` and `image_size`. Also `track`, to read only one
            of several people, and `pose_estimator`, `pose_model` and `cache_dir`.

    Returns:
        One walk for each pass of each person, which its `track` tells apart.

    Example:
        >>> walks = gsi.read_walks("corridor.mp4")
        >>> walks = gsi.read_walks(np.load("kinect.npy"), joints="kinect25", unit="mm", fps=30)
    """
    return WalkReader.of(Reading(), **settings).read(source)


def read_walk(source: WalkSource, **settings: Any) -> Walk:
    """Read the longest pass in a file, a folder of silhouettes or an array.

    Of several people it takes the clear main walker. Without one, choose a `track`.

    Args:
        source, **settings: As for `gsi.read_walks`.

    Example:
        >>> walk = gsi.read_walk("slow_motion.mp4", speed=4)
    """
    return longest(read_walks(source, **settings))


def _announcing_damage(walks: list[Walk]) -> list[Walk]:
    """A file that is cut off or damaged still gives what it holds, but never in silence."""
    problems = [walk.recording.problem for walk in walks if len(walk.recording.time)]
    for problem in dict.fromkeys(filter(None, problems)):
        log.warning("%s: %s", file_name(walks[0]), problem)
    return walks
