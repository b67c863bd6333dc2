"""What opens a report: each setting's Rank-1 by condition, with its interval."""

from typing import NamedTuple

import numpy as np

from gsi_lightning.reporting import comparison
from gsi_lightning.reporting.comparison import RunGroup
from gsi_lightning.reporting.intervals import Interval
from gsi_lightning.reporting.table import Table
from gsi_lightning.reporting.tables import percent, span, with_best

CROSS_VIEW, SAME_VIEW = "cross-view", "same view"


class Rank1(NamedTuple):
    """A Rank-1, as a fraction."""

    mean: float
    interval: Interval | None


class Answer(NamedTuple):
    columns: list[str]
    estimates: dict[str, list[list[Rank1 | None]]]
    """For each way of pairing views, a row for each setting, with an entry for each column."""


def answer(groups: list[RunGroup]) -> Answer:
    conditions = comparison.conditions(groups)
    columns = [(name, "walk", f"/{name}") for name in conditions]
    headings = {"walk": "Per walk", "cycle": "Per cycle"}
    if conditions:
        headings = {"walk": "All", "cycle": "All, per cycle"}
    columns += [(headings[unit], unit, "") for unit in comparison.units(groups)]

    pairings = [CROSS_VIEW, SAME_VIEW] if comparison.crosses_views(groups) else [""]
    estimates = {
        pairing: [
            [_estimate(group, unit, condition, pairing) for _, unit, condition in columns]
            for group in groups
        ]
        for pairing in pairings
    }
    return Answer([heading for heading, _, _ in columns], estimates)


def answer_table(groups: list[RunGroup], found: Answer) -> Table:
    crossing = CROSS_VIEW in found.estimates
    rows = []
    for pairing, estimates in found.estimates.items():
        for group, own in zip(groups, estimates, strict=True):
            labels = [group.name, pairing] if crossing else [group.name]
            rows.append([*labels, *map(_with_interval, own)])
    labels = ["Setting", "Views"] if crossing else ["Setting"]
    title = f"Rank-1 on {comparison.datasets(groups)}, with 95% intervals (%)"
    note = "Rank-1 is the share of probe walks whose nearest gallery walk is of the right person."
    if "cycle" in comparison.units(groups):
        note += " Per cycle, each gait cycle is a probe on its own."
    if crossing:
        note += " Cross-view scores are means over the pairs of different views."
    header = labels + found.columns
    table = Table("by_condition", title, header, rows, note, text_columns=len(labels))
    return with_best(table, groups)


def _estimate(group: RunGroup, unit: str, condition: str, pairing: str) -> Rank1 | None:
    if unit == "cycle" and not group.has_cycles:
        return None
    ending = condition
    if pairing == SAME_VIEW:
        ending += "/same_view"
    elif pairing == CROSS_VIEW and not comparison.crosses_views([group]):
        ending += "/cross_view"  # The headline of a single gallery view counts every probe.
    values = group.metric(f"rank1/{unit}{ending}")
    return Rank1(float(np.mean(values)), group.interval(unit, ending)) if values else None


def _with_interval(estimate: Rank1 | None) -> str:
    if estimate is None:
        return ""
    mean = percent([estimate.mean])
    return f"{mean} ({span(estimate.interval)})" if estimate.interval else mean
