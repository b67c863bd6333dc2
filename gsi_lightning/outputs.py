"""A command replaces only its own earlier output, which it knows by a mark inside each file."""

import mmap
import re
from collections.abc import Iterable
from pathlib import Path

from gsi_lightning.errors import InputError


def mark(kind: str) -> str:
    """The text that a file of this kind holds in its metadata."""
    return f"gsi-lightning output: {kind}"


def safe_name(text: str, length: int = 80) -> str:
    """A user's text as part of a file's name, with nothing that a path or a shell would read."""
    return re.sub(r"[^\w-]+", "-", text)[:length]


def has_text(path: Path, text: str) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text.encode()) >= 0


def check_replaceable(paths: Iterable[Path], text: str, key: str = "out") -> None:
    """Refuse if any of the files exists without `text` in it. `key` is what chose the place."""
    for path in paths:
        if path.exists() and not has_text(path, text):
            raise InputError(
                f"{path} exists and is not an earlier output of this command; move it away, or "
                f"choose another place with {key}=PATH"
            )


def remove_marked(paths: Iterable[Path], text: str) -> None:
    """Delete earlier outputs, so that none is taken for a result of this run."""
    for path in list(paths):
        if has_text(path, text):
            path.unlink()
