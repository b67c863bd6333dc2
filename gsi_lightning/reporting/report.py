"""Writing a report: one self-contained page, its tables as CSV and LaTeX, and its figures."""

import base64
import re
from collections.abc import Iterable
from pathlib import Path

import jinja2

from gsi_lightning.files import atomic, write_text
from gsi_lightning.outputs import check_replaceable, remove_marked
from gsi_lightning.reporting import tables
from gsi_lightning.reporting.chart import FIGURE_MARK, Chart
from gsi_lightning.reporting.contents import Report
from gsi_lightning.reporting.vocabulary import title_of

PAGE_MARK = "<title>Gait recognition on "
RESULTS = "tables/results.csv"
FIGURE_FORMATS = ("pdf", "png")
PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_report(report: Report, folder: Path, figures: bool = True) -> None:
    """Write `report.html`, `tables/` and `figures/`. The page has its charts in any case."""
    texts = {folder / RESULTS: tables.results(report.groups).csv()}
    for table in report.tables:
        texts[folder / "tables" / f"{table.name}.csv"] = table.csv()
        texts[folder / "tables" / f"{table.name}.tex"] = table.latex()
    pictures = {
        folder / "figures" / f"{name}.{format}": chart.encoded(format)
        for name, chart in report.charts.items()
        for format in (FIGURE_FORMATS if figures else ())
    }
    page = PAGES.get_template("report.html").render(
        report=report, results=RESULTS, has_figures=figures, as_svg=_as_svg, title_of=title_of
    )

    check_replaceable(pictures, FIGURE_MARK)
    _clear(folder, texts)
    write_text(folder / "report.html", page)
    for path, text in texts.items():
        write_text(path, text)
    for path, content in pictures.items():
        with atomic(path) as scratch:
            scratch.write_bytes(content)


def _as_svg(chart: Chart) -> str:
    return base64.b64encode(chart.encoded("svg")).decode()


def _clear(folder: Path, new_tables: Iterable[Path]) -> None:
    """Remove the last report's files, so that none is taken for a part of this one.

    Tables have no place for a mark, so those are ours that our earlier page shows.
    """
    page = folder / "report.html"
    check_replaceable([page], PAGE_MARK)
    text = page.read_text("utf-8") if page.exists() else ""
    shown = re.findall(r'<table id="([\w-]+)"', text)
    earlier = {folder / "tables" / f"{name}.{end}" for name in shown for end in ("csv", "tex")}
    if RESULTS in text:
        earlier.add(folder / RESULTS)
    check_replaceable((path for path in new_tables if path not in earlier), PAGE_MARK)
    for path in earlier:
        path.unlink(missing_ok=True)
    # A copy that the user keeps under another name has the mark too, and must stay.
    for name in re.findall(r'<figure id="figure-(\w+)"', text):
        files = [folder / "figures" / f"{name}.{format}" for format in FIGURE_FORMATS]
        remove_marked(files, FIGURE_MARK)
