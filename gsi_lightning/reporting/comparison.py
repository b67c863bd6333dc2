"""Runs grouped by their settings, so that seeds and folds are pooled."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted

from gsi_lightning.evaluation.scores import Scores
from gsi_lightning.reporting.intervals import (
    MIN_PAIRED_SUBJECTS,
    Interval,
    Tallies,
    difference_interval,
    rank1_interval,
)
from gsi_lightning.reporting.record import RunRecord

REPEATS = ("seed", "data.fold")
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

    def mean(self, read: Callable[[Scores], object]) -> np.ndarray:
        """The mean of a curve or matrix over the runs in which it has the same shape."""
        arrays = [np.array(read(scores), float) for scores in self.scores]
        return np.mean([array for array in arrays if array.shape == arrays[0].shape], axis=0)

    def tallies(self, unit: str) -> tuple[list[str], Tallies]:
        """The test subjects' names, and their hits and probes under each seed."""
        names = sorted({name for scores in self.scores for name in scores.details[unit].subjects})
        place = {name: at for at, name in enumerate(names)}
        tallies = np.zeros((len(self.seeds), len(names), 2))
        for seed, folds in enumerate(self.seeds):
            for fold in folds:
                for name, tally in fold.details[unit].subjects.items():
                    tallies[seed, place[name]] += tally
        return names, tallies

    def interval(self, unit: str) -> Interval:
        """95% for Rank-1."""
        return rank1_interval(self.tallies(unit)[1])

    def difference(self, other: RunGroup, unit: str) -> Interval | str:
        """95% for this Rank-1 less the other's or, if they cannot be compared, the reason."""
        own_names, own_tallies = self.tallies(unit)
        other_names, other_tallies = other.tallies(unit)
        if self.first.title != other.first.title or own_names != other_names:
            return "other subjects"
        if self.first.config.get("validation") != other.first.config.get("validation"):
            return "other training subjects: validation differs"
        if self._probe_walks() != other._probe_walks():
            return "other probes"
        if len(own_names) < MIN_PAIRED_SUBJECTS:
            return "too few subjects to tell"
        return difference_interval(own_tallies, other_tallies)

    def _probe_walks(self) -> tuple[float, list[str]]:
        folds = self.seeds[0]
        return sum(fold.metrics["probes/walk"] for fold in folds), folds[0].probe_views


def _probes_behind(key: str, metrics: Mapping[str, float]) -> float:
    """How many probes a metric such as `rank1/walk/nm/cross_view` rests on."""
    _, unit, *rest = key.split("/")
    of_condition = "/".join(["probes", unit, *rest[:1]])
    return metrics.get(of_condition, metrics[f"probes/{unit}"])


def group(runs: Mapping[Path, RunRecord]) -> list[RunGroup]:
    """The finished runs in groups, in natural order. Each is named by what tells it apart."""
    members: dict[str, dict[tuple, RunRecord]] = defaultdict(dict)
    folders: dict[str, Path] = {}
    # A run that was trained comes before one that only scored it again, and has its overrides.
    for folder, run in sorted(runs.items(), key=lambda item: "checkpoint" in item[1].overrides):
        if run.status != "finished":
            continue
        settings = repr(sorted(item for item in run.config.items() if item[0] not in REPEATS))
        folders.setdefault(settings, folder)
        # The same seed and fold again are the same result, and no further evidence.
        repeat = tuple(run.config.get(key) for key in REPEATS)
        known = members[settings].setdefault(repeat, run)
        if run.scores and run.scores.parts and known.scores and not known.scores.parts:
            members[settings][repeat] = known.model_copy(update={"scores": run.scores})

    groups = [list(own.values()) for own in members.values()]
    names = _names([own[0] for own in groups], list(folders.values()))
    named = [RunGroup(name, own) for name, own in zip(names, groups, strict=True)]
    return natsorted(named, key=lambda each: each.name)


def _names(runs: list[RunRecord], folders: list[Path]) -> list[str]:
    """By the overrides that differ, or else by the model, and in the end by the folder."""
    typed = dict.fromkeys(key for run in runs for key in run.overrides if key not in REPEATS)
    differing = [key for key in typed if len({run.overrides.get(key) for run in runs}) > 1]
    names = []
    for run in runs:
        own = [f"{key}={run.overrides[key]}" for key in differing if key in run.overrides]
        names.append(" ".join(own) or _model_name(run))
    return [
        name if names.count(name) == 1 else f"{name} ({folder.name})"
        for name, folder in zip(names, folders, strict=True)
    ]


def _model_name(run: RunRecord) -> str:
    """An experiment's name is shorter than the list of the branches that it fuses."""
    branches = str(run.config["representation"])
    fused = "+" in branches and "representation" not in run.overrides
    return run.overrides.get("experiment", branches) if fused else branches


def best(groups: list[RunGroup]) -> RunGroup | None:
    """The best on validation, if all have been validated on the same data."""
    if len(groups) < 2 or any(each.validation is None for each in groups):
        return None
    if len({_validated_on(each.first) for each in groups}) > 1:
        return None
    return max(groups, key=lambda each: each.validation or 0)


def _validated_on(run: RunRecord) -> tuple:
    return run.title, run.config.get("trained_on"), run.validation.get("probes/walk")
