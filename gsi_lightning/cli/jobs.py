"""Running `gsi train` or `gsi evaluate` as one job or as a sweep, and showing the results."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from gsi_lightning.cli.launching import CommandLine, SweepWatcher, launch
from gsi_lightning.errors import InputError, one_line
from gsi_lightning.reporting.contents import Report
from gsi_lightning.reporting.record import FILE, RunRecord, find_runs
from gsi_lightning.reporting.report import write_report
from gsi_lightning.training import composing
from gsi_lightning.training.job import Job, Task, run_job

log = logging.getLogger(__name__)

MakeTask = Callable[[Job], Task]


def run(command: str, make_task: MakeTask, line: CommandLine) -> None:
    def task(config: DictConfig) -> None:
        job = _current_job(config)
        (_run_in_sweep if job.sweep else _run_alone)(job, make_task)

    try:
        launch(command, task, line)
    except Exception as error:
        # A job that is killed ends its launcher, but the other jobs' results still stand.
        if SweepWatcher.folder is None or not any(SweepWatcher.folder.rglob(FILE)):
            raise
        _show_sweep(SweepWatcher.folder)
        cause = one_line(error)[:200]
        raise InputError(f"the sweep was cut short ({cause}); run it again to go on") from error
    if SweepWatcher.folder:
        _show_sweep(SweepWatcher.folder)


def _current_job(config: DictConfig) -> Job:
    hydra = HydraConfig.get()
    sweep = Path(hydra.sweep.dir).absolute() if hydra.mode == RunMode.MULTIRUN else None
    job = Job(
        values=composing.resolved(config),
        overrides=composing.shaping_overrides(hydra.overrides.task),
        folder=Path(hydra.runtime.output_dir),
        sweep=sweep,
        place_in_sweep=hydra.job.num if sweep else 0,
        shares_cores=sweep is not None and "Slurm" not in hydra.launcher._target_,
    )
    named_folder = "hydra.run.dir" in map(composing.key_of, hydra.overrides.hydra)
    if not (sweep or named_folder or "SLURM_JOB_ID" in os.environ) and job.rank is not None:
        raise InputError("all processes need the same folder; set hydra.run.dir=PATH")
    return job


def _run_alone(job: Job, make_task: MakeTask) -> None:
    record = run_job(job, make_task)
    if job.folder and not job.rank:
        _show_run(job.folder, record)


def _run_in_sweep(job: Job, make_task: MakeTask) -> None:
    """A failure stops no other job."""
    assert job.folder is not None
    try:
        record = run_job(job, make_task)
    except Exception as error:
        is_our_fault = not isinstance(error, InputError | OSError)
        log.error("%s failed: %s", job.folder.name, one_line(error), exc_info=is_our_fault)
        return
    rank1 = 100 * record.metrics["rank1/cycle"]
    log.info("%s: Rank-1 per cycle %.1f%% on %s", job.folder.name, rank1, record.dataset)


def _show_run(folder: Path, record: RunRecord) -> None:
    for table in Report({folder: record}).leading_tables:
        table.print()
    missed = record.scores.missed if record.scores else []
    if missed:
        print(f"Misses for want of a cycle: {len(missed)} walks, such as {', '.join(missed[:5])}")
    print(f"Report: {folder / 'report.html'}")
    print(f"Results: {folder}")


def _show_sweep(folder: Path) -> None:
    runs = find_runs([folder])
    report = Report(runs)
    write_report(report, folder)
    for table in report.leading_tables:
        table.print()
    print(f"Report: {folder / 'report.html'}")
    failed = sum(run.status != "finished" for run in runs.values())
    if failed:
        raise InputError(f"{failed} of {len(runs)} jobs have no result; see the table above")
