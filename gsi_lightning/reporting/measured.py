"""What a report's scores rest on: the models, the people, the gallery and the conditions."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from gsi_lightning.reporting import comparison
from gsi_lightning.reporting.comparison import RunGroup
from gsi_lightning.reporting.table import Table
from gsi_lightning.reporting.vocabulary import CONDITIONS, INPUTS, title_of

MAX_NAMED_WALKS = 8
FIXED_BACKBONES = {"flatten": "plain features", "oriented_gradients": "oriented gradients"}


def measured_table(groups: list[RunGroup]) -> Table:
    facts: dict[str, Callable[[RunGroup], str]] = {
        "Input": _input,
        "Backbone": _backbone,
        "Trained on": _training,
        "Gallery": _gallery,
        "Probes": _probes,
        "Distance": _distance,
        "Chance": _chance,
        "Repeats": _repeats,
    }
    rows = [[name, _of_each(groups, describe)] for name, describe in facts.items()]
    rows += _conditions(groups)
    known = [row for row in rows if row[1]]
    return Table("measured", "What was measured", ["What", "Value"], known, text_columns=2)


def _of_each(groups: list[RunGroup], describe: Callable[[RunGroup], str]) -> str:
    """Said once if it holds for all settings. Otherwise each value names its settings."""
    holders = defaultdict(list)
    for group in groups:
        holders[describe(group)].append(group.name)
    if len(holders) == 1:
        return next(iter(holders))
    holders.pop("", None)
    return "\n".join(f"{value} ({'; '.join(names)})" for value, names in holders.items())


def _input(group: RunGroup) -> str:
    if group.first.is_outside:
        return "a file of embeddings"
    names = str(group.first.config["representation"])
    return ", ".join(INPUTS.get(name, name) for name in names.split("+"))


def _backbone(group: RunGroup) -> str:
    config = group.first.config
    names = []
    for key, value in config.items():
        if key.startswith("branch.") and key.endswith(".backbone.class"):
            pretrained = config.get(key.removesuffix("class") + "name")
            names.append(pretrained or FIXED_BACKBONES.get(value) or title_of(value))
    return ", ".join(dict.fromkeys(names))


def _training(group: RunGroup) -> str:
    config = group.first.config
    counts = [run.training_subjects for run in group.runs if run.training_subjects]
    if not counts:
        return ""
    if "trained_on" in config:
        dataset = config["trained_on"].rpartition(" ")[0]
        is_simulated = dataset in ("synthetic", "varied", "demo")
        whom = "simulated people" if is_simulated else f"people of {title_of(dataset)}"
        return f"{_range(counts)} {whom}"
    if config.get("data.protocol.closed_set"):
        return f"the gallery walks of the same {_range(counts)} people"
    return f"{_range(counts)} other people"


def _gallery(group: RunGroup) -> str:
    facts = [scores.facts for scores in group.scores if scores.facts]
    if not facts:
        return ""
    walks = _range(each.gallery_walks for each in facts)
    people = _range(each.people for each in facts)
    text = f"{walks} walks of {people} people"
    if len(group.seeds[0]) > 1:
        text += " in each fold"
    names = group.first.config.get("data.protocol.gallery") or []
    if 0 < len(names) <= MAX_NAMED_WALKS:
        text += f", namely {', '.join(map(str, names))}"
    views = len(group.scores[0].gallery_views)
    return f"{text}, in {views} views that are each searched alone" if views > 1 else text


def _probes(group: RunGroup) -> str:
    folds = group.seeds[0]
    text = f"{sum(fold.metrics['probes/walk'] for fold in folds):,} walks"
    if group.has_cycles:
        text += f" with {sum(fold.metrics['probes/cycle'] for fold in folds):,} cycles"
    missed = sum(len(fold.missed) for fold in folds)
    return f"{text}; {missed} walks gave no cycle, and count as misses" if missed else text


def _distance(group: RunGroup) -> str:
    return str(group.first.config.get("distance", ""))


def _chance(group: RunGroup) -> str:
    folds = [fold for fold in group.seeds[0] if fold.facts]
    if not folds:
        return ""
    chances = [1 / fold.facts.people for fold in folds if fold.facts]
    chance = np.average(chances, weights=[fold.metrics["probes/walk"] for fold in folds])
    return f"{100 * chance:.2g}% Rank-1" if chance < 0.01 else f"{chance:.1%} Rank-1"


def _repeats(group: RunGroup) -> str:
    if group.first.is_outside:
        return ""
    seeds, folds = len(group.seeds), len(group.seeds[0])
    text = "one seed" if seeds == 1 else f"{seeds} seeds"
    return f"{text}, {folds} folds" if folds > 1 else text


def _conditions(groups: list[RunGroup]) -> list[list[str]]:
    """Each condition that has a known meaning, or that is the gallery's."""
    meanings: dict[str, str] = {}
    for group in groups:
        meanings |= CONDITIONS.get(group.first.config.get("data.name", ""), {})
    of_gallery = comparison.gallery_condition(groups)
    rows = []
    for name in comparison.conditions(groups):
        parts = [meanings.get(name), "as in the gallery" if name == of_gallery else None]
        rows.append([f"Condition {name}", ", ".join(filter(None, parts))])
    return rows


def _range(counts: Iterable[int]) -> str:
    """Folds may differ a little."""
    ordered = sorted(set(counts))
    return f"{ordered[0]:,}" if len(ordered) == 1 else f"{ordered[0]:,} to {ordered[-1]:,}"
