"""Enrolling people, and identifying walks among them."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, cast

import numpy as np
import torch
from jaxtyping import Int

from gsi_lightning.errors import InputError
from gsi_lightning.models.calibration import Calibration
from gsi_lightning.models.distances import Distance, Vectors, similarities
from gsi_lightning.recognition import gallery_file
from gsi_lightning.recognition.gallery_file import Enrolled, Entry, checked_name
from gsi_lightning.recognition.model import Model, WalkEmbedding
from gsi_lightning.recognition.walks import Walk, WalkSource

log = logging.getLogger(__name__)

FALSE_ACCEPT = 0.01
MIN_COHORT = 10  # enrolled people who may stand in for validation subjects
AnyWalk = Walk | WalkSource | WalkEmbedding


@dataclass(frozen=True)
class Candidate:
    person: str
    similarity: float
    """The cosine or, for a model with `distance=euclidean`, minus the distance."""
    entry: Entry = field(repr=False)
    """The person's most similar walk."""


@dataclass(frozen=True)
class Identification:
    """The answer for one walk."""

    probe: WalkEmbedding = field(repr=False)
    ranking: list[Candidate]
    threshold: float | None
    """None if nothing has calibrated it, and then nobody is named."""
    distance: Distance
    calibrated_on: str

    @property
    def verdict(self) -> Literal["match", "no match", "undecided"]:
        if self.threshold is None:
            return "undecided"
        return "match" if self.ranking[0].similarity >= self.threshold else "no match"

    @property
    def person(self) -> str | None:
        return self.ranking[0].person if self.verdict == "match" else None


class Gallery:
    """Enrolled people, in a file that belongs to one model. The first `enroll` makes the file.

    Several processes may write to it. Walks are given as `Walk` objects, paths or arrays.

    Args:
        path: The gallery's file, such as `people.npz`.
        model: From `gsi.load_model`.

    Example:
        >>> gallery = gsi.Gallery("people.npz", gsi.load_model("RUN"))
        >>> gallery.enroll("ann", "ann/1.mp4", "ann/2.mp4")
        >>> gallery.identify("visitor.mp4").person
    """

    def __init__(self, path: str | os.PathLike, model: Model) -> None:
        self.path, self.model = Path(path).expanduser(), model
        if self.path.exists():
            self._read()

    def people(self) -> dict[str, int]:
        """Each enrolled person's number of walks."""
        return self._read().people() if self.path.exists() else {}

    def enroll(self, person: str, *walks: AnyWalk) -> int:
        """Add walks of one person. A walk that is there already is replaced if it now differs.

        Args:
            person: Their name. Letter case and Unicode form do not count.
            *walks: Their walks. Of a file, the longest pass is taken.

        Returns:
            How many of the walks were not yet there in this form.
        """
        return self.enroll_all((person, walk) for walk in walks)

    def enroll_all(self, walks: Iterable[tuple[str, AnyWalk]]) -> int:
        """Like `enroll`, for (person, walk) pairs. It adds all of the walks or none."""
        embedded = [(checked_name(person), self.model.embed_walk(walk)) for person, walk in walks]
        with gallery_file.editing(self.path) as enrolled:
            self._check(enrolled)
            if not enrolled.entries:
                enrolled.distance = self.model.metadata.distance
            enrolled.model = self.model.identity
            entries = [_entry(person, walk, enrolled.distance) for person, walk in embedded]
            added, replaced = enrolled.add(entries)
        if replaced:
            log.info("Replaced %d walks that were enrolled under other settings.", replaced)
        return added

    def remove(self, person: str) -> int:
        """Remove all that is kept of a person, and return the number of their walks."""
        return sum(gallery_file.remove(self.path, person).values())

    def identify(self, walk: AnyWalk, false_accept: float = FALSE_ACCEPT) -> Identification:
        """Rank the enrolled people for a walk, and name the first if they are similar enough.

        Args:
            walk: Of a file, the longest pass is taken.
            false_accept: The share of strangers' walks that may be given a name.

        Returns:
            The `verdict`, the `person` if it is a match, and the `ranking`.
        """
        return self.identify_all([walk], false_accept)[0]

    def identify_all(
        self, walks: Iterable[AnyWalk], false_accept: float = FALSE_ACCEPT, top: int | None = None
    ) -> list[Identification]:
        """Like `identify`, for many walks. Each ranking holds the `top` people, or all."""
        if not 0 < false_accept < 1:
            raise InputError(f"false_accept={false_accept}: give a fraction between 0 and 1")
        enrolled = self._read()
        entries, distance = enrolled.entries, cast(Distance, enrolled.distance)
        if not entries:
            raise InputError(f"{self.path} is empty; enroll someone first")
        vectors = torch.from_numpy(np.stack([entry.vector for entry in entries]))
        vectors = vectors.reshape(len(entries), -1, vectors.shape[-1])
        _, people = np.unique([entry.person for entry in entries], return_inverse=True)
        calibration, basis = self._calibration(vectors, people, distance)
        threshold = calibration.threshold(false_accept, len(entries)) if calibration else None

        results = []
        for probe in map(self.model.embed_walk, walks):
            vector = torch.from_numpy(_vector(probe, distance)).reshape(1, *vectors.shape[1:])
            similarity = similarities(vector, vectors, distance)[0].numpy()
            order = np.argsort(-similarity, kind="stable")
            _, first_places = np.unique(people[order], return_index=True)
            nearest = order[np.sort(first_places)][:top]  # Each person's best walk, best first.
            ranking = [
                Candidate(entries[at].person, float(similarity[at]), entries[at]) for at in nearest
            ]
            results.append(Identification(probe, ranking, threshold, distance, basis))
        return results

    def _calibration(
        self, vectors: Vectors, people: Int[np.ndarray, " walk"], distance: Distance
    ) -> tuple[Calibration | None, str]:
        """How alike strangers look, and on whom that was measured."""
        own = self.model.metadata.calibration
        if own and own.distance == distance:
            return own, f"{own.subjects} validation subjects"
        if people.max() + 1 >= MIN_COHORT:
            return Calibration.fit(vectors, people, distance), "the enrolled people"
        return None, ""

    def _read(self) -> Enrolled:
        enrolled = gallery_file.read(self.path)
        self._check(enrolled)
        return enrolled

    def _check(self, enrolled: Enrolled) -> None:
        identities = [self.model.identity]
        if self.model.metadata.first_format == 1:
            identities.append(self.model.weights_digest)
        if enrolled.entries and enrolled.model not in identities:
            raise InputError(
                f"{self.path} was made with another model; use that checkpoint, or enroll into a "
                "new gallery"
            )


def _vector(walk: WalkEmbedding, distance: str) -> np.ndarray:
    return walk.vector if distance == "cosine" else walk.mean


def _entry(person: str, walk: WalkEmbedding, distance: str) -> Entry:
    vector = _vector(walk, distance)
    return Entry(person, walk.name, walk.content, vector, walk.sample[0], walk.source, walk.reading)
