"""`gsi report`: one page for any runs."""

from pathlib import Path

from gsi_lightning.cli.arguments import CommonOptions, parse_args
from gsi_lightning.errors import InputError
from gsi_lightning.reporting.record import find_runs
from gsi_lightning.reporting.report import write_report


class ReportOptions(CommonOptions):
    out: Path | None = None


def main(args: list[str]) -> None:
    options = parse_args(ReportOptions, args)
    if not options.paths:
        raise InputError("give the folders of some runs or sweeps")
    out = options.out or (options.paths[0] if len(options.paths) == 1 else Path("runs/report"))
    for table in write_report(find_runs(options.paths), out):
        table.print()
    print(f"Report: {out / 'report.html'}")
