"""Runs grouped into settings, with their spread over seeds and over subjects."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from natsort import natsorted

from gsi_lightning.evaluation.scores import Scores
from gsi_lightning.reporting.record import RunRecord

REPEATS = ("seed", "data.fold")
RESAMPLES = 2000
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

    def parts(self) -> list["RunGroup"]:
        """The parts of a fused model that every run has scored, each as a setting of its own."""
        runs = list(zip(self.runs, self.scores, strict=True))
        return [
            RunGroup(name, [run.model_copy(update={"scores": s.parts[name]}) for run, s in runs])
            for name in self.scores[0].parts
            if all(name in scores.parts for scores in self.scores)
        ]

    def metric(self, key: str) -> list[float]:
        """One value for each seed, with its folds pooled by their numbers of probes."""
        _, unit, *rest = key.split("/")
        values = []
        for folds in self.seeds:
            if found := [fold.metrics for fold in folds if key in fold.metrics]:
                own = "/".join(["probes", unit, *rest[:1]])
                sizes = [metrics.get(own, metrics[f"probes/{unit}"]) for metrics in found]
                values.append(float(np.average([metrics[key] for metrics in found], weights=sizes)))
        return values

    def mean(self, read: Callable[[Scores], object]) -> np.ndarray:
        """The mean of a curve or matrix over the runs in which it has the same shape."""
        arrays = [np.array(read(scores), float) for scores in self.scores]
        return np.mean([array for array in arrays if array.shape == arrays[0].shape], axis=0)

    def tallies(self, unit: str) -> tuple[list[str], Float[np.ndarray, "seed subject 2"]]:
        """Hits and probes of each test subject."""
        names = sorted({name for scores in self.scores for name in scores.details[unit].subjects})
        blank = (0.0, 0.0)
        return names, np.array(
            [
                np.sum([[f.details[unit].subjects.get(n, blank) for n in names] for f in folds], 0)
                for folds in self.seeds
            ]
        )

    def interval(self, unit: str) -> tuple[float, float]:
        """95% for Rank-1, from resampling the test subjects and the seeds."""
        return _middle(self._resampled(unit, stream=0))

    def difference(self, other: "RunGroup", unit: str) -> tuple[float, float] | None:
        """95% for this Rank-1 less the other's, if they were scored on the same subjects."""
        if self.first.title != other.first.title or self.tallies(unit)[0] != other.tallies(unit)[0]:
            return None
        return _middle(self._resampled(unit, stream=0) - other._resampled(unit, stream=1))

    def _resampled(self, unit: str, stream: int) -> Float[np.ndarray, " resample"]:
        _, tallies = self.tallies(unit)
        seeds, subjects = (
            np.random.default_rng(entropy).multinomial(size, np.full(size, 1 / size), RESAMPLES)
            for entropy, size in zip((1 + stream, 0), tallies.shape, strict=False)
        )
        hits, probes = (((seeds @ tallies[..., at]) * subjects).sum(axis=1) for at in (0, 1))
        return np.asarray(hits / probes.clip(min=1e-9))


def _middle(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def group(runs: Mapping[Path, RunRecord]) -> list[RunGroup]:
    """Settings in natural order, each named by the overrides that tell it from the others."""
    groups: dict[str, dict[Path, RunRecord]] = defaultdict(dict)
    for folder, run in runs.items():
        if run.status == "finished":
            rest = sorted((key, value) for key, value in run.config.items() if key not in REPEATS)
            groups[repr(rest)][folder] = run
    firsts = [next(iter(members.items())) for members in groups.values()]
    keys = [
        key
        for key in dict.fromkeys(key for _, run in firsts for key in run.overrides)
        if key not in REPEATS and len({run.overrides.get(key) for _, run in firsts}) > 1
    ]
    names = [
        " ".join(f"{key}={run.overrides[key]}" for key in keys if key in run.overrides)
        or _model_name(run)
        for _, run in firsts
    ]
    settings = [
        RunGroup(name if names.count(name) == 1 else f"{name} ({folder.name})", [*members.values()])
        for name, (folder, _), members in zip(names, firsts, groups.values(), strict=True)
    ]
    return natsorted(settings, key=lambda setting: setting.name)


def _model_name(run: RunRecord) -> str:
    """An experiment's name is shorter than the list of the branches that it fuses."""
    branches = str(run.config["representation"])
    fused = "+" in branches and "representation" not in run.overrides
    return run.overrides.get("experiment", branches) if fused else branches


def best(settings: list[RunGroup]) -> RunGroup | None:
    """The best on validation, if all have been validated on the same data."""
    if len(settings) < 2 or len({setting.first.title for setting in settings}) > 1:
        return None
    if any(setting.validation is None for setting in settings):
        return None
    return max(settings, key=lambda setting: setting.validation or 0)
