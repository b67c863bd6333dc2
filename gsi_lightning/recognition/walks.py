"""Reading walks from files or arrays. None is put into the cache, so nothing is left on disk."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gsi_lightning.data.cache import cached_walks
from gsi_lightning.data.workers import CRASHED, isolated_map
from gsi_lightning.errors import InputError, one_line
from gsi_lightning.files import default_cache_dir
from gsi_lightning.hashing import digest
from gsi_lightning.progress import progress
from gsi_lightning.recognition.walk import Walk, file_name, longest, naming
from gsi_lightning.registry import register, user_classes
from gsi_lightning.sources import tracks
from gsi_lightning.sources.formats.arrays import ArrayReader
from gsi_lightning.sources.reading import Reading
from gsi_lightning.sources.recording import Reader, Recording
from gsi_lightning.sources.source import Clip, Request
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
            return _announcing_damage(self._read_file(Path(source).expanduser()))
        array, reader = np.asarray(source), ArrayReader(conventions=self.reading.conventions)
        content = hashlib.sha256(array.tobytes()).hexdigest()
        with naming("the array"):
            walks = self._walks("the array", reader.walks_in({"": array}), content, reader)
        return _announcing_damage(walks)

    def read_many(self, paths: Sequence[Path], workers: int) -> Iterator[list[Walk] | InputError]:
        """Each file's walks, or what is wrong with it. Videos go to worker processes."""
        results: Iterator[list[Walk] | InputError | None] = map(self._walks_or_error, paths)
        videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES and path.exists()]
        if any(self._prepared(path, self._reader(path)) is None for path in videos):
            self._reader(videos[0]).fetch()
            classes = list(user_classes({"poses": self.request.pose_model, **self.reading.readers}))
            task = partial(self._walks_or_error, classes=classes)
            results = isolated_map(task, paths, min(workers, len(paths)))
        shown = progress(results, "Reading", len(paths), "file")
        for result, path in zip(shown, paths, strict=True):
            if isinstance(result, list):
                yield _announcing_damage(result)
            else:
                yield result or InputError(f"{path}: {CRASHED}")

    def _read_file(self, path: Path) -> list[Walk]:
        reader = self._reader(path)
        recordings = self._prepared(path, reader)
        if recordings is None:
            reader.fetch()
        with naming(str(path)):
            recordings = recordings or reader.read(path)
            return self._walks(str(path), recordings, _content_of(path), reader)

    def _prepared(self, path: Path, reader: Reader) -> list[Recording] | None:
        """A video's walks, if a dataset that holds it has left them in the cache."""
        if not reader.slow:
            return None
        return cached_walks(Clip(path, reader, None), self.request.cache_dir)

    def _walks(
        self, name: str, recordings: list[Recording], content: str, reader: Reader
    ) -> list[Walk]:
        if self.track:
            recordings = tracks.with_track(recordings, self.track)
        reading = digest(reader.key())
        walks = []
        for recording in recordings:
            own_name = f"{name}#{recording.part}" if recording.part else name
            source = digest(content, recording.person)
            walks.append(Walk(own_name, recording, source, reading))
        return walks

    def _walks_or_error(self, path: Path, classes: Sequence[type] = ()) -> list[Walk] | InputError:
        """A worker process knows the user's `classes` only by being sent them."""
        for kind in classes:
            register(kind)
        try:
            return self._read_file(path)
        except InputError as error:
            return error
        except Exception as error:  # One bad file must not stop the rest, whatever it does.
            return InputError(f"{path}: {one_line(error)}")

    def _reader(self, path: Path) -> Reader:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path")
        return self.reading.reader_for(path, self.request)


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


def _content_of(path: Path) -> str:
    files = sorted(each for each in path.iterdir() if each.is_file()) if path.is_dir() else [path]
    digests = []
    for each in files:
        with each.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(digests)
