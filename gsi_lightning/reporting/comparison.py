"""Runs grouped by their settings, so that seeds and folds are pooled."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.scores import UNITS, Detail, Scores
from gsi_lightning.names import label_key, name_key
from gsi_lightning.reporting.intervals import (
    MIN_PAIRED_SUBJECTS,
    Interval,
    Tallies,
    difference_interval,
    rank1_interval,
)
from gsi_lightning.reporting.naming import row_names
from gsi_lightning.reporting.record import REPEATS, RunRecord

CHOSEN_BY = "rank1/cycle"


@dataclass(frozen=True)
class RunGroup:
    """Finished runs that differ only in seed and fold."""

    name: str
    runs: list[RunRecord]

    @property
    def first(self) -> RunRecord:
        return self.runs[0]

    @property
    def scores(self) -> list[Scores]:
        return [run.scores for run in self.runs if run.scores]

    @property
    def seeds(self) -> list[list[Scores]]:
        """For each seed, the scores of its folds."""
        folds = defaultdict(list)
        for run, scores in zip(self.runs, self.scores, strict=True):
            folds[run.config.get("seed")].append(scores)
        return list(folds.values())

    @property
    def validation(self) -> float | None:
        values = [run.validation.get(CHOSEN_BY) for run in self.runs]
        return None if None in values else float(np.mean(np.array(values)))

    def parts(self) -> list[RunGroup]:
        """The parts of a fused model that every run has scored, each as a group of its own."""
        groups = []
        for name in self.scores[0].parts:
            if all(name in scores.parts for scores in self.scores):
                runs = [
                    run.model_copy(update={"scores": scores.parts[name]})
                    for run, scores in zip(self.runs, self.scores, strict=True)
                ]
                groups.append(RunGroup(name, runs))
        return groups

    def metric(self, key: str) -> list[float]:
        """One value for each seed, with its folds pooled by their numbers of probes."""
        pooled = []
        for folds in self.seeds:
            having = [fold.metrics for fold in folds if key in fold.metrics]
            if having:
                values = [metrics[key] for metrics in having]
                probes = [_probes_behind(key, metrics) for metrics in having]
                pooled.append(float(np.average(values, weights=probes)))
        return pooled

    def curve(self, unit: str, read: Callable[[Detail], Sequence]) -> np.ndarray:
        """The mean of the runs that have it, which are weighted by their numbers of probes."""
        having = [scores for scores in self.scores if read(scores.details[unit])]
        if not having:
            return np.zeros(0)
        curves = [read(scores.details[unit]) for scores in having]
        probes = [scores.metrics[f"probes/{unit}"] for scores in having]
        return np.average(np.array(curves), axis=0, weights=probes)

    def tallies(self, unit: str, ending: str = "") -> tuple[list[str], Tallies]:
        """The test subjects' names, and their hits and probes under each seed.

        `ending` is that of a metric's name, such as `/cl`.
        """
        found = []
        for seed, folds in enumerate(self.seeds):
            for detail in (fold.details[unit] for fold in folds):
                own = detail.subjects_by_condition.get(ending, {}) if ending else detail.subjects
                found += [(seed, name, tally) for name, tally in own.items()]
        # Another model's file may spell the names differently, and must give the same order.
        names = sorted({name for _, name, _ in found}, key=lambda name: (label_key(name), name))
        place = {name: at for at, name in enumerate(names)}
        tallies = np.zeros((len(self.seeds), len(names), 2))
        for seed, name, tally in found:
            tallies[seed, place[name]] += tally
        return names, tallies

    def interval(self, unit: str, ending: str = "") -> Interval | None:
        """95% for Rank-1. Runs of release 0.1.0 have none for single conditions."""
        names, tallies = self.tallies(unit, ending)
        return rank1_interval(tallies) if names else None

    def gain_over(self, other: RunGroup, unit: str) -> float:
        """This Rank-1 less the other's."""
        key = f"rank1/{unit}"
        return float(np.mean(self.metric(key)) - np.mean(other.metric(key)))

    def difference(self, other: RunGroup, unit: str) -> Interval | str:
        """95% for this Rank-1 less the other's or, if they cannot be compared, the reason."""
        own_names, own_tallies = self.tallies(unit)
        other_names, other_tallies = other.tallies(unit)
        if list(map(label_key, own_names)) != list(map(label_key, other_names)):
            return "other subjects"
        if {each.first.config.get("validation") for each in (self, other)} == {True, False}:
            return "other training subjects: validation differs"
        if not self.has_probes_of(other):
            return "other probes"
        if unit == "cycle" and self.has_cycles != other.has_cycles:
            return "only one has cycles"
        if len(own_names) < MIN_PAIRED_SUBJECTS:
            return "too few subjects to tell"
        return difference_interval(own_tallies, other_tallies)

    def has_probes_of(self, other: RunGroup) -> bool:
        """Two datasets may use the same names for other walks. A file of embeddings names none."""
        pair = self, other
        sources = {
            (each.first.config.get("data.name"), each.first.config.get("data.seed"))
            for each in pair
            if not each.first.is_outside
        }
        if len(sources) > 1:
            return False
        if all(scores.facts for each in pair for scores in each.scores):
            return self._probe_digests() == other._probe_digests()
        return self._probe_counts() == other._probe_counts()

    @property
    def has_cycles(self) -> bool:
        """Where each walk is one probe, the scores of cycles only repeat those of walks."""
        return any(map(_has_cycles, self.scores))

    def _probe_digests(self) -> set[str]:
        return {scores.facts.probe_digest for scores in self.scores if scores.facts}

    def _probe_counts(self) -> tuple[float, list[str]]:
        """All that a run of release 0.1.0 tells of its probes."""
        folds = self.seeds[0]
        return sum(fold.metrics["probes/walk"] for fold in folds), folds[0].probe_views


