"""Enrolling people, and identifying walks among them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from gsi_lightning.errors import InputError
from gsi_lightning.models.calibration import Calibration
from gsi_lightning.recognition import gallery_file
from gsi_lightning.recognition.gallery_file import Enrolled, Entry
from gsi_lightning.recognition.model import Model, WalkEmbedding
from gsi_lightning.recognition.walks import Walk, WalkSource

MIN_COHORT = 10  # enrolled people who may stand in for validation subjects
AnyWalk = Walk | WalkSource | WalkEmbedding


@dataclass(frozen=True)
class Candidate:
    person: str
    similarity: float
    entry: Entry = field(repr=False)
    """The person's most similar walk."""


@dataclass(frozen=True)
class Identification:
    probe: WalkEmbedding = field(repr=False)
    ranking: list[Candidate]
    threshold: float | None
    """None if nothing has calibrated it, and then nobody is named."""

    @property
    def verdict(self) -> Literal["match", "no match", "undecided"]:
        if self.threshold is None:
            return "undecided"
        return "match" if self.ranking[0].similarity >= self.threshold else "no match"

    @property
    def person(self) -> str | None:
        return self.ranking[0].person if self.verdict == "match" else None


class Gallery:
    """A gallery file and the model that it belongs to. The file is made by the first `enroll`."""

    def __init__(self, path: str | os.PathLike, model: Model) -> None:
        self.path, self.model = Path(path).expanduser(), model
        if self.path.exists():
            self._read()

    def people(self) -> dict[str, int]:
        return self._read().people() if self.path.exists() else {}

    def enroll(self, person: str, *walks: AnyWalk) -> int:
        return self.enroll_all((person, walk) for walk in walks)

    def enroll_all(self, walks: Iterable[tuple[str, AnyWalk]]) -> int:
        """Add all of the walks or none. Returns how many were not there yet."""
        embedded = [
            (gallery_file.plain_name(who), self.model.embed_walk(walk)) for who, walk in walks
        ]
        with gallery_file.editing(self.path) as enrolled:
            self._check(enrolled).model = self.model.identity
            before = len(enrolled.entries)
            owners = {entry.content: entry.person for entry in enrolled.entries}
            for person, walk in embedded:
                if walk.content not in owners:
                    entry = Entry(person, walk.name, walk.content, walk.vector, walk.sample[0])
                    enrolled.entries.append(entry)
                if (owner := owners.setdefault(walk.content, person)) != person:
                    raise InputError(
                        f"{walk.name} is already enrolled as {owner}; remove them first"
                    )
        return len(enrolled.entries) - before

    def remove(self, person: str) -> int:
        return gallery_file.remove(self.path, person)

    def identify(self, walk: AnyWalk, false_accept: float = 0.01) -> Identification:
        """`false_accept` is the share of strangers' walks that may be given a name."""
        return self.identify_all([walk], false_accept)[0]

    def identify_all(
        self, walks: Iterable[AnyWalk], false_accept: float = 0.01, top: int | None = None
    ) -> list[Identification]:
        if not 0 < false_accept < 1:
            raise InputError(f"false_accept={false_accept}: give a fraction between 0 and 1")
        if not (entries := self._read().entries):
            raise InputError(f"{self.path} is empty; enroll someone first")
        vectors = np.stack([entry.vector for entry in entries])
        names, people = np.unique([entry.person for entry in entries], return_inverse=True)
        calibration = self.model.metadata.calibration
        if calibration is None and len(names) >= MIN_COHORT:
            calibration = Calibration.fit(torch.from_numpy(vectors), people)
        threshold = calibration.threshold(false_accept, len(entries)) if calibration else None
        results = []
        for probe in map(self.model.embed_walk, walks):
            similarity = vectors @ probe.vector
            order = np.argsort(-similarity, kind="stable")
            nearest = order[np.sort(np.unique(people[order], return_index=True)[1])][:top]
            ranking = [
                Candidate(entries[at].person, float(similarity[at]), entries[at]) for at in nearest
            ]
            results.append(Identification(probe, ranking, threshold))
        return results

    def _read(self) -> Enrolled:
        return self._check(gallery_file.read(self.path))

    def _check(self, enrolled: Enrolled) -> Enrolled:
        if enrolled.entries and enrolled.model != self.model.identity:
            raise InputError(
                f"{self.path} was made with another model; use that checkpoint, or enroll into a "
                "new gallery"
            )
        return enrolled
