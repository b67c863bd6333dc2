"""A dataset's cycles and frames in two memory-mapped files, with an index of its walks.

It is derived from the cache's entries, so a stale or damaged one is simply remade.
"""

import uuid
import weakref
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from jaxtyping import Bool, Int
from natsort import natsorted

from gsi_lightning.data.garbage import collector_paused
from gsi_lightning.data.samples import Rows, Samples, as_cycles
from gsi_lightning.errors import InputError
from gsi_lightning.files import atomic, read_archive, write_archive
from gsi_lightning.hashing import digest
from gsi_lightning.sources.source import Label

FORMAT = 5  # Raise it whenever extraction or alignment changes, so that old stores are remade.
CHECKED_BLOCKS, BLOCK_BYTES = 256, 2**20  # Of a larger file, only so much is read to find damage.
Dtypes = tuple[np.dtype, np.dtype]
"""Of a cycle and of a frame."""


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


@dataclass(eq=False)
class Store(Samples):
    """The rows of many walks."""

    walks: list[WalkInfo]
    owner: Int[np.ndarray, " row"]
    """The index in `walks` of each row's walk, in rising order."""
    disjoint: Bool[np.ndarray, " row"]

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

    def scored_rows(self, walks: Int[np.ndarray, " walk"]) -> Rows:
        """Some walks' whole rows, and their cycles that do not overlap."""
        return np.flatnonzero(np.isin(self.owner, walks) & self.disjoint)

    def training_rows(self, walks: Int[np.ndarray, " walk"]) -> Rows:
        return np.flatnonzero(np.isin(self.owner, walks) & as_cycles(self.owner, self.whole))

    def walk(self, at: int) -> Samples:
        """One walk's rows, which share the store's frames."""
        rows = np.arange(*np.searchsorted(self.owner, [at, at + 1]))
        return Samples(self.cycles[rows], self.frames, self.ranges[rows], self.whole[rows])

    @cached_property
    def walk_ranges(self) -> Int[np.ndarray, "walk 2"]:
        """Each walk's first frame, and the one after its last."""
        ends = np.zeros(len(self.walks), int)
        np.maximum.at(ends, self.owner, self.ranges[:, 1])
        ends = np.maximum.accumulate(ends)
        return np.stack([np.concatenate([[0], ends[:-1]]), ends], axis=1)

    @cached_property
    def usable(self) -> Bool[np.ndarray, " walk"]:
        return np.bincount(self.owner, minlength=len(self.walks)) > 0

    @property
    def kind(self) -> str:
        return self.walks[self.owner[0]].kind

    @cached_property
    @collector_paused()
    def content(self) -> str:
        """A digest of the source data and its labels, wherever the files lie."""
        return digest([(walk.label and tuple(walk.label), walk.content) for walk in self.walks])


class MappedStore(Store):
    """A store on disk. `path` is the file of its cycles, and that of its frames lies beside it."""

    def __init__(
        self,
        path: Path,
        dtypes: Dtypes,
        source: str,
        walks: list[WalkInfo],
        arrays: dict[str, np.ndarray],
    ) -> None:
        # For as long as this object lives, its lease keeps other runs from deleting the files.
        lease = FileLock(path.with_suffix(f".{uuid.uuid4().hex}.lease"), thread_local=False)
        lease.acquire()
        weakref.finalize(self, _end_lease, lease)
        cycles, frames = map(_mapped, _files(path), dtypes, strict=True)
        super().__init__(cycles, frames, walks=walks, **arrays)
        self.path, self.dtypes, self.source, self.arrays = path, dtypes, source, arrays

    def __reduce__(self) -> tuple[Any, ...]:
        """Other processes map the files for themselves."""
        return MappedStore, (self.path, self.dtypes, self.source, self.walks, self.arrays)


def write_store(
    index: Path, dtypes: Dtypes, source: str, walks: Iterable[tuple[WalkInfo, Samples]]
) -> MappedStore:
    """Write the cycles and frames, and then the `index` that names their files.

    Those always have a new name, because Windows cannot replace a file that a run has mapped.
    `source` is the fingerprint of all the files that they come from.
    """
    path = index.with_name(f"{index.stem}-{uuid.uuid4().hex[:8]}.bin")
    infos, frames_so_far = [], 0
    columns: dict[str, list] = {"owner": [], "disjoint": [], "whole": [], "ranges": []}
    with ExitStack() as stack:
        cycles_file, frames_file = (
            stack.enter_context(stack.enter_context(atomic(each)).open("wb"))
            for each in _files(path)
        )
        for at, (info, samples) in enumerate(walks):
            infos.append(info)
            columns["owner"] += [at] * len(samples.cycles)
            columns["disjoint"] += samples.cycles["disjoint"].tolist()
            columns["whole"] += samples.whole.tolist()
            columns["ranges"] += (samples.ranges + frames_so_far).ravel().tolist()
            cycles_file.write(samples.cycles.tobytes())
            frames_file.write(samples.frames.tobytes())
            frames_so_far += len(samples.frames)
    arrays = {
        "owner": np.array(columns["owner"], np.int64),
        "disjoint": np.array(columns["disjoint"], bool),
        "whole": np.array(columns["whole"], bool),
        "ranges": np.array(columns["ranges"], np.int64).reshape(-1, 2),
    }
    notes = {"file": path.name, "source": source, "walks": infos, "checksum": _checksum(path)}
    write_archive(index, FORMAT, notes, arrays)
    return MappedStore(path, dtypes, source, infos, arrays)


@collector_paused()
def open_store(index: Path, dtypes: Dtypes) -> MappedStore:
    notes, arrays = read_archive(index, FORMAT)
    path = index.with_name(notes["file"])
    if _checksum(path) != notes["checksum"]:
        raise InputError(f"{path} is damaged")
    infos = [WalkInfo(label and Label(*label), *rest) for label, *rest in notes["walks"]]
    return MappedStore(path, dtypes, notes["source"], infos, arrays)


def _files(path: Path) -> tuple[Path, Path]:
    return path, path.with_suffix(".frames")


def _mapped(path: Path, dtype: np.dtype) -> np.ndarray:
    return np.memmap(path, dtype, "r") if path.stat().st_size else np.zeros(0, dtype)


def _checksum(path: Path) -> int:
    """Of both files' sizes and contents. A large file is read in evenly spaced blocks."""
    checksum = 0
    for each in _files(path):
        size = each.stat().st_size
        checksum = zlib.crc32(str(size).encode(), checksum)
        with each.open("rb") as file:
            for start in range(0, size, max(BLOCK_BYTES, size // CHECKED_BLOCKS)):
                file.seek(start)
                checksum = zlib.crc32(file.read(BLOCK_BYTES), checksum)
    return checksum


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
