"""Still pictures of walks: their cycles, their tracks and their templates."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

from gsi_lightning.files import atomic
from gsi_lightning.reporting.chart import DASHES
from gsi_lightning.reporting.pictures import PICTURE_MARK, Rgb
from gsi_lightning.skeleton.strides import Trace

plain_text = mpl.rc_context({"text.parse_math": False, "font.size": 9})


def save_figure(figure: Figure, path: Path) -> None:
    with atomic(path) as scratch:
        figure.savefig(scratch, format="png", dpi=110, metadata={"Comment": PICTURE_MARK})


def tail(name: str, length: int = 60) -> str:
    return name if len(name) <= length else f"...{name[-length:]}"


@plain_text
def save_cycles(path: Path, traces: Sequence[Trace], spans: Float[np.ndarray, "cycle 2"]) -> None:
    """The signals that timed the strides, and the start and end of each cycle."""
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    title = f"Gait cycles (shaded): {len(spans)}"
    axes = figure.add_subplot(xlabel="Seconds", ylabel="Step signal", title=title)
    names = list(dict.fromkeys(trace.name for trace in traces))
    lines = {}
    for trace in traces:
        dashes = DASHES[names.index(trace.name) % len(DASHES)]
        (lines[trace.name],) = axes.plot(trace.time, trace.values, dashes, color="#1c2430", lw=1)
    for at, (start, stop) in enumerate(spans):
        axes.axvspan(start, stop, color=f"C{at % 2}", alpha=0.25, linewidth=0)
    if lines:
        figure.legend(lines.values(), names, loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)


@plain_text
def save_tracks(path: Path, walks: Sequence[tuple[str, np.ndarray, np.ndarray]]) -> None:
    """For each walk: its track, its times and the walker's place from left to right."""
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="Seconds", ylabel="Left to right", title="Tracks", yticks=[])
    names = list(dict.fromkeys(track for track, _, _ in walks))
    for track, time, across in walks:
        colour, seen = f"C{names.index(track)}", np.flatnonzero(~np.isnan(across))
        axes.plot(time, across, color=colour, linewidth=2)
        for at in seen[len(seen) // 2 :][:1]:
            box = {"facecolor": "white", "edgecolor": colour, "boxstyle": "round"}
            axes.text(time[at], across[at], track, ha="center", va="center", bbox=box)
    save_figure(figure, path)


@plain_text
def save_templates(path: Path, rows: Mapping[str, Mapping[str, Rgb | str]]) -> None:
    """A row for each walk. Text stands in for a template that the walk cannot give."""
    figure = Figure(figsize=(6, 3.1 * len(rows)), layout="constrained")
    for row, (name, templates) in zip(
        figure.subfigures(len(rows), squeeze=False).flat, rows.items(), strict=True
    ):
        row.suptitle(tail(name))
        for axes, (title, template) in zip(
            row.subplots(1, len(templates)), templates.items(), strict=True
        ):
            axes.set(title=title, xticks=[], yticks=[], box_aspect=1.5)
            if isinstance(template, str):
                axes.text(0.5, 0.5, template, ha="center", va="center")
            else:
                axes.imshow(template)
    figure.supxlabel("The brighter a pixel, the more of the cycle it is covered for.", size=9)
    save_figure(figure, path)
