"""The page that shows why a walk was taken for someone's."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gsi_lightning.reporting.figures import plain_text, save_figure, tail
from gsi_lightning.reporting.pictures import Rgb

# All places are in inches from the top left. An automatic layout would take seconds.
WIDTH, MARGIN = 12, 0.3
TITLE_HEIGHT, WALKS_HEIGHT, BARS_HEIGHT, TEMPLATES_HEIGHT = 0.8, 3.7, 3.7, 2.15
TEMPLATES_IN_ROW = 3
FOR, AGAINST, GREY = "#c0392b", "#2e6fb0", "#566170"


@dataclass(frozen=True)
class Portrait:
    title: str
    walk: str
    image: Rgb
    caption: str


@dataclass(frozen=True)
class Phase:
    name: str
    image: Rgb
    lost: float


@dataclass(frozen=True)
class TemplatePanel:
    title: str
    probe: Rgb
    enrolled: Rgb
    lost: Float[np.ndarray, "height width"]


@dataclass(frozen=True)
class Explanation:
    """Each `lost` is the cosine that is lost when that part of the probe is changed."""

    title: str
    subtitle: str
    portraits: Sequence[Portrait]
    branches: Mapping[str, float]
    """Each one's share of the similarity."""
    joints: Mapping[str, float]
    joint_shift: float
    """The metres by which each was moved."""
    phases: Sequence[Phase]
    templates: Sequence[TemplatePanel]


@plain_text
def save_explanation(path: Path, explanation: Explanation) -> None:
    bars_top = TITLE_HEIGHT + WALKS_HEIGHT
    templates_top = bars_top + (BARS_HEIGHT if explanation.phases else 0)
    rows = math.ceil(len(explanation.templates) / TEMPLATES_IN_ROW)
    templates_height = 0.7 + rows * TEMPLATES_HEIGHT if rows else 0
    page = _Page(templates_top + templates_height)

    page.text(MARGIN, 0.15, explanation.title, size=15, weight="bold")
    page.text(MARGIN, 0.48, explanation.subtitle, size=10, color=GREY)
    _draw_portraits(page, explanation.portraits, TITLE_HEIGHT)
    _draw_branches(page, explanation.branches, TITLE_HEIGHT)
    if explanation.joints:
        _draw_joints(page, explanation.joints, explanation.joint_shift, bars_top)
    if explanation.phases:
        _draw_phases(page, explanation.phases, 4.6 if explanation.joints else MARGIN, bars_top)
    if explanation.templates:
        _draw_templates(page, explanation.templates, templates_top)
    save_figure(page.figure, path)


class _Page:
    def __init__(self, height: float) -> None:
        self.figure, self.height = Figure(figsize=(WIDTH, height)), height

    def text(self, left: float, top: float, text: str, **style: object) -> None:
        self.figure.text(left / WIDTH, 1 - top / self.height, text, style, va="top")

    def heading(self, left: float, top: float, title: str, note: str) -> None:
        self.text(left, top + 0.1, title, size=11, weight="bold")
        self.text(left, top + 0.32, note, color=GREY)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = 1 - (top + height) / self.height
        axes = self.figure.add_axes((left / WIDTH, bottom, width / WIDTH, height / self.height))
        axes.spines[["top", "right"]].set_visible(False)
        return axes

    def image(self, image: Rgb, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.axes(left, top, width, height)
        axes.imshow(image)
        axes.set_anchor("NW")
        axes.set_axis_off()
        return axes


def _draw_portraits(page: _Page, portraits: Sequence[Portrait], top: float) -> None:
    for at, portrait in enumerate(portraits):
        left = MARGIN + 2.9 * at
        title = textwrap.shorten(portrait.title, 28, placeholder="...")
        page.heading(left, top, title, tail(portrait.walk, 36))
        page.image(portrait.image, left, top + 0.6, 2.6, 2.7)
        page.text(left, top + 3.36, portrait.caption, color=GREY)


def _draw_branches(page: _Page, shares: Mapping[str, float], top: float) -> None:
    total = f"{sum(shares.values()):.2f}"
    note = f"The shares add up to {total}." if len(shares) > 1 else "This model has one branch."
    page.heading(6.4, top, "Each branch's share of the similarity", note)
    largest_first = dict(sorted(shares.items(), key=lambda item: -item[1]))
    _draw_bars(page.axes(7.7, top + 0.6, 4, min(2.9, 0.4 * len(shares))), largest_first)


def _draw_joints(page: _Page, losses: Mapping[str, float], shift: float, top: float) -> None:
    note = f"Cosine lost when the probe's joint moves by {100 * shift:g} cm"
    page.heading(MARGIN, top, "Joints that mattered", note)
    _draw_bars(page.axes(MARGIN + 0.8, top + 0.6, 3, 2.8), losses)


def _draw_bars(axes: Axes, values: Mapping[str, float]) -> None:
    numbers = list(values.values())
    bars = axes.barh(list(values), numbers, color=_colours(numbers))
    axes.bar_label(bars, fmt=_number_format(numbers), padding=3)
    axes.invert_yaxis()
    # The numbers are written beyond the bars' ends, and need room there.
    room = 0.3 * (max(*numbers, 0) - min(*numbers, 0)) or 1
    axes.set_xlim(min(numbers) - room if min(numbers) < 0 else 0, max(*numbers, 0) + room)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)


