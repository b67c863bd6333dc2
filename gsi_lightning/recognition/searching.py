"""The enrolled walks, made ready to identify others among them."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import cast

import numpy as np
import torch

from gsi_lightning.models.distances import Distance
from gsi_lightning.recognition import deciding
from gsi_lightning.recognition.comparing import BranchSpan, Comparer
from gsi_lightning.recognition.deciding import Rule, Strangers, Verdict
from gsi_lightning.recognition.gallery_file import Enrolled, Entry
from gsi_lightning.recognition.model import Model, WalkEmbedding


@dataclass(frozen=True)
class Candidate:
    """One enrolled person in the ranking for a walk."""

    person: str
    """The name under which they were enrolled."""
    similarity: float
    """The cosine or, for a model with `distance=euclidean`, minus the distance."""
    entry: Entry = field(repr=False)
    """The person's most similar walk."""


@dataclass(frozen=True)
class Identification:
    """The answer for one walk, from `Gallery.identify`."""

    probe: WalkEmbedding = field(repr=False)
    """The embedding of the walk that was identified."""
    ranking: list[Candidate]
    """The enrolled people, with the most similar first."""
    verdict: Verdict
    """`match`, `no match` or `undecided`."""
    advice: str
    """What would help, if the verdict is `undecided`."""
    threshold: float | None
    """The similarity needed for a name. It is None among too few people, and in a closed set."""
    distance: Distance
    """`cosine` or `euclidean`."""
    calibrated_on: str
    """In words, the people on whom the threshold was measured."""
    branch_similarities: dict[str, float] = field(repr=False)
    """Each branch's part of the first candidate's similarity. They add up to it."""

    @property
    def person(self) -> str | None:
        """The first candidate's name if the verdict is `match`, and otherwise None."""
        return self.ranking[0].person if self.verdict == "match" else None


class Search:
    """With `adapt`, walks are compared after centring and whitening on the enrolled ones."""

    def __init__(self, enrolled: Enrolled, model: Model, adapt: bool) -> None:
        self.entries, self.distance = enrolled.entries, cast(Distance, enrolled.distance)
        vectors = torch.from_numpy(np.stack([entry.vector for entry in self.entries]))
        self.walks = vectors.reshape(len(vectors), -1, vectors.shape[-1])
        names, self.people = np.unique([each.person for each in self.entries], return_inverse=True)
        self.enrolled = len(names)

        self.calibration = model.metadata.calibration
        if self.calibration and self.calibration.distance != self.distance:
            self.calibration = None
        is_small = self.enrolled < deciding.ADVISED_PEOPLE
        self.by_validation = is_small and self._validation_rule(false_accept=0.5) is not None
        # The validation subjects were compared as the model gives them.
        adapt = adapt and self.enrolled >= deciding.MIN_PEOPLE and not self.by_validation
        self.new_comparer = partial(
            Comparer, branches=_branches(model), distance=self.distance, adapt=adapt
        )
        self.comparer = self.new_comparer(self.walks, self.people)

    @cached_property
    def strangers(self) -> Strangers:
        return Strangers.among(self.walks, self.people, self.new_comparer)

    def rule(self, false_accept: float) -> Rule:
        if self.by_validation:
            return cast(Rule, self._validation_rule(false_accept))
        if self.enrolled < deciding.MIN_PEOPLE:
            return deciding.too_few_people(self.enrolled)
        return self.strangers.rule(false_accept)

    def identify(self, probe: WalkEmbedding, rule: Rule | None, top: int | None) -> Identification:
        """Without a rule, the first candidate is named whatever their similarity."""
        vector = torch.from_numpy(probe.compared(self.distance)).reshape(1, *self.walks.shape[1:])
        similarity = self.comparer.to_walks(vector)[0].numpy()
        order = np.argsort(-similarity, kind="stable")
        _, first_places = np.unique(self.people[order], return_index=True)
        nearest = order[np.sort(first_places)][:top]  # Each person's best walk, best first.
        ranking = [
            Candidate(self.entries[at].person, float(similarity[at]), self.entries[at])
            for at in nearest
        ]
        verdict: Verdict = "match"
        advice = ""
        # The very recording that was enrolled cannot be a stranger's.
        if rule and ranking[0].entry.content != probe.content:
            remoteness = float(self.comparer.remoteness(vector))
            verdict, advice = rule.verdict(ranking[0].similarity, remoteness)
        threshold, basis = (rule.threshold, rule.basis) if rule else (None, "")
        by_branch = self.comparer.by_branch(vector, int(nearest[0]))
        return Identification(
            probe, ranking, verdict, advice, threshold, self.distance, basis, by_branch
        )

    def _validation_rule(self, false_accept: float) -> Rule | None:
        if self.calibration is None:
            return None
        return deciding.validation_rule(self.calibration, self.walks, self.people, false_accept)


def _branches(model: Model) -> dict[str, BranchSpan]:
    weights = {name: each.weight for name, each in model.embedder.config.representation.items()}
    return {
        name: BranchSpan(shape.numel(), weights[name] / sum(weights.values()))
        for name, shape in model.embedder.shapes.items()
    }
