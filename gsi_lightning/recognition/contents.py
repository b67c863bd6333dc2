"""What one file holds. Worker processes run this, and start sooner because it needs no torch."""

import hashlib
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gsi_lightning.data.cache import cached_walks
from gsi_lightning.errors import InputError, naming, one_line
from gsi_lightning.hashing import digest
from gsi_lightning.registry import register
from gsi_lightning.sources.reading import Reading
from gsi_lightning.sources.recording import Reader, Recording
from gsi_lightning.sources.source import Clip, Request

BLOCK_BYTES = 2**16


class FileContents(NamedTuple):
    recordings: list[Recording]
    content: str
    reading: str
    """These two are digests: of the file, and of the settings with which it was read."""


def read_contents(reading: Reading, request: Request, path: Path) -> FileContents:
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    reader = reading.reader_for(path, request)
    cached = cached_contents(reader, request, path)
    if cached:
        return cached
    reader.fetch()
    with naming(str(path)):
        return FileContents(reader.read(path), file_digest(path), digest(reader.key()))


def cached_contents(reader: Reader, request: Request, path: Path) -> FileContents | None:
    """A video's walks, if a dataset that holds it has left them in the cache."""
    recordings = cached_walks(Clip(path, reader, None), request.cache_dir) if reader.slow else None
    if not recordings:
        return None
    return FileContents(recordings, file_digest(path), digest(reader.key()))


def contents_or_error(
    reading: Reading, request: Request, classes: Sequence[type], path: Path
) -> FileContents | InputError:
    """A worker process knows the user's `classes` only by being sent them."""
    for kind in classes:
        register(kind)
    try:
        return read_contents(reading, request, path)
    except InputError as error:
        return error
    except Exception as error:  # One bad file must not stop the rest, whatever it does.
        return InputError(f"{path}: {one_line(error)}")


def file_digest(path: Path) -> str:
    """Of a file, or of the files in a folder."""
    if not path.is_dir():
        return digest([_sha256(path)])
    with os.scandir(path) as entries:
        files = sorted((entry.path for entry in entries if entry.is_file()), key=os.path.normcase)
    return digest([_sha256(file) for file in files])


def _sha256(path: str | Path) -> str:
    """`hashlib.file_digest` takes longer to clear its buffer than a small file takes to read."""
    found = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        for block in iter(partial(file.read, BLOCK_BYTES), b""):
            found.update(block)
    return found.hexdigest()
