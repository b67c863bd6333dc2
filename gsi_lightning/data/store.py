"""A dataset's aligned cycles in one memory-mapped file, with an index of its walks.

It is derived from the cache's entries in seconds, so a stale or damaged one is simply remade.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int
from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.files import atomic, digest, read_archive, write_archive
from gsi_lightning.sources.source import Label

FORMAT = 1  # Raise it whenever cutting or alignment changes, so that old stores are remade.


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
    """The problem may not be the file's, so the next run tries again."""


@dataclass
class Store:
    path: Path
    dtype: np.dtype
    walks: list[WalkInfo]
    owner: Int[np.ndarray, " cycle"]
    """The index in `walks` of each cycle's walk."""
    disjoint: Bool[np.ndarray, " cycle"]

    def __post_init__(self) -> None:
        # Mapped at once: it then outlives another run that replaces the file.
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

    def check_unseen(self, walks: Int[np.ndarray, " walk"], seen: list[str]) -> None:
        known = set(seen)
        if leaked := [self.walks[at] for at in walks if self.walks[at].content in known]:
            raise InputError(
                f"the model was trained on {len(leaked)} of the walks to be scored, such as "
                f"{leaked[0].path}; use its own data.fold and protocol, or other data"
            )

    def scored_cycles(self, walks: Int[np.ndarray, " walk"]) -> Int[np.ndarray, " cycle"]:
        """The cycles of some walks that do not overlap."""
        return np.flatnonzero(np.isin(self.owner, walks) & self.disjoint)

    @property
    def usable(self) -> Bool[np.ndarray, " walk"]:
        return np.bincount(self.owner, minlength=len(self.walks)) > 0

    @property
    def kind(self) -> str:
        return self.walks[self.owner[0]].kind

    @property
    def content(self) -> str:
        """A digest of the source data and its labels, wherever the files lie."""
        return digest([(walk.label and tuple(walk.label), walk.content) for walk in self.walks])


def write_store(path: Path, dtype: np.dtype, walks: Iterable[tuple[WalkInfo, np.ndarray]]) -> Store:
    infos, owner, disjoint, checksum = [], [], [], 0
    with atomic(path) as scratch, scratch.open("wb") as file:
        for at, (info, cycles) in enumerate(walks):
            infos.append(info)
            owner += [at] * len(cycles)
            disjoint += cycles["disjoint"].tolist()
            file.write(raw := cycles.tobytes())
            checksum = zlib.crc32(raw, checksum)
    arrays = {"owner": np.array(owner, np.int64), "disjoint": np.array(disjoint, bool)}
    notes = {"walks": infos, "checksum": checksum}
    write_archive(path.with_suffix(".npz"), FORMAT, notes, arrays)
    return Store(path, dtype, infos, **arrays)


def open_store(path: Path, dtype: np.dtype) -> Store:
    notes, arrays = read_archive(path.with_suffix(".npz"), FORMAT)
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**22):
            checksum = zlib.crc32(block, checksum)
    if checksum != notes["checksum"]:
        raise InputError(f"{path} is damaged")
    infos = [WalkInfo(label and Label(*label), *rest) for label, *rest in notes["walks"]]
    return Store(path, dtype, infos, **arrays)
