"""The file that holds enrolled walks. Writers take turns, and each replaces it whole."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from filelock import FileLock

from gsi_lightning.errors import InputError
from gsi_lightning.files import read_archive, remove_leftovers, write_archive

FORMAT = 1


@dataclass(frozen=True)
class Entry:
    person: str
    walk: str
    content: str
    vector: np.ndarray
    sample: np.ndarray


@dataclass
class Enrolled:
    model: str = ""
    entries: list[Entry] = field(default_factory=list)

    def people(self) -> dict[str, int]:
        """Each person's number of walks."""
        return dict(sorted(Counter(entry.person for entry in self.entries).items()))


def plain_name(person: str) -> str:
    """The same however it was typed: systems differ in how they encode accents."""
    if not (name := " ".join(unicodedata.normalize("NFC", str(person)).split())):
        raise InputError("a person needs a name")
    return name


def read(path: Path) -> Enrolled:
    if not path.exists():
        raise InputError(f"there is no gallery at {path}; enroll someone first")
    notes, arrays = read_archive(path, FORMAT)
    try:
        rows = zip(notes["walks"], arrays["vectors"], arrays["samples"], strict=True)
        return Enrolled(notes["model"], [Entry(**w, vector=v, sample=s) for w, v, s in rows])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a gallery; choose another file") from error


@contextmanager
def editing(path: Path) -> Iterator[Enrolled]:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        remove_leftovers(path)  # A killed writer's copy would still hold whoever is removed.
        enrolled = read(path) if path.exists() else Enrolled()
        yield enrolled
        entries = enrolled.entries
        walks = [{"person": e.person, "walk": e.walk, "content": e.content} for e in entries]
        arrays = {"vectors": [e.vector for e in entries], "samples": [e.sample for e in entries]}
        write_archive(path, FORMAT, {"model": enrolled.model, "walks": walks}, arrays)


def remove(path: Path, person: str) -> int:
    """Remove all that is kept of a person. Returns the number of their walks."""
    name = plain_name(person)
    read(path)
    with editing(path) as enrolled:
        if not (count := enrolled.people().get(name)):
            raise InputError(f"{name} is not in {path}; check the spelling against its list")
        enrolled.entries = [entry for entry in enrolled.entries if entry.person != name]
    return count
