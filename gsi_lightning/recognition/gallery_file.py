"""The file that holds enrolled walks. Writers take turns, and each replaces it whole."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from gsi_lightning.errors import InputError
from gsi_lightning.files import read_archive, remove_leftovers, write_archive
from gsi_lightning.names import name_key, tidy_name
from gsi_lightning.recognition.spot import Spot

FORMAT = 2
NOTED_FIELDS = ("person", "walk", "content", "source", "reading", "spot")


@dataclass(frozen=True, eq=False)
class Entry:
    person: str
    walk: str
    content: str
    vector: np.ndarray
    sample: np.ndarray
    source: str = ""
    reading: str = ""
    """Digests of its file and of how that was read, which format 1 did not keep."""
    spot: Spot | None = None
    """Where its video shows the sample, if it came from one."""


@dataclass
class Enrolled:
    model: str = ""
    distance: str = "cosine"
    """What the vectors were made for. In format 1 that was always the cosine."""
    entries: list[Entry] = field(default_factory=list)
    builtin: tuple[int, str] | None = None
    """If the model is the built-in one: its version, and the input that it is for."""

    def people(self) -> dict[str, int]:
        """Each person's number of walks."""
        return dict(sorted(Counter(entry.person for entry in self.entries).items()))

    def add(self, new: Sequence[Entry]) -> tuple[int, int]:
        """Returns how many walks are new, and how many earlier ones they took the place of.

        A walk that is there already is replaced, and so is all that came from its file under other
        settings, because a user who enrolls a file again means to correct those.
        """
        new = _with_one_spelling([*self.entries, *new])[len(self.entries) :]
        _check_one_owner([*self.entries, *new])
        by_content = {entry.content: entry for entry in new}
        readings = {entry.source: entry.reading for entry in new if entry.source}
        kept, replaced = [], 0
        for entry in self.entries:
            again = by_content.get(entry.content)
            if again and np.allclose(again.vector, entry.vector, atol=1e-4):
                origin = {name: getattr(again, name) for name in ("source", "reading", "spot")}
                kept.append(replace(entry, **origin))
                del by_content[entry.content]
            elif again or readings.get(entry.source, entry.reading) != entry.reading:
                replaced += 1
            else:
                kept.append(entry)
        self.entries = kept + list(by_content.values())
        return len(by_content), replaced


def checked_name(person: str) -> str:
    name = tidy_name(person)
    if not name:
        raise InputError("a person needs a name")
    return name


def read(path: Path) -> Enrolled:
    if not path.exists():
        raise InputError(f"there is no gallery at {path}; enroll someone first")
    notes, arrays = read_archive(path, FORMAT)
    try:
        rows = zip(notes["walks"], arrays["vectors"], arrays["samples"], strict=True)
        entries = [_entry(dict(walk), vector, sample) for walk, vector, sample in rows]
        builtin = tuple(notes.get("builtin") or ()) or None
        distance = notes.get("distance", "cosine")
        return Enrolled(notes["model"], distance, _with_one_spelling(entries), builtin)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a gallery; choose another file") from error


@contextmanager
def editing(path: Path) -> Iterator[Enrolled]:
    """Yield the gallery's contents, and save them if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        remove_leftovers(path)  # A killed writer's copy would still hold whoever is removed.
        enrolled = read(path) if path.exists() else Enrolled()
        yield enrolled
        entries = enrolled.entries
        walks = [{name: getattr(entry, name) for name in NOTED_FIELDS} for entry in entries]
        notes: dict[str, object] = {
            "model": enrolled.model,
            "distance": enrolled.distance,
            "walks": walks,
        }
        notes["builtin"] = enrolled.builtin
        arrays = {
            "vectors": [entry.vector for entry in entries],
            "samples": [entry.sample for entry in entries],
        }
        write_archive(path, FORMAT, notes, arrays)


def remove(path: Path, *people: str) -> dict[str, int]:
    """Remove all that is kept of some people, or nobody. Returns the numbers of their walks."""
    read(path)  # No lock file is made beside something that is not a gallery.
    with editing(path) as enrolled:
        counts = enrolled.people()
        spellings = {name_key(name): name for name in counts}
        for person in people:
            if name_key(checked_name(person)) not in spellings:
                raise InputError(
                    f"{person} is not in {path}, so nobody was removed; check the spelling "
                    "against its list"
                )
        names = [spellings[name_key(person)] for person in people]
        enrolled.entries = [entry for entry in enrolled.entries if entry.person not in names]
    return {name: counts[name] for name in names}


def _entry(noted: dict[str, Any], vector: np.ndarray, sample: np.ndarray) -> Entry:
    spot = noted.pop("spot", None)
    return Entry(**noted, vector=vector, sample=sample, spot=Spot(*spot) if spot else None)


def _with_one_spelling(entries: Sequence[Entry]) -> list[Entry]:
    """Names that differ only in letter case or Unicode form are one person's, spelt as at first."""
    first: dict[str, str] = {}
    spellings = {
        name: first.setdefault(name_key(name), name)
        for name in dict.fromkeys(entry.person for entry in entries)
    }
    return [
        entry
        if spellings[entry.person] == entry.person
        else replace(entry, person=spellings[entry.person])
        for entry in entries
    ]


def _check_one_owner(entries: Sequence[Entry]) -> None:
    """One walk cannot be two people's, under whichever settings its file is read."""
    by_content: dict[str, Entry] = {}
    by_source: dict[str, Entry] = {}
    for entry in entries:
        first = by_content.setdefault(entry.content, entry)
        from_file = by_source.setdefault(entry.source, entry) if entry.source else entry
        if first is entry and from_file.reading != entry.reading:
            first = from_file
        if first.person != entry.person:
            raise InputError(
                f"{entry.walk} is already enrolled as {first.person}; remove them first"
            )
