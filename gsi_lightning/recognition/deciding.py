"""Whether a walk is similar enough to be given a name, at a stated rate of false accepts.

How similar a stranger may look is measured on the gallery itself, so that it holds for any sensor.
Some enrolled people are taken out in turn, and identified as strangers among the others.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from jaxtyping import Float
from scipy.special import ndtri, stdtrit
from torch import Tensor

from gsi_lightning.models.calibration import Calibration, from_normal, to_normal
from gsi_lightning.models.distances import Distance, Vectors, similarities
from gsi_lightning.recognition.comparing import Comparer, People

Verdict = Literal["match", "no match", "undecided"]
MIN_PEOPLE = 4
ADVISED_PEOPLE = 6  # From here on, the threshold is low enough for most walks of the enrolled.
MIN_PEOPLE_FOR_BEST = 20  # to go by each stranger's highest similarity alone
MAX_TURNS = 10
MAX_STRANGER_WALKS = 1000
MIN_FALSE_ACCEPTS = 2  # that must be expected among the strangers, to count and not extrapolate
USUAL_SHARE = 0.998  # of walks like the enrolled ones, which must not be called remote
MAX_CROWDING = 1.5  # deviations by which people may look more alike than the validation subjects
OTHERWISE = "If everybody is known to be enrolled, set closed_set=true."


@dataclass(frozen=True)
class Rule:
    """A walk gets a name at `threshold`, and is taken for a stranger's below `doubt`."""

    threshold: float | None
    doubt: float = -math.inf
    basis: str = ""
    advice: str = ""
    """For a walk that lies between the two."""
    max_remoteness: float = math.inf

    def verdict(self, similarity: float, remoteness: float) -> tuple[Verdict, str]:
        """Also says what would help, if it is undecided."""
        if remoteness > self.max_remoteness:
            return "undecided", (
                "The walk is unlike the enrolled ones, so no rate can be promised. Enroll walks "
                f"from its camera, view and kind of clothes. {OTHERWISE}"
            )
        if self.threshold is not None and similarity >= self.threshold:
            return "match", ""
        return ("no match", "") if similarity < self.doubt else ("undecided", self.advice)


@dataclass(frozen=True)
class Strangers:
    """How the walks of enrolled people fared while they were taken out of the gallery."""

    best: Float[Tensor, " walk"]
    """Each one's highest similarity."""
    mean: float
    deviation: float
    """Of their similarities to each of the others, on a scale on which those are normal."""
    remoteness: Float[Tensor, " walk"]
    people: int
    enrolled: int
    distance: Distance

    @classmethod
    def among(
        cls, walks: Vectors, people: People, comparer: Callable[[Vectors, People], Comparer]
    ) -> Strangers:
        enrolled = int(people.max()) + 1
        turn = np.random.default_rng(0).permutation(enrolled)[people] % MAX_TURNS
        best, scores, remoteness, tried = [], [], [], set()
        for number in range(min(enrolled, MAX_TURNS)):
            others = comparer(walks[turn != number], people[turn != number])
            absent = np.flatnonzero(turn == number)[:MAX_STRANGER_WALKS]
            to_people = others.to_people(walks[absent])
            best.append(to_people.amax(dim=1))
            scores.append(to_normal(to_people, others.distance).flatten())
            remoteness.append(others.remoteness(walks[absent]))
            tried.update(people[absent].tolist())
            if len(tried) >= MAX_STRANGER_WALKS:
                break
        deviation, mean = map(float, torch.std_mean(torch.cat(scores)))
        facts = len(tried), enrolled, others.distance
        return cls(torch.cat(best), mean, deviation, torch.cat(remoteness), *facts)

    def rule(self, false_accept: float) -> Rule:
        basis = f"the {self.enrolled} enrolled people"
        spread = float(self.remoteness.std()) * stdtrit(self.people - 1, USUAL_SHARE)
        max_remoteness = float(self.remoteness.mean()) + spread
        if self.people < MIN_PEOPLE_FOR_BEST:
            return self._rule_from_pairs(false_accept, basis, max_remoteness)

        rate = false_accept * (1 - 1 / MAX_TURNS)  # Each met a gallery without one turn's people.
        if self.people * false_accept >= MIN_FALSE_ACCEPTS:
            threshold = float(self.best.quantile(1 - rate, interpolation="higher"))
        else:
            # The largest of many values follows Gumbel's distribution. Half of the rate is kept in
            # reserve for look-alikes, whom so few people may not include.
            deviation, mean = map(float, torch.std_mean(to_normal(self.best, self.distance)))
            quantile = (-math.log(-math.log1p(-rate / 2)) - np.euler_gamma) * math.sqrt(6) / math.pi
            threshold = from_normal(mean + deviation * quantile, self.distance)
        return Rule(threshold, threshold, basis, "", max_remoteness)

    def _rule_from_pairs(self, false_accept: float, basis: str, max_remoteness: float) -> Rule:
        """Few people have too few highest similarities, so those of all pairs are extrapolated.

        Student's distribution allows for look-alikes, and for what so few leave uncertain. Its
        degrees of freedom were chosen on KGBD's training subjects and on KTH's first twelve.
        """
        each_refuses = (1 - false_accept) ** (1 / self.enrolled)
        freedom = np.clip((self.people - 3) ** 2, 3, 7)
        threshold, doubt = (
            from_normal(self.mean + self.deviation * quantile, self.distance)
            for quantile in (stdtrit(freedom, each_refuses), ndtri(each_refuses))
        )
        more = ADVISED_PEOPLE if self.enrolled < ADVISED_PEOPLE else MIN_PEOPLE_FOR_BEST
        advice = (
            f"{self.enrolled} people are too few to be sure of so close a case. Enroll {more} or "
            f"more, or another walk of the first candidate, or give a longer walk. {OTHERWISE}"
        )
        return Rule(threshold, doubt, basis, advice, max_remoteness)


def validation_rule(
    calibration: Calibration, walks: Vectors, people: People, false_accept: float
) -> Rule | None:
    """For a gallery that is too small to calibrate itself, if it looks like the validation walks.

    Under another sensor everybody looks alike, which takes two people to notice.
    """
    different = torch.from_numpy(people[:, None] != people)
    if not different.any():
        return None
    scores = similarities(walks, walks, calibration.distance)[different]
    crowding = float(to_normal(scores, calibration.distance).mean()) - calibration.mean
    if crowding > MAX_CROWDING * calibration.deviation:
        return None
    shifted = calibration.model_copy(update={"mean": calibration.mean + max(crowding, 0)})
    threshold = shifted.threshold(false_accept, len(walks))
    return Rule(threshold, threshold, f"{calibration.subjects} validation subjects")


def too_few_people(enrolled: int) -> Rule:
    advice = (
        f"It takes {MIN_PEOPLE} enrolled people to tell how similar a stranger may look, and "
        f"{ADVISED_PEOPLE} to name most walks. Enroll {ADVISED_PEOPLE - enrolled} more, who may be "
        f"anybody, or set threshold=SIMILARITY. {OTHERWISE}"
    )
    return Rule(None, advice=advice)
