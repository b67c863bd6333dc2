"""Rank-1 by view: the table that the field prints, and the matrices behind it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from natsort import natsorted

from gsi_lightning.reporting import comparison
from gsi_lightning.reporting.comparison import RunGroup
from gsi_lightning.reporting.table import Table
from gsi_lightning.reporting.tables import percent, with_best

ViewCells = Mapping[tuple[str, str], float]
"""Rank-1 as a fraction, by gallery view and probe view."""
MEANS_NOTE = "Means leave out the pairs of identical views."


def probe_view_tables(groups: list[RunGroup]) -> Iterator[Table]:
    """For each condition, the settings against the probe's view."""
    views = natsorted({view for each in groups for s in each.scores for view in s.probe_views})
    if len(views) < 2:
        return
    note = "Each view's score is the mean over the gallery views other than itself."
    for number, condition in enumerate(comparison.conditions(groups) or [""], 1):
        rows = []
        for group in groups:
            counted = _counted(_cells(group, "walk", condition))
            means = [_mean(counted, probe=view) for view in views]
            rows.append([group.name, *means, _headline(group, "walk", condition)])
        where = ", ".join(filter(None, [comparison.datasets(groups), condition]))
        table = Table(
            f"probe_views_{number}",
            f"Rank-1 per walk on {where}, by the probe's view (%)",
            ["Setting", *views, "Mean"],
            rows,
            note if comparison.crosses_views(groups) else "",
        )
        yield with_best(table, groups)


def view_matrices(groups: list[RunGroup], unit: str) -> Iterator[Table]:
    for number, group in enumerate(groups, 1):
        for at, condition in enumerate(comparison.conditions([group]) or [""], 1):
            cells = _cells(group, unit, condition)
            if len(cells) < 2:
                continue
            where = ", ".join(filter(None, [group.first.dataset, condition]))
            title = f"{group.name}: Rank-1 per {unit} on {where} (%)"
            mean = _headline(group, unit, condition)
            yield matrix_table(f"views_{unit}_{number}_{at}", title, cells, mean)


def matrix_table(
    name: str, title: str, cells: ViewCells, mean: str = "", note: str = "", digits: int = 1
) -> Table:
    """With the means of its rows and columns. `mean` is by default that of the cells."""
    gallery_views = natsorted({gallery for gallery, _ in cells})
    probe_views = natsorted({probe for _, probe in cells})
    counted = _counted(cells)
    mean_of = partial(_mean, digits=digits)
    mean = mean or mean_of(counted)
    rows = []
    for gallery in gallery_views:
        own = [mean_of(cells, gallery, probe) for probe in probe_views]
        rows.append([gallery, *own, mean_of(counted, gallery) if len(gallery_views) > 1 else mean])
    if len(gallery_views) > 1:
        rows.append(["Mean", *(mean_of(counted, probe=view) for view in probe_views), mean])
        note = f"{note} {MEANS_NOTE}".strip()
    return Table(name, title, ["Gallery \\ probe", *probe_views, "Mean"], rows, note, shaded=True)


def _cells(group: RunGroup, unit: str, condition: str) -> ViewCells:
    """The mean over seeds and folds. Folds count by their numbers of probes, as in the metrics."""
    found = defaultdict(list)
    for scores in group.scores:
        matrix = scores.details[unit].matrices.get(condition, [])
        probes = scores.metrics.get(_metric("probes", unit, condition))
        for gallery, row in zip(scores.gallery_views, matrix, strict=False):
            for probe, value in zip(scores.probe_views, row, strict=True):
                if value is not None:
                    found[gallery, probe].append((value, probes))
    cells = {}
    for views, own in found.items():
        values, weights = zip(*own, strict=True)
        cells[views] = float(np.average(values, weights=weights))
    return cells


def _counted(cells: ViewCells) -> ViewCells:
    """With several gallery views, the field leaves out the pairs of one view."""
    if len({gallery for gallery, _ in cells}) == 1:
        return cells
    return {(gallery, probe): own for (gallery, probe), own in cells.items() if gallery != probe}


def _mean(
    cells: ViewCells, gallery: str | None = None, probe: str | None = None, digits: int = 1
) -> str:
    """Of the cells of one gallery view, of one probe view, of both, or of all."""
    chosen = [
        value
        for (own_gallery, own_probe), value in cells.items()
        if gallery in (None, own_gallery) and probe in (None, own_probe)
    ]
    return f"{100 * np.mean(chosen):.{digits}f}" if chosen else ""


def _headline(group: RunGroup, unit: str, condition: str) -> str:
    values = group.metric(_metric("rank1", unit, condition))
    return percent([float(np.mean(values))] if values else [])


def _metric(*parts: str) -> str:
    return "/".join(filter(None, parts))