def _has_cycles(scores: Scores) -> bool:
    if scores.missed:  # These count against the walks alone, so the two scores always differ.
        return scores.metrics["probes/cycle"] != scores.metrics["probes/walk"] - len(scores.missed)
    return scores.details["walk"] != scores.details["cycle"]


def _probes_behind(key: str, metrics: Mapping[str, float]) -> float:
    """How many probes a metric such as `rank1/walk/nm/cross_view` rests on."""
    _, unit, *rest = key.split("/")
    of_condition = "/".join(["probes", unit, *rest[:1]])
    return metrics.get(of_condition, metrics[f"probes/{unit}"])


def group(runs: Mapping[Path, RunRecord]) -> list[RunGroup]:
    """The finished runs in groups, in the order given. Each is named by what tells it apart."""
    members: dict[str, dict[tuple, RunRecord]] = defaultdict(dict)
    folders: dict[str, Path] = {}
    for folder, run in runs.items():
        if run.status != "finished":
            continue
        settings = repr(sorted(item for item in run.config.items() if item[0] not in REPEATS))
        folders.setdefault(settings, folder)
        # The same seed and fold again are the same result, and no further evidence.
        repeat = tuple(run.config.get(key) for key in REPEATS)
        known = members[settings].setdefault(repeat, run)
        members[settings][repeat] = _merged(known, run)

    groups = [list(own.values()) for own in members.values()]
    names = row_names([own[0] for own in groups], list(folders.values()))
    return list(map(RunGroup, names, groups, strict=True))


def _merged(first: RunRecord, second: RunRecord) -> RunRecord:
    """Of a run and a later scoring of it: the settings as they were typed, and the most scores."""
    trained = min(first, second, key=lambda run: "checkpoint" in run.overrides)
    scores = [run.scores for run in (first, second) if run.scores]
    fullest = max(scores, key=lambda each: (bool(each.facts), bool(each.parts)))
    return trained.model_copy(update={"scores": fullest})


def renamed(groups: list[RunGroup], names: Sequence[str]) -> list[RunGroup]:
    """With the user's names, one for each row."""
    if len(names) != len(groups):
        raise InputError(
            f"names has {len(names)} entries, but the report has {len(groups)} rows; give one "
            f"for each of these, in this order: {_listed(groups)}"
        )
    if len(set(filter(None, map(name_key, names)))) < len(names):
        raise InputError("names has an empty or repeated entry; give each row a name of its own")
    return [replace(each, name=name) for each, name in zip(groups, names, strict=True)]


def reference_among(groups: list[RunGroup], name: str | None) -> RunGroup:
    """The row that the user names, or else the best on validation, or else the first."""
    if name is None:
        return best(groups) or groups[0]
    for each in groups:
        if name_key(each.name) == name_key(name):
            return each
    raise InputError(f"reference={name} is not a row; choose one of: {_listed(groups)}")


def _listed(groups: list[RunGroup]) -> str:
    return "; ".join(each.name for each in groups)


def datasets(groups: list[RunGroup]) -> str:
    """What the scores are on. A file of embeddings goes with any run that has its probes."""
    own = [each for each in groups if not each.first.is_outside]
    outside = [each for each in groups if each.first.is_outside]
    unmatched = [each for each in outside if not any(map(each.has_probes_of, own))]
    return ", ".join(dict.fromkeys(each.first.dataset for each in own + unmatched))


def units(groups: list[RunGroup]) -> tuple[str, ...]:
    return UNITS if any(each.has_cycles for each in groups) else UNITS[:1]


def conditions(groups: list[RunGroup]) -> list[str]:
    """Those of any run. The gallery's own comes first."""
    named = [name for each in groups for scores in each.scores for name in scores.conditions]
    base = gallery_condition(groups)
    return sorted(filter(None, dict.fromkeys(named)), key=lambda name: name != base)


def gallery_condition(groups: list[RunGroup]) -> str:
    """It is empty unless all runs agree on it."""
    found = {
        scores.facts.gallery_condition if scores.facts else scores.conditions[0]
        for each in groups
        for scores in each.scores
    }
    return found.pop() if len(found) == 1 else ""


def crosses_views(groups: list[RunGroup]) -> bool:
    """Whether the headline is a mean over pairs of different views."""
    return any(len(each.scores[0].gallery_views) > 1 for each in groups)


def best(groups: list[RunGroup]) -> RunGroup | None:
    """The best on validation, if all have been validated on the same data."""
    if len(groups) < 2 or any(each.validation is None for each in groups):
        return None
    if len({_validated_on(each.first) for each in groups}) > 1:
        return None
    return max(groups, key=lambda each: each.validation or 0)


def _validated_on(run: RunRecord) -> tuple:
    return run.title, run.config.get("trained_on"), run.validation.get("probes/walk")
