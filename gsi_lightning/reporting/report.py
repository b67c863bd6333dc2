"""One self-contained page for any set of runs, with its tables also as CSV and LaTeX."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from gsi_lightning.evaluation.scores import UNITS
from gsi_lightning.files import write_text
from gsi_lightning.reporting import comparison, published, tables
from gsi_lightning.reporting.charts import charts
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.reporting.table import Table

PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_report(runs: Mapping[Path, RunRecord], folder: Path) -> list[Table]:
    """Write `report.html` and `tables/`, and return the tables that a terminal should show."""
    settings = comparison.group(runs)
    leading: list[Table] = []
    if settings:
        leading = [
            tables.summary(settings),
            *tables.comparison(settings),
            *tables.covariates(settings),
            *tables.branches(settings),
        ]
    leading += tables.failures(runs)
    names = dict.fromkeys(setting.first.config["data.name"] for setting in settings)
    paper = [table for name in names for table in published.TABLES.get(name, [])]
    matrices = [table for unit in UNITS for table in tables.view_matrices(settings, unit)]
    closing = [tables.by_subject(settings), tables.provenance(settings)]
    for table in leading + paper + matrices + closing:
        write_text(folder / "tables" / f"{table.name}.csv", table.csv())
        write_text(folder / "tables" / f"{table.name}.tex", table.latex())
    page = PAGES.get_template("report.html").render(
        datasets=tables.datasets(settings),
        settings=settings,
        featured=comparison.best(settings) or next(iter(settings), None),
        leading=leading,
        published=paper,
        matrices=matrices,
        closing=closing,
        charts=charts(settings) if settings else {},
    )
    write_text(folder / "report.html", page)
    return leading
