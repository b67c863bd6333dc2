"""Charts with a curve for each setting: of matching, of strangers and of learning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gsi_lightning.evaluation.open_set import mean_size_curve
from gsi_lightning.reporting import chart, comparison
from gsi_lightning.reporting.chart import Chart, chart_style
from gsi_lightning.reporting.comparison import RunGroup

Curve = Float[np.ndarray, "point 2"]
MARKERS_ON_A_CURVE = 6
LEARNING = {
    "train/loss": ("Training loss", 1),
    "validation/rank1/cycle": ("Validation Rank-1 (%)", 100),
}
"""What is logged in each epoch, with its title and the factor by which it is shown."""


@dataclass(frozen=True)
class CurveKind:
    name: str
    title: str
    x_label: str
    y_label: str
    note: str
    points: Callable[[RunGroup, str], Curve]
    """Of one setting, per walk or per cycle."""
    logarithmic: bool = True


def _cmc(group: RunGroup, unit: str) -> Curve:
    if not all(scores.facts for scores in group.scores):
        return np.zeros((0, 2))
    people = max(scores.facts.people for scores in group.scores if scores.facts)
    shares = group.curve(unit, lambda detail: detail.cmc)[:people]
    return np.column_stack([np.arange(len(shares)) + 1, 100 * shares])


def _roc(group: RunGroup, unit: str) -> Curve:
    return 100 * group.curve(unit, lambda detail: detail.roc).reshape(-1, 2)


def _open_set(group: RunGroup, unit: str) -> Curve:
    return 100 * group.curve(unit, lambda detail: detail.open_set).reshape(-1, 2)


def _by_gallery_size(group: RunGroup, unit: str) -> Curve:
    curve = mean_size_curve([scores.details[unit].by_gallery_size for scores in group.scores])
    return np.reshape(curve, (-1, 2)) * (1, 100)


KINDS = [
    CurveKind(
        "cmc",
        "Cumulative match characteristic (CMC)",
        "Rank among the enrolled people",
        "Probes identified (%)",
        "Each person takes one place, so at rank 5 this can lie above Rank-5, which ranks walks.",
        _cmc,
        logarithmic=False,
    ),
    CurveKind(
        "roc",
        "Receiver operating characteristic (ROC)",
        "False accepts (%)",
        "True accepts (%)",
        "Each pair of a probe and a gallery walk is accepted or refused by one threshold.",
        _roc,
    ),
    CurveKind(
        "open_set",
        "Enrolled people and strangers",
        "Strangers given a name (%)",
        "Enrolled people named (%)",
        "Only the right name counts. Each point is one threshold.",
        _open_set,
    ),
    CurveKind(
        "gallery_size",
        "Rank-1 against the size of the gallery",
        "People in the gallery",
        "Rank-1 (%)",
        "Each point is the mean over all galleries of that size.",
        _by_gallery_size,
    ),
]


@chart_style
def curve_chart(groups: list[RunGroup], kind: CurveKind) -> Chart | None:
    """There is none if no run has such a curve."""
    panels = {
        f"Per {unit}": [
            kind.points(group, unit) if unit == "walk" or group.has_cycles else np.zeros((0, 2))
            for group in groups
        ]
        for unit in comparison.units(groups)
    }
    if not any(len(curve) > 1 for curves in panels.values() for curve in curves):
        return None
    figure, axes = _draw(groups, panels, share_y=True)
    for each in axes if kind.logarithmic else []:
        _make_logarithmic(each)
    axes[0].set_ylabel(kind.y_label)
    figure.supxlabel(kind.x_label)
    title = f"{kind.title} on {comparison.datasets(groups)}"
    return chart.finished(kind.name, title, figure, kind.note, groups)


@chart_style
def learning_chart(groups: list[RunGroup]) -> Chart | None:
    """Of each setting's first run. A single epoch makes no curve."""
    panels = {}
    for key, (title, factor) in LEARNING.items():
        curves = [_by_epoch(group, key) * (1, factor) for group in groups]
        if any(len(curve) > 1 for curve in curves):
            panels[title] = curves
    if not panels:
        return None
    figure, _ = _draw(groups, panels, share_y=False)
    figure.supxlabel("Epoch")
    title = f"Learning curves on {comparison.datasets(groups)}"
    note = "They are of each setting's first run."
    return chart.finished("learning", title, figure, note, groups)


def _by_epoch(group: RunGroup, key: str) -> Curve:
    history = enumerate(group.first.history, 1)
    return np.reshape([(epoch, row[key]) for epoch, row in history if key in row], (-1, 2))


def _draw(
    groups: list[RunGroup], panels: dict[str, list[Curve]], share_y: bool
) -> tuple[Figure, list[Axes]]:
    """Each panel has a curve for each setting, which may be empty."""
    figure, axes = chart.panels(1, len(panels), 2.2, share_y=share_y)
    drawn: dict[int, Line2D] = {}
    for each, (title, curves) in zip(axes, panels.items(), strict=True):
        for at, curve in enumerate(curves):
            if not len(curve):
                continue
            # Curves that coincide stay visible, because their markers take turns.
            step = max(1, len(curve) // MARKERS_ON_A_CURVE)
            (drawn[at],) = each.plot(*curve.T, markevery=(at % step, step), **chart.line_style(at))
        each.set_title(title)
        each.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    places = sorted(drawn)
    chart.add_legend(figure, [drawn[at] for at in places], [groups[at].name for at in places])
    return figure, axes


def _make_logarithmic(axes: Axes) -> None:
    """With plain numbers at round values, which are few enough not to touch."""
    low, high = axes.dataLim.intervalx
    firsts = (1, 2, 5) if high / low < 100 else (1,)
    ticks = [first * 10.0**power for power in range(-2, 7) for first in firsts]
    ticks = [tick for tick in ticks if 0.99 * low <= tick <= 1.01 * high]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
