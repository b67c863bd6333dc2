"""The charts of a report, as SVG."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from gsi_lightning.evaluation.open_set import gallery_sizes, mean_open_set, mean_size_curve
from gsi_lightning.evaluation.scores import UNITS
from gsi_lightning.reporting.comparison import RunGroup
from gsi_lightning.reporting.tables import datasets, units

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # A setting's name may hold a dollar sign.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "font.size": 9,
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * mpl.rcParams["axes.prop_cycle"],
}


def charts(groups: list[RunGroup]) -> dict[str, str]:
    """Each chart's title, with its SVG in base 64."""
    with mpl.rc_context(STYLE):
        drawn = (*_sizes(groups), *_matching(groups), *_open_set(groups), *_learning(groups))
        return {f"{title} on {datasets(groups)}": _encoded(axes[0]) for title, axes in drawn}


def _panels(*labels: tuple[str, str]) -> list[Axes]:
    figure = Figure(figsize=(11, 3.2))
    figure.subplots_adjust(left=0.06, right=0.72, bottom=0.15, top=0.96, wspace=0.25)
    return [figure.add_subplot(1, 2, at, xlabel=x, ylabel=y) for at, (x, y) in enumerate(labels, 1)]


def _encoded(axes: Axes) -> str:
    figure, file = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    figure.legend(*axes.get_legend_handles_labels(), loc=(0.73, 0.12), frameon=False, fontsize=8)
    figure.savefig(file, format="svg", metadata={"Creator": None, "Date": None})
    return base64.b64encode(file.getvalue()).decode()


def _sizes(groups: list[RunGroup]) -> Iterator[tuple[str, list[Axes]]]:
    series = defaultdict(list)
    for group in sorted(groups, key=lambda group: group.first.config.get("size") or 0):
        if group.first.config.get("size"):
            rest = [
                w
                for w in group.name.split()
                if not w.startswith(("size=", "radius=", "thickness="))
            ]
            series[" ".join(rest) or group.first.config["representation"]].append(group)
    if all(len(members) < 2 for members in series.values()):
        return
    panels = _panels(
        *(("Radius or thickness (pixels)", f"Rank-1 per {unit} (%)") for unit in UNITS)
    )
    for axes, unit in zip(panels, UNITS, strict=True):
        for name, members in series.items():
            values = [100 * np.array(member.metric(f"rank1/{unit}")) for member in members]
            spread = [seeds.std(ddof=1) if len(seeds) > 1 else 0 for seeds in values]
            sizes = [member.first.config["size"] for member in members]
            means = [seeds.mean() for seeds in values]
            axes.errorbar(sizes, means, spread, marker="o", capsize=3, label=name)
    yield "Rank-1 against pixel size", panels


def _matching(groups: list[RunGroup]) -> Iterator[tuple[str, list[Axes]]]:
    cmc, roc = panels = _panels(
        ("Rank", "Cycles identified (%)"), ("False accepts (%)", "True accepts (%)")
    )
    for group in groups:
        found = 100 * group.mean(lambda scores: scores.details["cycle"].cmc)
        cmc.plot(np.arange(len(found)) + 1, found, label=group.name)
        roc.plot(*100 * group.mean(lambda scores: scores.details["cycle"].roc).reshape(-1, 2).T)
    cmc.set_xticks([1, 5, 10, 15, 20])
    _log_axis(roc, [0.01, 0.1, 1, 10, 100])
    roc.set_xlim(0.01, 100)
    yield "CMC and ROC per cycle", panels


def _open_set(groups: list[RunGroup]) -> Iterator[tuple[str, list[Axes]]]:
    for unit in units(groups):
        details = [[scores.details[unit] for scores in group.scores] for group in groups]
        open_sets = [mean_open_set([each.open_set for each in own]) for own in details]
        by_size = [mean_size_curve([each.by_gallery_size for each in own]) for own in details]
        if not any(by_size):
            return
        strangers, sizes = panels = _panels(
            (
                f"Strangers' {unit}s given a name (%)",
                f"Enrolled people's {unit}s named rightly (%)",
            ),
            ("People in the gallery", f"Rank-1 per {unit} (%)"),
        )
        # A setting without curves is drawn too, so that each has one colour in all charts.
        for group, named, rank1 in zip(groups, open_sets, by_size, strict=True):
            rates, shares = 100 * np.reshape(named, (-1, 2)).T
            strangers.plot(rates, shares, label=group.name if named else None)
            people, shares = np.reshape(rank1, (-1, 2)).T
            sizes.plot(people, 100 * shares, marker=".")
        most_people = max(curve[-1][0] for curve in by_size if curve)
        _log_axis(strangers, [0.1, 1, 10, 100])
        _log_axis(sizes, _size_ticks(most_people))
        yield f"Strangers and the size of the gallery, per {unit},", panels


def _size_ticks(people: int) -> list[float]:
    """Round numbers, but for those that would be written over the last tick."""
    ticks = [size for size in gallery_sizes(people) if size <= people / 1.6]
    return [*ticks, people]


def _log_axis(axes: Axes, ticks: list[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()


def _learning(groups: list[RunGroup]) -> Iterator[tuple[str, list[Axes]]]:
    curves = {
        "train/loss": "Training loss",
        "validation/rank1/cycle": "Validation Rank-1 per cycle",
    }
    logged = {key for group in groups for epoch in group.first.history for key in epoch}
    keys = [key for key in curves if key in logged]
    if not keys:
        return
    panels = _panels(*(("Epoch", curves[key]) for key in keys))
    for axes, key in zip(panels, keys, strict=True):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        for group in groups:
            values = [epoch.get(key, np.nan) for epoch in group.first.history]
            axes.plot(np.arange(len(values)) + 1, values, marker=".", label=group.name)
    yield "Learning curves of each setting's first run", panels
