"""Running a task as one job or as a sweep of them, in which a failure stops no other."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from gsi_lightning.cli import composing, hardware
from gsi_lightning.cli.config import Common
from gsi_lightning.cli.job import Job
from gsi_lightning.cli.main import show_log
from gsi_lightning.errors import InputError, one_line
from gsi_lightning.reporting.record import RunRecord, find_runs
from gsi_lightning.reporting.report import write_report
from gsi_lightning.reporting.tracking import Tracking, tracked

log = logging.getLogger(__name__)


class Task(Protocol):
    """Making one checks its settings and prepares its data."""

    @property
    def config(self) -> Common: ...

    record: RunRecord
    done: bool

    def run(self, wandb_run: Any) -> RunRecord: ...


def run(name: str, plan: Callable[[dict[str, Any], Path], Task], args: Sequence[str]) -> None:
    def task(config: DictConfig) -> None:
        _run_job(plan, config)

    if sweep := composing.launch(name, task, args):
        runs = find_runs([sweep])
        for table in write_report(runs, sweep):
            table.print()
        print(f"Report: {sweep / 'report.html'}")
        if failed := sum(run.status != "finished" for run in runs.values()):
            raise InputError(f"{failed} of {len(runs)} jobs have no result; see the table above")


def _run_job(plan: Callable[[dict[str, Any], Path], Task], config: DictConfig) -> None:
    show_log()
    hydra, values = HydraConfig.get(), composing.resolved(config)
    sweep = Path(hydra.sweep.dir).absolute() if hydra.mode == RunMode.MULTIRUN else None
    shares_cores = sweep is not None and "Slurm" not in hydra.launcher._target_
    threads = hardware.sweep_threads() if shares_cores else hardware.cores()
    overrides = composing.shaping(hydra.overrides.task)
    job = Job(Path(hydra.runtime.output_dir), sweep, overrides, values, threads)
    if (
        hardware.launched_rank() is not None
        and not sweep
        and "hydra.run.dir" not in str(hydra.overrides.hydra)
    ):
        raise InputError("all processes need the same folder; set hydra.run.dir=PATH")
    if hardware.launched_rank():
        return _work(job, plan(values, job.folder))

    with job.exclusive(), ExitStack() as turn:
        task = None
        try:
            task = plan(values, job.folder)
            if task.done:
                return log.info("%s is already finished", job.folder)
            if sweep and shares_cores:
                turn.enter_context(hardware.reserve_cores(sweep, task.config.threads or threads))
            task.record = task.record.model_copy(update={"overrides": overrides})
            job.begin(task.record)
            hardware.run_on_every_device(task.config.trainer, partial(_work, job, task))
        except Exception as error:
            if task or sweep:
                job.fail(task.record if task else None, error)
            if not sweep:
                raise
            log.error(
                "%s failed: %s",
                job.folder.name,
                one_line(error),
                exc_info=not isinstance(error, InputError | OSError),
            )


def _work(job: Job, task: Task) -> None:
    """Runs in every process of a job; only the first one writes."""
    show_log()
    config, first = task.config, not hardware.launched_rank()
    torch.set_num_threads(max(1, (config.threads or job.threads) // config.trainer.devices))
    tracking = config.wandb if first else Tracking(mode="disabled")
    with ExitStack() as stack:
        wandb_run = stack.enter_context(
            tracked(tracking, job.folder, job.group, task.record.config)
        )
        stack.callback(
            lambda: torch.distributed.is_initialized() and torch.distributed.destroy_process_group()
        )
        record = task.run(wandb_run)
        if first:
            job.finish(record, wandb_run)
