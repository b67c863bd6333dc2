"""A dataset's aligned cycles in one memory-mapped file, with an index of its walks.

It is derived from the cache's entries in seconds, so a stale or damaged one is simply remade.
"""

import uuid
import weakref
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from jaxtyping import Bool, Int
from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.files import atomic, read_archive, write_archive
from gsi_lightning.hashing import digest
from gsi_lightning.sources.source import Label

FORMAT = 3  # Raise it whenever extraction or alignment changes, so that old stores are remade.


class WalkInfo(NamedTuple):
    label: Label | None
    """None for a file that gave no walk to score: a duplicate, or a broken archive."""
    path: str
    problem: str = ""
    kind: str = ""
    content: str = ""
    frames: int = 0
    detected: int = 0
    bridged: int = 0
    splits: int = 0
    partial: bool = False
    retry: bool = False
    """It could not be read, perhaps through no fault of its own, so the next run tries again."""


@dataclass
class Store:
    path: Path
    dtype: np.dtype
    walks: list[WalkInfo]
    owner: Int[np.ndarray, " cycle"]
    """The index in `walks` of each cycle's walk."""
    disjoint: Bool[np.ndarray, " cycle"]

    def __post_init__(self) -> None:
        # For as long as this object lives, its lease keeps other runs from deleting the file.
        lease = FileLock(self.path.with_suffix(f".{uuid.uuid4().hex}.lease"), thread_local=False)
        lease.acquire()
        weakref.finalize(self, _end_lease, lease)
        empty = np.zeros(0, self.dtype)
        self.cycles = np.memmap(self.path, self.dtype, "r") if len(self.owner) else empty

    def __reduce__(self) -> tuple[Any, ...]:
        """Other processes map the file for themselves."""
        return Store, (self.path, self.dtype, self.walks, self.owner, self.disjoint)

    @property
    def labels(self) -> list[Label | None]:
        return [walk.label for walk in self.walks]

    @cached_property
    def subjects(self) -> np.ndarray:
        """Each walk's subject; empty for a walk without a label."""
        return np.array([label.subject if label else "" for label in self.labels], object)

    def subjects_of(self, walks: Int[np.ndarray, " walk"]) -> list[str]:
        """Those who have cycles among some walks, in natural order."""
        return list(natsorted(set(self.subjects[walks[self.usable[walks]]])))

    def scored_cycles(self, walks: Int[np.ndarray, " walk"]) -> Int[np.ndarray, " cycle"]:
        """The cycles of some walks that do not overlap."""
        return np.flatnonzero(np.isin(self.owner, walks) & self.disjoint)

    @cached_property
    def usable(self) -> Bool[np.ndarray, " walk"]:
        return np.bincount(self.owner, minlength=len(self.walks)) > 0

    @property
    def kind(self) -> str:
        return self.walks[self.owner[0]].kind

    @property
    def content(self) -> str:
        """A digest of the source data and its labels, wherever the files lie."""
        return digest([(walk.label and tuple(walk.label), walk.content) for walk in self.walks])


def write_store(
    index: Path, dtype: np.dtype, walks: Iterable[tuple[WalkInfo, np.ndarray]]
) -> Store:
    """Write the cycles, and then the `index` that names their file.

    That file always has a new name, because Windows cannot replace one that a run has mapped.
    """
    path = index.with_name(f"{index.stem}-{uuid.uuid4().hex[:8]}.bin")
    infos, owner, disjoint, checksum = [], [], [], 0
    with atomic(path) as scratch, scratch.open("wb") as file:
        for at, (info, cycles) in enumerate(walks):
            infos.append(info)
            owner += [at] * len(cycles)
            disjoint += cycles["disjoint"].tolist()
            raw = cycles.tobytes()
            file.write(raw)
            checksum = zlib.crc32(raw, checksum)
    arrays = {"owner": np.array(owner, np.int64), "disjoint": np.array(disjoint, bool)}
    notes = {"file": path.name, "walks": infos, "checksum": checksum}
    write_archive(index, FORMAT, notes, arrays)
    return Store(path, dtype, infos, **arrays)


def open_store(index: Path, dtype: np.dtype) -> Store:
    notes, arrays = read_archive(index, FORMAT)
    path = index.with_name(notes["file"])
    checksum = 0
    with path.open("rb") as file:
        for block in iter(lambda: file.read(2**22), b""):
            checksum = zlib.crc32(block, checksum)
    if checksum != notes["checksum"]:
        raise InputError(f"{path} is damaged")
    infos = [WalkInfo(label and Label(*label), *rest) for label, *rest in notes["walks"]]
    return Store(path, dtype, infos, **arrays)


def remove_unused(folder: Path) -> None:
    """Delete the stores in a folder, but for the cycles that a living run has mapped."""
    held = [lease for lease in folder.glob("*.lease") if _is_held(lease)]
    in_use = {lease.name.partition(".")[0] for lease in held}
    for path in folder.iterdir():
        if path.name.partition(".")[0] not in in_use:
            with suppress(FileNotFoundError, PermissionError):  # Windows may still hold it.
                path.unlink()


def _is_held(lease: Path) -> bool:
    try:
        with FileLock(lease, timeout=0):
            return False
    except Timeout:
        return True


def _end_lease(lease: FileLock) -> None:
    lease.release()
    Path(lease.lock_file).unlink(missing_ok=True)
