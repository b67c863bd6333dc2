"""`gsi report`: one page for any runs."""

from pathlib import Path

from gsi_lightning.cli.arguments import CommonOptions, parse_args
from gsi_lightning.errors import InputError
from gsi_lightning.reporting.contents import Report
from gsi_lightning.reporting.record import find_runs
from gsi_lightning.reporting.report import write_report


class ReportOptions(CommonOptions):
    """It accepts the keys that every command takes, and of those uses only `paths`."""

    out: Path | None = None
    """The folder to write to. By default it is the one given or, for several, `runs/report`."""
    names: list[str] = []
    """Your own names for the rows, in the order in which the report shows them."""
    reference: str | None = None
    """The row that the others are compared with. By default it is the best on validation."""


def main(args: list[str]) -> None:
    options = parse_args(ReportOptions, args)
    if not options.paths:
        raise InputError("give the folders of some runs or sweeps")
    out = options.out or (options.paths[0] if len(options.paths) == 1 else Path("runs/report"))
    report = Report(find_runs(options.paths), options.names, options.reference)
    write_report(report, out)
    for table in report.leading_tables:
        table.print()
    print(f"Report: {out / 'report.html'}")
