"""One self-contained page for any set of runs, with its tables also as CSV and LaTeX."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import jinja2

from gsi_lightning.files import write_text
from gsi_lightning.outputs import check_replaceable
from gsi_lightning.reporting import comparison, published, tables
from gsi_lightning.reporting.charts import charts
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.reporting.table import Table

PAGE_MARK = "<title>Gait recognition on "
PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def leading_tables(runs: Mapping[Path, RunRecord]) -> list[Table]:
    """The tables that open a report, which a terminal shows too."""
    settings = comparison.group(runs)
    if not settings:
        return list(tables.failures(runs))
    return [
        tables.summary(settings),
        *tables.comparison(settings),
        *tables.covariates(settings),
        *tables.open_set(settings),
        *tables.branches(settings),
        *_other_datasets(runs),
        *tables.failures(runs),
    ]


def _other_datasets(runs: Mapping[Path, RunRecord]) -> Iterator[Table]:
    """For runs that trained on several datasets, the scores on each but the first."""
    names = dict.fromkeys(name for run in runs.values() for name in run.others)
    for number, name in enumerate(names, 2):
        own = {
            folder: run.others[name].model_copy(update={"status": run.status})
            for folder, run in runs.items()
            if name in run.others
        }
        settings = comparison.group(own)
        shown = tables.summary(settings), *tables.covariates(settings), *tables.open_set(settings)
        for table in shown:
            yield replace(table, name=f"{table.name}_dataset_{number}")


def write_report(runs: Mapping[Path, RunRecord], folder: Path) -> list[Table]:
    """Write `report.html` and `tables/`, and return the leading tables."""
    settings = comparison.group(runs)
    leading = leading_tables(runs)
    names = dict.fromkeys(setting.first.config["data.name"] for setting in settings)
    paper = [table for name in names for table in published.TABLES.get(name, [])]
    units = tables.units(settings)
    matrices = [table for unit in units for table in tables.view_matrices(settings, unit)]
    closing = [
        *tables.by_gallery_size(settings),
        tables.by_subject(settings),
        tables.provenance(settings),
    ]
    files = {}
    for table in leading + paper + matrices + closing:
        files[folder / "tables" / f"{table.name}.csv"] = table.csv()
        files[folder / "tables" / f"{table.name}.tex"] = table.latex()
    _clear(folder, files)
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
    for path, text in files.items():
        write_text(path, text)
    return leading


def _clear(folder: Path, new_files: Iterable[Path]) -> None:
    """Tables have no place for a mark, so those are ours that our earlier page shows."""
    page = folder / "report.html"
    check_replaceable([page], PAGE_MARK)
    shown = re.findall(r'<table id="([\w-]+)">', page.read_text("utf-8")) if page.exists() else []
    earlier = {folder / "tables" / f"{name}.{end}" for name in shown for end in ("csv", "tex")}
    check_replaceable((path for path in new_files if path not in earlier), PAGE_MARK)
    for path in earlier:
        path.unlink(missing_ok=True)
