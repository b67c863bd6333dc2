"""Single walks from files or arrays. Nothing here is cached, so nothing is left on disk."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.extraction import NO_CYCLE, CycleExtractor, Extraction
from gsi_lightning.data.workers import CRASHED, isolated_map
from gsi_lightning.errors import InputError, one_line
from gsi_lightning.files import default_cache_dir
from gsi_lightning.progress import progress
from gsi_lightning.rendering.representation import Cycles, Representation, Templates
from gsi_lightning.settings import parse
from gsi_lightning.skeleton.alignment import Heading
from gsi_lightning.sources.datasets.folder import Folder
from gsi_lightning.sources.formats.arrays import ArrayReader
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.recording import Reader, Recording
from gsi_lightning.sources.source import Request, Source
from gsi_lightning.sources.video.reader import VIDEO_SUFFIXES

WalkSource = str | os.PathLike | ArrayLike


@dataclass(frozen=True)
class Walk:
    name: str
    recording: Recording = field(repr=False)

    def extract(self, extractor: CycleExtractor) -> Extraction:
        with _naming(self.name):
            if not len(self.recording.time) or not len(
                (extraction := extractor.extract(self.recording)).cycles
            ):
                raise InputError(self.recording.problem or NO_CYCLE)
        return extraction

    def cycles(self, heading: Heading = "auto", frames: int = 30) -> Cycles:
        """Its aligned cycles that do not overlap."""
        extractor = parse(
            CycleExtractor,
            {"needs": self.recording.modalities, "heading": heading, "frames": frames},
        )
        return to_tensors(self.extract(extractor).disjoint)

    def templates(self, representation: Representation, heading: Heading = "auto") -> Templates:
        """One for each cycle."""
        extractor = parse(CycleExtractor, {"needs": {representation.needs}, "heading": heading})
        return representation(to_tensors(self.extract(extractor).disjoint))


@dataclass(frozen=True)
class WalkReader:
    conventions: Conventions
    request: Request
    source: Source = field(default_factory=Folder)

    @classmethod
    def of(
        cls, pose_model: str = "full", cache_dir: Path | None = None, **conventions: Any
    ) -> "WalkReader":
        request = Request(frozenset(), Path(cache_dir or default_cache_dir()), pose_model)
        return cls(parse(Conventions, conventions, "data"), request)

    def read(self, source: WalkSource) -> list[Walk]:
        if not isinstance(source, str | os.PathLike):
            with _naming("the array"):
                arrays = {"": np.asarray(source)}
                return [
                    Walk("the array", ArrayReader(conventions=self.conventions).walk_in(arrays))
                ]
        path = Path(source).expanduser()
        (reader := self._reader(path)).fetch()
        with _naming(str(path)):
            recordings = reader.read(path)
        return [Walk(f"{path}#{r.part}" if r.part else str(path), r) for r in recordings]

    def read_many(self, paths: Sequence[Path], workers: int) -> Iterator[list[Walk] | InputError]:
        """Each file's walks, or what is wrong with it. Videos go to worker processes."""
        task = partial(_walks_or_error, self)
        results: Iterator[list[Walk] | InputError | None] = map(task, paths)
        if video := next((path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES), None):
            self._reader(video).fetch()
            results = isolated_map(task, paths, min(workers, len(paths)))
        for result, path in zip(
            progress(results, "Reading", len(paths), "file"), paths, strict=True
        ):
            yield InputError(f"{path}: {CRASHED}") if result is None else result

    def _reader(self, path: Path) -> Reader:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path")
        return self.source.reader_for(path, self.conventions, self.request)


def read_walks(source: WalkSource, **settings: Any) -> list[Walk]:
    """Every pass in a video, skeleton file, folder of silhouettes or array.

    Settings: `joints`, `unit`, `up`, `fps`, `dimensions`, `pose_model` and `cache_dir`.
    """
    return WalkReader.of(**settings).read(source)


def read_walk(source: WalkSource, **settings: Any) -> Walk:
    """Like `read_walks`, but only the longest pass."""
    return longest(read_walks(source, **settings))


def longest(walks: list[Walk]) -> Walk:
    return max(walks, key=lambda walk: len(walk.recording.time))


def _walks_or_error(reader: WalkReader, path: Path) -> list[Walk] | InputError:
    try:
        return reader.read(path)
    except InputError as error:
        return error
    except Exception as error:  # One bad file must not stop the rest, whatever it does.
        return InputError(f"{path}: {one_line(error)}")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
