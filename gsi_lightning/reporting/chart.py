"""A chart that fits a paper's column and can be read in grey, as SVG, PDF or PNG."""

import io
import logging
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from gsi_lightning.outputs import mark
from gsi_lightning.reporting.comparison import RunGroup

FIGURE_MARK = mark("a report's figure")
COLUMN, PAGE = 3.4, 7.0  # inches
LINE_HEIGHT = 0.15  # inches for a line of text
LEGEND_KEY = 0.42  # inches for a legend's sample of a line, with the space around it
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gsi",  # The same chart is then the same text.
    "pdf.fonttype": 42,  # Publishers refuse the default, which is Type 3.
    "text.parse_math": False,  # A setting's name may hold a dollar sign.
    "text.hinting": "no_hinting",  # Text is then as wide in every format as it was in the layout.
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "figure.labelsize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "figure.constrained_layout.wspace": 0.06,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
}
METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Creator": None, "Date": None},
    "pdf": {"Creator": FIGURE_MARK, "CreationDate": None},
    "png": {"Comment": FIGURE_MARK},
}
# Colour only repeats what the markers, dashes and hatches say. The lists differ in length, so
# their combinations do not repeat soon.
COLOURS = ["#0b4f8a", "#e08a00", "#00876c", "#b8336a", "#56a8e0", "#4d4d4d", "#8c6d1f"]
MARKERS = "os^Dv<>PX*h"
DASHES = ["-", "--", ":", "-."]
FILLS = ["#3b7bb5", "#f7d08a", "#5cb89f", "#ffffff", "#d98cae", "#c9c9c9", "#a9d3f2"]
HATCHES = ["", "/////", ".....", "xxxxx", "\\\\\\\\\\", "-----", "|||||", "ooo"]

logging.getLogger("fontTools.subset").setLevel(logging.WARNING)  # It reports every glyph.

chart_style = mpl.rc_context(STYLE)
"""A decorator for the functions that draw or save a chart."""


@dataclass(frozen=True)
class Chart:
    name: str
    """Of its files."""
    title: str
    figure: Figure
    note: str = ""
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    """Each format is drawn once, since that is the slow part of a report."""

    @property
    def is_wide(self) -> bool:
        return self.figure.get_figwidth() > COLUMN

    @chart_style
    def encoded(self, format: str) -> bytes:
        if format not in self.files:
            file = io.BytesIO()
            self.figure.savefig(file, format=format, dpi=300, metadata=METADATA[format])
            self.files[format] = file.getvalue()
        return self.files[format]


def line_style(at: int) -> dict[str, Any]:
    """That of the setting at this place, which is the same in every chart."""
    return {
        "color": COLOURS[at % len(COLOURS)],
        "marker": MARKERS[at % len(MARKERS)],
        "linestyle": DASHES[at % len(DASHES)],
    }


def bar_style(at: int) -> dict[str, Any]:
    fill, hatch = FILLS[at % len(FILLS)], HATCHES[at % len(HATCHES)]
    return {"facecolor": fill, "hatch": hatch, "edgecolor": "black", "linewidth": 0.4}


def panels(
    rows: int, columns: int, height: float, width: float = COLUMN, share_y: bool = True
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=share_y, squeeze=False)
    return figure, list(grid.flat)


def wrapped(text: str, inches: float) -> str:
    """On as many lines as it takes to stay within that width."""
    characters = max(1, len(text))
    while characters > 1 and _width(textwrap.fill(text, characters)) > inches:
        characters = int(0.9 * characters)
    return textwrap.fill(text, characters)


def _width(text: str) -> float:
    """That of its longest line, in inches."""
    measure = partial(
        text_to_path.get_text_width_height_descent, prop=FontProperties(), ismath=False
    )
    return max(measure(line)[0] for line in text.split("\n")) / 72


def add_legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Above the panels. The figure grows to hold it, and long names go on several lines."""
    room = figure.get_figwidth() - 0.1
    labels = [wrapped(name, room - LEGEND_KEY) for name in names]
    widths = [_width(label) + LEGEND_KEY for label in labels]
    columns = len(labels) if sum(widths) <= room else max(1, int(room / max(widths)))
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + LINE_HEIGHT * math.ceil(lines / columns))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, columnspacing=1)


def finished(name: str, title: str, figure: Figure, note: str, groups: list[RunGroup]) -> Chart:
    """Lay the figure out once, for all the formats that it is saved in."""
    if any(group.first.config.get("synthetic") for group in groups):
        # A figure travels without its title, and must not pass for one of real people.
        figure.supylabel("SYNTHETIC data", color="0.4")
    layout = figure.get_layout_engine()
    assert layout is not None
    layout.execute(figure)
    figure.set_layout_engine(None)
    return Chart(name, title, figure, note)
