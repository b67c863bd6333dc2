"""The tables of a report. Every score is in per cent."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from natsort import natsorted

from gsi_lightning.evaluation.open_set import GALLERY_SIZES, REPORTED_RATES, SIZE_METRIC
from gsi_lightning.evaluation.scores import UNITS
from gsi_lightning.reporting.comparison import RunGroup, best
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


def datasets(groups: list[RunGroup]) -> str:
    return ", ".join(dict.fromkeys(group.first.title for group in groups))


def units(groups: list[RunGroup]) -> tuple[str, ...]:
    """Where no walk was cut into cycles, the scores of cycles only repeat those of walks."""
    differ = (s.details["walk"] != s.details["cycle"] for group in groups for s in group.scores)
    return UNITS if any(differ) else UNITS[:1]


def _crossing(groups: list[RunGroup]) -> bool:
    return any(len(group.scores[0].gallery_views) > 1 for group in groups)


def summary(groups: list[RunGroup]) -> Table:
    keys = [key for key in METRICS if any(s.metric(f"{key}/walk") for s in groups)]
    rows = [
        [
            group.name,
            unit,
            str(len(group.seeds)),
            str(sum(fold.metrics[f"probes/{unit}"] for fold in group.seeds[0])),
            *(percent(group.metric(f"{key}/{unit}")) for key in keys),
            "{:.1f} to {:.1f}".format(*np.multiply(group.interval(unit), 100)),
        ]
        for unit in units(groups)
        for group in groups
    ]
    header = ["Setting", "Per", "Seeds", "Probes", *(METRICS[key] for key in keys), "Rank-1, 95%"]
    note = "The interval resamples test subjects and seeds; ± is the deviation over seeds."
    if _crossing(groups):
        note = f"Cross-view means over conditions, identical views excluded. {note}"
    if len({each.first.config.get("validation") for each in groups} - {None}) > 1:
        note += " Settings with validation=true were trained on fewer subjects than the others."
    return Table("summary", f"Scores on {datasets(groups)} (%)", header, rows, note)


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
        for unit in units(groups)
        for group in groups
    ]
    yield Table(name, title, ["Setting", "Per", *(columns[key] for key in keys)], rows, note)


def comparison(groups: list[RunGroup]) -> Iterator[Table]:
    if len(groups) < 2:
        return
    chosen = best(groups)
    reference, rows = chosen or groups[0], []
    for group in groups:
        row = [group.name, percent([] if group.validation is None else [group.validation])]
        for unit in UNITS:
            row += _against(reference, group, unit)
        rows.append(row)
    header = ["Setting", "Validation", "Per walk", "Walks, 95%", "Per cycle", "Cycles, 95%"]
    note = f"Best on validation, by Rank-1 per cycle: {reference.name}."
    if not chosen:
        note = "No setting is named best: that takes validation=true, on one dataset."
    title = f"Rank-1 on {datasets(groups)} against {reference.name}, paired by subject (points)"
    yield Table("comparison", title, header, rows, note)


def _against(reference: RunGroup, group: RunGroup, unit: str) -> list[str]:
    """The difference in Rank-1, and what its interval says."""
    bounds = "reference" if group is reference else group.difference(reference, unit)
    if isinstance(bounds, str):
        return ["", bounds]
    own, other = (np.mean(each.metric(f"rank1/{unit}")) for each in (group, reference))
    low, high = np.multiply(bounds, 100)
    verdict = "better" if low > 0 else "worse" if high < 0 else "within the noise"
    return [f"{100 * (own - other):+.1f}", f"{verdict} ({low:+.1f} to {high:+.1f})"]


def branches(groups: list[RunGroup]) -> Iterator[Table]:
    for number, whole in enumerate(groups, 1):
        parts = whole.parts()
        if not parts:
            continue
        conditions = [name for name in whole.scores[0].conditions if name]
        rows = [
            [
                "all" if part is whole else part.name,
                unit,
                percent(part.metric(f"rank1/{unit}")),
                *_against(whole, part, unit),
                *(percent(part.metric(f"rank1/{unit}/{name}")) for name in conditions),
            ]
            for unit in UNITS
            for part in (whole, *parts)
        ]
        header = ["Branches", "Per", "Rank-1", "Change", "Change, 95%", *conditions]
        title = f"{whole.name}: what each branch adds on {whole.first.title} (%)"
        yield Table(f"branches_{number}", title, header, rows)


def covariates(groups: list[RunGroup]) -> Iterator[Table]:
    conditions = [*dict.fromkeys(c for s in groups for c in s.scores[0].conditions if c)]
    parts = VIEW_MEANS if _crossing(groups) else {"": "all"}
    if not conditions and not _crossing(groups):
        return
    if any(group.metric("rank1/walk/pooled") for group in groups):
        parts = parts | {"/pooled": "pooled"}
    for unit in units(groups):
        rows = []
        for group in groups:
            for part, views in parts.items():
                suffixes = [f"/{name}" for name in conditions] or [""]
                values = [group.metric(f"rank1/{unit}{suffix}{part}") for suffix in suffixes]
                drops = [cell for other in values[1:] for cell in _drop(values[0], other)]
                rows.append([group.name, views, *map(percent, values), *drops])
        header = ["Setting", "Views", *(conditions or ["Rank-1"])]
        header += [f"{name} drop{kind}" for name in conditions[1:] for kind in ("", " %")]
        title = f"Rank-1 per {unit} on {datasets(groups)}, by condition (%)"
        note = "Drops from the first condition, in points and relative to it."
        yield Table(f"covariates_{unit}", title, header, rows, note * (len(conditions) > 1))


def _drop(base: list[float], other: list[float]) -> list[str]:
    if not other or not any(base):
        return ["", ""]
    drop = np.mean(base) - np.mean(other)
    return [f"{100 * drop:.1f}", f"{100 * drop / np.mean(base):.1f}"]


def view_matrices(groups: list[RunGroup], unit: str) -> Iterator[Table]:
    for number, group in enumerate(groups, 1):
        scores = group.scores[0]
        if len(scores.gallery_views) * len(scores.probe_views) == 1:
            continue
        for at, condition in enumerate(scores.conditions, 1):
            matrix = group.mean(lambda s, c=condition: s.details[unit].matrices.get(c))  # type: ignore[misc]
            rows = [
                [view, *("" if np.isnan(cell) else percent([cell]) for cell in row)]
                for view, row in zip(scores.gallery_views, matrix, strict=True)
            ]
            where = ", ".join(filter(None, [group.first.title, condition]))
            title = f"{group.name}: Rank-1 per {unit} on {where} (%)"
            header = ["Gallery \\ probe", *scores.probe_views]
            yield Table(f"views_{unit}_{number}_{at}", title, header, rows, shaded=True)


def by_subject(groups: list[RunGroup]) -> Table:
    columns = []
    for group in groups:
        names, tallies = group.tallies("cycle")
        columns.append(dict(zip(names, np.divide(*tallies.sum(axis=0).T), strict=True)))
    rows = [
        [name, *(percent([column[name]] if name in column else []) for column in columns)]
        for name in natsorted(set().union(*columns))
    ]
    title = f"Rank-1 per cycle of each test subject of {datasets(groups)} (%)"
    return Table("subjects", title, ["Subject", *(group.name for group in groups)], rows)


def failures(runs: Mapping[Path, RunRecord]) -> Iterator[Table]:
    rows = [[path.name, r.status, r.error] for path, r in runs.items() if r.status != "finished"]
    if rows:
        note = "Running the same command again does only these."
        yield Table("failures", "Runs without a result", ["Run", "Status", "Error"], rows, note)


def provenance(groups: list[RunGroup]) -> Table:
    facts = dict.fromkeys(fact for s in groups for run in s.runs for fact in run.provenance.items())
    return Table("provenance", "Data and software", ["What", "Value"], sorted(map(list, facts)))
