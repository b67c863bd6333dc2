"""The tables that follow a report's answer. Every score is in per cent."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np
from natsort import natsorted

from gsi_lightning.evaluation.open_set import GALLERY_SIZES, REPORTED_RATES, SIZE_METRIC
from gsi_lightning.names import label_key
from gsi_lightning.reporting.comparison import (
    RunGroup,
    best,
    conditions,
    crosses_views,
    datasets,
    gallery_condition,
    units,
)
from gsi_lightning.reporting.intervals import Interval
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.reporting.table import Table

METRICS = {
    "rank1": "Rank-1",
    "rank5": "Rank-5",
    "map": "mAP",
    "minp": "mINP",
    "eer": "EER",
    "accuracy": "Classifier",
}
VIEW_MEANS = {"/cross_view": "cross-view", "/same_view": "same view", "/all_views": "all views"}


def percent(values: list[float]) -> str:
    """The mean over seeds and, for several, their deviation."""
    if not values:
        return ""
    spread = f" ± {100 * np.std(values, ddof=1):.1f}" if len(values) > 1 else ""
    return f"{100 * np.mean(values):.1f}{spread}"


def span(interval: Interval | None) -> str:
    return "{:.1f} to {:.1f}".format(*np.multiply(interval, 100)) if interval else ""


def with_best(
    table: Table,
    groups: list[RunGroup],
    lowest: Collection[str] = (),
    skipped: Collection[str] = (),
) -> Table:
    """Scores on different probes have no best."""
    is_contest = all(map(groups[0].has_probes_of, groups[1:]))
    return table.with_best(lowest, skipped) if is_contest else table


def _by_unit(groups: list[RunGroup]) -> list[tuple[RunGroup, str]]:
    """Each setting per walk, and then those that have cycles per cycle."""
    of_cycles = [(group, "cycle") for group in groups if group.has_cycles]
    return [(group, "walk") for group in groups] + of_cycles


def summary(groups: list[RunGroup]) -> Table:
    keys = [key for key in METRICS if any(s.metric(f"{key}/walk") for s in groups)]
    rows = [
        [
            group.name,
            unit,
            str(len(group.seeds)),
            str(sum(fold.metrics[f"probes/{unit}"] for fold in group.seeds[0])),
            *(percent(group.metric(f"{key}/{unit}")) for key in keys),
            span(group.interval(unit)),
        ]
        for group, unit in _by_unit(groups)
    ]
    header = ["Setting", "Per", "Seeds", "Probes", *(METRICS[key] for key in keys), "Rank-1, 95%"]
    note = (
        "Rank-5, the mean average precision (mAP) and the mean inverse negative penalty (mINP) "
        "rank gallery walks, as is usual in the field. EER is the equal error rate. The interval "
        "resamples test subjects and seeds, and ± is the deviation over seeds."
    )
    if crosses_views(groups):
        note = f"These are cross-view means over the conditions. {note}"
    if len({each.first.config.get("validation") for each in groups} - {None}) > 1:
        note += " Settings with validation=true were trained on fewer subjects than the others."
    title = f"Scores on {datasets(groups)} (%)"
    table = Table("summary", title, header, rows, note, text_columns=2)
    return with_best(table, groups, lowest=["EER"], skipped=["Seeds", "Probes", "Rank-1, 95%"])


def open_set(groups: list[RunGroup]) -> Iterator[Table]:
    columns = {name: f"At {rate:.0%} of strangers" for name, rate in REPORTED_RATES.items()}
    title = f"Enrolled people's probes that are named rightly on {datasets(groups)} (%)"
    note = (
        "At the threshold that names so many strangers' probes. Each probe also plays a stranger, "
        "with its subject taken out of the gallery. The threshold is chosen on these same probes."
    )
    yield from _metric_table("open_set", title, columns, groups, note)


def by_gallery_size(groups: list[RunGroup]) -> Iterator[Table]:
    columns = {f"{SIZE_METRIC}{size}": f"{size} people" for size in GALLERY_SIZES}
    title = f"Rank-1 on {datasets(groups)} with fewer people in the gallery (%)"
    note = "The mean over all galleries of that size that hold the probe's subject."
    yield from _metric_table("gallery_size", title, columns, groups, note)


def _metric_table(
    name: str, title: str, columns: dict[str, str], groups: list[RunGroup], note: str
) -> Iterator[Table]:
    """Of the metrics among `columns` that any run has. Without one there is no table."""
    keys = [key for key in columns if any(group.metric(f"{key}/walk") for group in groups)]
    if not keys:
        return
    rows = [
        [group.name, unit, *(percent(group.metric(f"{key}/{unit}")) for key in keys)]
        for group, unit in _by_unit(groups)
    ]
    header = ["Setting", "Per", *(columns[key] for key in keys)]
    yield with_best(Table(name, title, header, rows, note, text_columns=2), groups)


def comparison(groups: list[RunGroup], reference: RunGroup) -> Iterator[Table]:
    if len(groups) < 2:
        return
    header = ["Setting"]
    rows = [[group.name] for group in groups]
    if any(group.validation is not None for group in groups):
        header.append("Validation")
        for row, group in zip(rows, groups, strict=True):
            row.append(percent([] if group.validation is None else [group.validation]))
    for unit in units(groups):
        header += [f"Per {unit}", f"{unit.title()}s, 95%"]
        for row, group in zip(rows, groups, strict=True):
            row += _against(reference, group, unit)
    note = "No setting is named best: that takes validation=true, on one dataset."
    chosen = best(groups)
    if chosen:
        note = f"Best on validation, by Rank-1 per cycle: {chosen.name}."
    title = f"Rank-1 on {datasets(groups)} against {reference.name}, paired by subject (points)"
    yield Table("comparison", title, header, rows, note)


def _against(reference: RunGroup, group: RunGroup, unit: str) -> list[str]:
    """The difference in Rank-1, and what its interval says."""
    bounds = "reference" if group is reference else group.difference(reference, unit)
    if isinstance(bounds, str):
        return ["", bounds]
    low, high = np.multiply(bounds, 100)
    verdict = "better" if low > 0 else "worse" if high < 0 else "within the noise"
    gain = 100 * group.gain_over(reference, unit)
    return [f"{gain:+z.1f}", f"{verdict} ({low:+z.1f} to {high:+z.1f})"]


def branches(groups: list[RunGroup]) -> Iterator[Table]:
    for number, whole in enumerate(groups, 1):
        parts = whole.parts()
        if not parts:
            continue
        names = conditions([whole])
        rows = [
            [
                "all" if part is whole else part.name,
                unit,
                percent(part.metric(f"rank1/{unit}")),
                *_against(whole, part, unit),
                *(percent(part.metric(f"rank1/{unit}/{name}")) for name in names),
            ]
            for part, unit in _by_unit([whole, *parts])
        ]
        header = ["Branches", "Per", "Rank-1", "Change", "Change, 95%", *names]
        title = f"{whole.name}: what each branch adds on {whole.first.dataset} (%)"
        yield Table(f"branches_{number}", title, header, rows, text_columns=2)


def covariates(groups: list[RunGroup], unit: str) -> Iterator[Table]:
    """Rank-1 by condition for each way of pairing views, and then what each condition costs."""
    names = conditions(groups)
    if not names and not crosses_views(groups):
        return
    pairings = VIEW_MEANS if crosses_views(groups) else {"": "all"}
    if any(group.metric("rank1/walk/pooled") for group in groups):
        pairings = pairings | {"/pooled": "pooled"}
    endings = [f"/{name}" for name in names] or [""]
    label_headings = ["Setting", "Views"] if len(pairings) > 1 else ["Setting"]
    rows, drops = [], []
    for pairing, views in pairings.items():
        for group in groups:
            values = [group.metric(f"rank1/{unit}{ending}{pairing}") for ending in endings]
            labels = [group.name, views][: len(label_headings)]
            rows.append([*labels, *map(percent, values)])
            drops.append([*labels, *(_drop(values[0], other) for other in values[1:])])

    title = f"Rank-1 per {unit} on {datasets(groups)}, by condition (%)"
    header = [*label_headings, *(names or ["Rank-1"])]
    table = Table(f"covariates_{unit}", title, header, rows, text_columns=len(label_headings))
    yield with_best(table, groups)
    # Without probes in the gallery's own condition, there is nothing to drop from.
    if len(names) > 1 and names[0] == gallery_condition(groups):
        title = f"Drop in Rank-1 per {unit} on {datasets(groups)}, from {names[0]} (points)"
        note = f"The gallery's condition is {names[0]}. Percentages are shares of its score."
        header = [*label_headings, *names[1:]]
        yield Table(f"drops_{unit}", title, header, drops, note, text_columns=len(label_headings))


def _drop(base: list[float], other: list[float]) -> str:
    if not other or not any(base):
        return ""
    drop = np.mean(base) - np.mean(other)
    return f"{100 * drop:z.1f} ({drop / np.mean(base):z.0%})"


def by_subject(groups: list[RunGroup]) -> Table:
    unit = units(groups)[-1]
    spellings: dict[str, str] = {}
    columns = []
    for group in groups:
        names, tallies = group.tallies(unit)
        shown = [spellings.setdefault(label_key(name), name) for name in names]
        columns.append(dict(zip(shown, np.divide(*tallies.sum(axis=0).T), strict=True)))
    rows = [
        [name, *(percent([column[name]] if name in column else []) for column in columns)]
        for name in natsorted(spellings.values())
    ]
    title = f"Rank-1 per {unit} of each test subject of {datasets(groups)} (%)"
    return Table("subjects", title, ["Subject", *(group.name for group in groups)], rows)


def results(groups: list[RunGroup]) -> Table:
    """Every number of every run, as a fraction or a count, for the user's own analysis."""
    rows = []
    for group in groups:
        for run in group.runs:
            repeat = [str(run.config.get("seed", "")), str(run.config.get("data.fold", 0))]
            validation = {f"validation/{key}": value for key, value in run.validation.items()}
            parts = run.scores.parts if run.scores else {}
            settings = {group.name: run.metrics | validation}
            settings |= {f"{group.name}, {name}": own.metrics for name, own in parts.items()}
            for setting, metrics in settings.items():
                for key, value in metrics.items():
                    number = int(value) if key.endswith("synthetic") else value
                    rows.append([setting, *repeat, key, str(number)])
    return Table("results", "", ["setting", "seed", "fold", "metric", "value"], rows)


def failures(runs: Mapping[Path, RunRecord]) -> Iterator[Table]:
    rows = [[path.name, r.status, r.error] for path, r in runs.items() if r.status != "finished"]
    if rows:
        note = "Running the same command again does only these."
        header = ["Run", "Status", "Error"]
        yield Table("failures", "Runs without a result", header, rows, note, text_columns=3)


def provenance(groups: list[RunGroup]) -> Table:
    facts = dict.fromkeys(fact for s in groups for run in s.runs for fact in run.provenance.items())
    rows = sorted(map(list, facts))
    return Table("provenance", "Data and software", ["What", "Value"], rows, text_columns=2)
