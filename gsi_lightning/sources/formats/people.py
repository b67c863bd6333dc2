"""One walk for each person in a skeleton file, whatever its format."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.tracks import MIN_TRACK_SECONDS, split_at_jumps
from gsi_lightning.sources.recording import Recording, check_limit

MAX_PEOPLE = 1000
WalkReaders = Mapping[str, Callable[[], Recording]]
"""For each person's id, what reads their walk. One person's error then costs nobody else."""


def with_ids(readers: WalkReaders) -> list[Recording]:
    """The walks under the file's own ids. A file without ids gives its one walk the empty id."""
    if not readers:
        raise InputError("it holds no coordinates; see docs/data.md for the layouts of tables")
    check_limit(len(readers), MAX_PEOPLE, "people")
    walks = {}
    for person, read in readers.items():
        pieces = split_at_jumps(_walk_or_problem(read))
        for number, piece in enumerate(pieces, start=1):
            if len(pieces) == 1:
                walks[person] = piece
            else:
                walks[f"{person}-{number}" if person else str(number)] = piece
    return _named(_without_ghosts(walks))


def numbered(readers: list[Callable[[], Recording]]) -> list[Recording]:
    """The walks of tracks that have no ids, as 1, 2 and so on."""
    walks = {str(at): _walk_or_problem(read) for at, read in enumerate(readers)}
    kept = list(_without_ghosts(walks).values())
    if len(kept) == 1:
        return kept
    return _named({str(number): walk for number, walk in enumerate(kept, start=1)})


def finished(walks: list[Recording]) -> list[Recording]:
    """Every reader's last step. A file's only person needs no id, and it must hold somebody."""
    if len(walks) == 1 and walks[0].part in ("", f"person {walks[0].person}"):
        walks = [replace(walks[0], person="", part="")]
    if not any(len(walk.time) for walk in walks):
        raise InputError(walks[0].problem or "it holds no frames")
    return walks


def _walk_or_problem(read: Callable[[], Recording]) -> Recording:
    try:
        return read()
    except InputError as error:
        return Recording(np.zeros(0), problem=str(error))


def _without_ghosts(walks: dict[str, Recording]) -> dict[str, Recording]:
    """Estimators see people for a moment in coats and reflections."""
    lasting = {person: walk for person, walk in walks.items() if not _is_brief(walk)}
    return lasting or dict(list(walks.items())[:1])


def _is_brief(walk: Recording) -> bool:
    if walk.points is None:
        return False
    seen = walk.time[~np.isnan(walk.points[..., 0]).all(axis=1)]
    return len(seen) < 2 or seen[-1] - seen[0] < MIN_TRACK_SECONDS


def _named(walks: dict[str, Recording]) -> list[Recording]:
    return [
        replace(walk, person=person, part=f"person {person}" if person else "")
        for person, walk in walks.items()
    ]
