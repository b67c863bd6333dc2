"""The cache of what is slow to get: each source file's own landmarks and silhouettes."""

import json
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock

from gsi_lightning import sources
from gsi_lightning.data.garbage import collector_paused
from gsi_lightning.errors import InputError
from gsi_lightning.files import read_archive, write_archive
from gsi_lightning.hashing import digest
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.source import Clip

FORMAT = 2
MAX_OPENED_FOLDERS = 2000
NOTED_FIELDS = ("layout", "part", "problem", "time_basis", "person")


def fingerprint(clip: Clip) -> str:
    """Changes when the file does, or any image in the folder."""
    if not clip.reader.reads_files:
        return ""
    try:
        if not clip.path.is_dir():
            status = clip.path.stat()
            return f"{status.st_size} {status.st_mtime_ns}"
        with os.scandir(clip.path) as files:
            stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    except OSError:
        return "unreadable"
    return digest(sorted(stats))


@collector_paused()
def dataset_fingerprint(clips: Sequence[Clip], thorough: bool) -> str:
    """Changes when any file does. That takes minutes for a million images, so it must be asked for.

    Otherwise, only some of a large dataset's folders are opened. The others' own times still show
    that a file in them was added, removed or replaced, but not that one was written over.
    """
    step = 1 if thorough else len(clips) // MAX_OPENED_FOLDERS + 1
    marks = [_own_mark(clip) if at % step else fingerprint(clip) for at, clip in enumerate(clips)]
    paths = [str(clip.path) + clip.track for clip in clips]
    return digest(paths, json.dumps([clip.label for clip in clips]), marks)


def _own_mark(clip: Clip) -> tuple[int, int] | None:
    if not clip.reader.reads_files:
        return None
    try:
        status = os.stat(clip.path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def entry_path(clip: Clip, cache_dir: Path) -> Path:
    name = digest(os.path.realpath(clip.path), clip.reader.key())
    return cache_dir / "walks" / name[:2] / f"{name}.npz"


def cached_walks(clip: Clip, cache_dir: Path) -> list[Recording] | None:
    """Those of its entry, if that is sound and current. Nothing is written."""
    return _current(entry_path(clip, cache_dir), fingerprint(clip))


def is_current(clip: Clip, cache_dir: Path) -> bool:
    return cached_walks(clip, cache_dir) is not None


def read_through(clip: Clip, cache_dir: Path) -> list[Recording]:
    """A clip's walks, from its cache entry if that is sound and current."""
    if not clip.reader.cached:
        return clip.reader.read(clip.path)
    entry, source = entry_path(clip, cache_dir), fingerprint(clip)
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")) if clip.reader.slow else nullcontext():
        recordings = _current(entry, source)
        if recordings:
            return recordings
        try:
            recordings = clip.reader.read(clip.path)
        except InputError as error:
            # Finding that a video shows nobody is slow too, so that alone is remembered.
            if not clip.reader.slow:
                raise
            source = _failure_fingerprint(source)
            recordings = [
                Recording(np.zeros(0), part=part, problem=str(error)) for part in clip.parts
            ]
        except OSError as error:
            raise InputError(f"it cannot be opened ({error.strerror or error})") from error
        write_entry(entry, source, recordings)
    return recordings


def write_entry(path: Path, source: str, recordings: list[Recording]) -> None:
    walks = [{name: getattr(each, name) for name in NOTED_FIELDS} for each in recordings]
    arrays = {
        f"{at}/{name}": array
        for at, recording in enumerate(recordings)
        for name, array in recording.arrays().items()
    }
    write_archive(path, FORMAT, {"source": source, "walks": walks}, arrays)


def read_entry(path: Path) -> tuple[str, list[Recording]]:
    """The fingerprint of the source that an entry was made from, and its walks.

    Format 1 lacks `time_basis` and `person`, which then have their defaults.
    """
    notes, arrays = read_archive(path, FORMAT)
    walks = [walk | {"layout": tuple(walk["layout"])} for walk in notes["walks"]]
    for key, array in arrays.items():
        at, name = key.split("/")
        walks[int(at)][name] = array
    return notes["source"], [Recording(**walk) for walk in walks]


def _current(entry: Path, source: str) -> list[Recording] | None:
    with suppress(FileNotFoundError, InputError):
        saved_source, recordings = read_entry(entry)
        if saved_source == source or saved_source == _failure_fingerprint(source):
            return recordings
    return None


def _failure_fingerprint(source: str) -> str:
    """A failure holds only for the code and libraries that failed, so that any fix ends it."""
    return f"{source}, failed under {_reading_code()}"


@cache
def _reading_code() -> str:
    files = sorted(Path(sources.__file__).parent.rglob("*.py"))
    libraries = [version(name) for name in ("av", "pillow", "polars")]
    return digest(libraries, [file.read_bytes() for file in files])
