"""Silhouettes straight from zip and tar archives, nested or not. Nothing is unpacked to disk."""

import io
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.silhouette.frames import Silhouette
from gsi_lightning.sources.formats.images import is_image, numbered_frames, read_frame
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.recording import MAX_BYTES, MAX_FRAMES, Reader, Recording, check_limit

ARCHIVE_ENDING = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
MAX_DEPTH = 3  # archives within archives
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error)
Member = tuple[str, int, Callable[[], IO[bytes] | None]]
"""Its path, its unpacked size, and what opens it."""


class ArchiveReader(Reader):
    frame_path: str
    """A regular expression for the end of a frame's path. Its groups name the frame's walk."""
    example: str
    """Such a path, for messages."""
    timing: Timing

    slow = True

    def read(self, path: Path) -> list[Recording]:
        walks: dict[str, dict[str, Silhouette | None]] = defaultdict(dict)
        try:
            with path.open("rb") as archive:
                for name, image in _Unpacker().images(archive, f"/{path.name}"):
                    walk = walk_of_frame(name, self.frame_path)
                    if walk:
                        walks[walk][Path(name).stem] = read_frame(image)
        except DAMAGE as error:
            raise InputError("it is cut off or not an archive; copy it again") from error
        if not walks:
            raise InputError(f"it holds no silhouettes, such as {self.example}")
        recordings = []
        for walk, frames in sorted(walks.items()):
            names = natsorted(frames)
            ordered = [frames[name] for name in names]
            recordings.append(numbered_frames(names, ordered, self.timing, walk))
        return recordings


def walk_of_frame(path: str, frame_path: str) -> str:
    """The name of the walk that a frame belongs to, or nothing for another file."""
    match = re.search(frame_path, path, re.IGNORECASE)
    return "-".join(match.groups()).lower() if match else ""


class _Unpacker:
    """Counts what an archive and those within it hold, and refuses too much."""

    def __init__(self) -> None:
        self.members = self.size = 0

    def images(
        self, archive: IO[bytes], path: str, depth: int = 1
    ) -> Iterator[tuple[str, IO[bytes]]]:
        """Each image with its path, in which an archive counts as a folder of its name."""
        folder = ARCHIVE_ENDING.sub("", path)
        members = _zip_members if path.lower().endswith(".zip") else _tar_members
        for name, size, open_member in members(archive):
            self.members, self.size = self.members + 1, self.size + size
            check_limit(self.members, MAX_FRAMES, "members")
            check_limit(self.size, MAX_BYTES, "bytes unpacked")
            inner = f"{folder}/{name}".replace("\\", "/")
            file_name = inner.rpartition("/")[2]
            nested = depth < MAX_DEPTH and ARCHIVE_ENDING.search(name) and file_name[0] != "."
            file = open_member() if nested or is_image(file_name) else None
            if file is None:
                continue
            contents = io.BytesIO(file.read())  # Pillow and zipfile need to seek.
            if nested:
                yield from self.images(contents, inner, depth + 1)
            else:
                yield inner, contents


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise InputError("it is locked with a password; unpack it first")
            if not member.is_dir():
                yield member.filename, member.file_size, partial(archive.open, member)


def _tar_members(file: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=file) as archive:
        for member in archive:
            if member.isfile():
                yield member.name, member.size, partial(archive.extractfile, member)
