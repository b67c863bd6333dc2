"""Charts that compare the settings' Rank-1, with its uncertainty."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from matplotlib.ticker import MaxNLocator

from gsi_lightning.reporting import chart, comparison
from gsi_lightning.reporting.answer import Answer, Rank1
from gsi_lightning.reporting.chart import Chart, chart_style
from gsi_lightning.reporting.comparison import RunGroup
from gsi_lightning.reporting.naming import SIZE_KEYS, row_names
from gsi_lightning.reporting.record import REPEATS

MAX_BARS_IN_COLUMN = 24
MAX_CONDITIONS_IN_COLUMN = 7
NAME_WIDTH, MIN_LABEL_WIDTH = 1.3, 0.4  # inches
INTERVAL_NOTE = "The whiskers are 95% intervals."


@chart_style
def answer_chart(groups: list[RunGroup], answer: Answer) -> Chart:
    """The numbers of the report's first table."""
    bars = len(groups) * len(answer.columns)
    fits = bars <= MAX_BARS_IN_COLUMN and len(answer.columns) <= MAX_CONDITIONS_IN_COLUMN
    width = chart.COLUMN if fits else chart.PAGE
    height = 0.9 + 1.15 * len(answer.estimates)
    figure, panels = chart.panels(len(answer.estimates), 1, height, width)
    room = max(MIN_LABEL_WIDTH, (width - 0.6) / len(answer.columns))
    labels = [chart.wrapped(name, room) for name in answer.columns]
    bar_width = 0.8 / max(len(groups), 2)
    for axes, (pairing, rows) in zip(panels, answer.estimates.items(), strict=True):
        handles = []
        for at, estimates in enumerate(rows):
            places = np.arange(len(estimates)) + (at - (len(groups) - 1) / 2) * bar_width
            means, whiskers = _in_percent(estimates)
            handles.append(axes.bar(places, means, bar_width, **chart.bar_style(at)))
            axes.errorbar(places, means, whiskers, fmt="none", color="black", linewidth=0.7)
        axes.set(title=pairing, ylabel="Rank-1 (%)", ylim=(0, 100), xlim=(-0.5, len(labels) - 0.5))
        axes.set_xticks(range(len(labels)), labels)
        axes.xaxis.grid(False)
    chart.add_legend(figure, handles, [group.name for group in groups])
    title = f"Rank-1 on {comparison.datasets(groups)}"
    return chart.finished("by_condition", title, figure, INTERVAL_NOTE, groups)


@chart_style
def difference_chart(groups: list[RunGroup], reference: RunGroup) -> Chart | None:
    """Each setting's gain or loss against the reference, if any can be paired with it."""
    others = [group for group in groups if group is not reference]
    gains = {
        unit: [_gain(group, reference, unit) for group in others]
        for unit in comparison.units(groups)
    }
    gains = {unit: own for unit, own in gains.items() if any(own)}
    if not gains:
        return None
    changes = [group.name.removeprefix(f"{reference.name}, ") for group in others]
    names = [chart.wrapped(change, NAME_WIDTH) for change in changes]
    row_height = chart.LINE_HEIGHT * (max(name.count("\n") for name in names) * 0.8 + 1.1)
    label = chart.wrapped(f"Rank-1 less that of {reference.name} (points)", chart.COLUMN - 0.2)
    height = 0.8 + row_height * len(names) + chart.LINE_HEIGHT * label.count("\n")
    figure, panels = chart.panels(1, len(gains), height)
    for axes, (unit, own) in zip(panels, gains.items(), strict=True):
        means, whiskers = _in_percent(own)
        axes.axvline(0, color="black", linewidth=0.7)
        axes.errorbar(means, range(len(names)), xerr=whiskers, fmt="o", color=chart.COLOURS[0])
        axes.set(title=f"Per {unit}", ylim=(len(names) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(3))
    panels[0].set_yticks(range(len(names)), names)
    figure.supxlabel(label)
    title = f"Rank-1 on {comparison.datasets(groups)} against {reference.name}"
    return chart.finished("differences", title, figure, INTERVAL_NOTE, groups)


@chart_style
def size_chart(groups: list[RunGroup]) -> Chart | None:
    """A line for each set of settings that differ in nothing but their pixel size."""
    series = defaultdict(list)
    for group in groups:
        config = group.first.config
        if config.get("size"):
            rest = [item for item in config.items() if not _is_size_or_repeat(item[0])]
            series[repr(rest)].append(group)
    lines = [sorted(own, key=_size) for own in series.values() if len(own) > 1]
    if not lines:
        return None
    units = comparison.units(groups)
    figure, panels = chart.panels(1, len(units), 2.0)
    for axes, unit in zip(panels, units, strict=True):
        handles = []
        for at, members in enumerate(lines):
            means, whiskers = _in_percent([_rank1(member, unit) for member in members])
            sizes = list(map(_size, members))
            style = chart.line_style(at)
            handles.append(
                axes.errorbar(sizes, means, whiskers, elinewidth=0.6, capsize=2, **style)
            )
        axes.set_title(f"Per {unit}")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    panels[0].set_ylabel("Rank-1 (%)")
    figure.supxlabel("Radius or thickness (pixels)")
    firsts = [members[0].first for members in lines]
    chart.add_legend(figure, handles, row_names(firsts, ignored=SIZE_KEYS))
    title = f"Rank-1 against pixel size on {comparison.datasets(groups)}"
    return chart.finished("pixel_size", title, figure, INTERVAL_NOTE, groups)


def _is_size_or_repeat(key: str) -> bool:
    return key in REPEATS or key.rpartition(".")[2] in SIZE_KEYS


def _size(group: RunGroup) -> float:
    return float(group.first.config["size"])


def _rank1(group: RunGroup, unit: str) -> Rank1:
    return Rank1(float(np.mean(group.metric(f"rank1/{unit}"))), group.interval(unit))


def _gain(group: RunGroup, reference: RunGroup, unit: str) -> Rank1 | None:
    interval = group.difference(reference, unit)
    if isinstance(interval, str):
        return None
    return Rank1(group.gain_over(reference, unit), interval)


def _in_percent(
    estimates: Sequence[Rank1 | None],
) -> tuple[Float[np.ndarray, " point"], Float[np.ndarray, "2 point"]]:
    """The means, and how far their intervals reach down and up. What is unknown is NaN."""
    means = np.array([each.mean if each else np.nan for each in estimates])
    bounds = [(each and each.interval) or (np.nan, np.nan) for each in estimates]
    low, high = np.transpose(bounds)
    return 100 * means, 100 * np.stack([means - low, high - means]).clip(min=0)
