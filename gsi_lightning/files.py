"""Atomic writes, and the versioned array archive that caches, scores and galleries share."""

import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from gsi_lightning.errors import InputError
from gsi_lightning.hashing import digest

ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


def default_cache_dir() -> Path:
    return Path(os.environ.get("GSI_CACHE_DIR") or user_cache_path("gsi-lightning"))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{digest(path.name)}.{uuid.uuid4().hex}.part")
    try:
        yield scratch
        with suppress(FileNotFoundError):
            shutil.copymode(path, scratch)
        os.replace(scratch, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Delete the scratch files of writers that were killed. The caller holds `path`'s lock."""
    for scratch in path.parent.glob(f".{digest(path.name)}.*.part"):
        scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_archive(
    path: Path, version: int, notes: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write an `.npz` of arrays, with JSON notes and a format version beside them."""
    header = np.frombuffer(json.dumps({"format": version, **notes}).encode(), np.uint8)
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, notes=header, **arrays)


def read_archive(path: Path, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `write_archive` wrote, in any format up to `version`, which the notes give.

    The zip's checksums catch damage.
    """
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file))
        notes = json.loads(arrays.pop("notes").tobytes())
        found = notes["format"]
    except ARCHIVE_ERRORS as error:
        raise InputError(
            f"{path} is damaged or another kind of file; restore it from a copy or make it again"
        ) from error
    if found not in range(1, version + 1):
        raise InputError(f"{path} has format {found}, not {version}; upgrade gsi-lightning")
    return notes, arrays