def _draw_phases(page: _Page, phases: Sequence[Phase], left: float, top: float) -> None:
    note = "Cosine lost when that part of the probe is left out"
    page.heading(left, top, "Phases that mattered", note)
    losses, step = [phase.lost for phase in phases], 7.1 / len(phases)
    axes = page.axes(left, top + 0.6, step * len(phases), 1.2)
    bars = axes.bar(range(len(phases)), losses, 0.6, color=_colours(losses))
    axes.bar_label(bars, fmt=_number_format(losses), padding=2)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set_xlim(-0.5, len(phases) - 0.5)
    axes.margins(y=0.2)
    axes.set_axis_off()
    for at, phase in enumerate(phases):
        page.image(phase.image, left + step * (at + 0.05), top + 1.9, 0.9 * step, 1.2)
        page.text(left + step * (at + 0.5), top + 3.16, phase.name, size=8, ha="center")


def _draw_templates(page: _Page, panels: Sequence[TemplatePanel], top: float) -> None:
    note = "Cosine lost when that region of the probe is blanked. Red made the two more alike."
    page.heading(MARGIN, top, "Regions that mattered, in the images that the model sees", note)
    limit = max(float(np.abs(panel.lost).max()) for panel in panels) + 1e-9
    for at, panel in enumerate(panels):
        row, column = divmod(at, TEMPLATES_IN_ROW)
        left, own_top = MARGIN + 3.9 * column, top + 0.7 + row * TEMPLATES_HEIGHT
        page.text(left, own_top, panel.title, weight="bold")
        images = {"Probe": panel.probe, "Enrolled": panel.enrolled, "What mattered": panel.probe}
        for place, (title, image) in enumerate(images.items()):
            page.text(left + 1.2 * place, own_top + 0.2, title, size=8, color=GREY)
            axes = page.image(image, left + 1.2 * place, own_top + 0.36, 1.1, 1.6)
        heat = axes.imshow(
            panel.lost, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="bicubic"
        )
        shadow = 0.35 * panel.probe.max(axis=2) / max(panel.probe.max(), 1)
        axes.imshow(np.zeros(panel.lost.shape), cmap="gray", alpha=shadow)
    scale = page.axes(8.3, top + 0.2, 3.2, 0.12)
    page.figure.colorbar(heat, scale, orientation="horizontal", ticks=MaxNLocator(4))


def _colours(values: Sequence[float]) -> list[str]:
    return [FOR if value >= 0 else AGAINST for value in values]


def _number_format(values: Sequence[float]) -> str:
    """With three decimals, or with more if the largest value needs them for two digits."""
    largest = max(map(abs, values)) or 1
    decimals = np.clip(1 - math.floor(math.log10(largest)), 3, 6)
    return f"{{:z.{decimals}f}}"
