"""Using many files at once, where a bad file stops no other."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gsi_lightning.errors import InputError
from gsi_lightning.recognition.walk import Walk, of_main_walker
from gsi_lightning.recognition.walks import WalkReader
from gsi_lightning.sources.datasets.layout import labelled_walks, walks_under
from gsi_lightning.sources.datasets.manifest import find_manifest

log = logging.getLogger(__name__)


@dataclass
class UsedFiles[Answer]:
    walks: list[tuple[Path, Answer]] = field(default_factory=list)
    errors: dict[Path, InputError] = field(default_factory=dict)
    """Why some files gave no walk at all."""


def use_files[Answer](
    use: Callable[[Walk], Answer],
    reader: WalkReader,
    paths: Sequence[Path],
    workers: int,
    one_person: bool,
) -> UsedFiles[Answer]:
    """`use` every pass of every file or, with `one_person`, those of its main walker."""
    result = UsedFiles[Answer]()
    for walks, path in zip(reader.read_many(paths, workers), paths, strict=True):
        try:
            if isinstance(walks, InputError):
                raise walks
            if one_person:
                walks = of_main_walker(walks)
            result.walks += [(path, each) for each in _use_passes(use, walks)]
        except InputError as error:
            result.errors[path] = error
    return result


def walk_files(paths: Iterable[Path]) -> Iterator[Path]:
    """The paths, with each folder that is not itself a walk replaced by the walks in it."""
    for path in paths:
        found = walks_under(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no walks")
        yield from found


def walks_by_person(folders: Sequence[Path]) -> list[tuple[Path, str, str]]:
    """Each file with its track, if any, and its person, as the folders' layout says."""
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"say whose walks these are with person=NAME, before {folder}")
    # Each of several folders could be one person's, or hold many people.
    if len(folders) > 1 and not all(map(find_manifest, folders)):
        first, second = folders[:2]
        raise InputError(
            f"say whose walks these are, as in person={first.name} {first} person={second.name} "
            f"{second}; if each folder holds several people, enroll one folder at a time"
        )
    listed = [each for root in folders for each in labelled_walks(root)]
    return [(path, track, label.subject) for path, label, track in listed]


def _use_passes[Answer](use: Callable[[Walk], Answer], walks: list[Walk]) -> list[Answer]:
    """Raises only if no pass of the file can be used."""
    results, errors = [], []
    for walk in walks:
        try:
            results.append(use(walk))
        except InputError as error:
            errors.append(error)
    for skipped in errors if results else errors[:-1]:
        log.info("Skipped %s", skipped)
    if not results:
        raise errors[-1]
    return results
