"""Running one task in its folder and on its hardware, for the commands and the Python API alike."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from gsi_lightning.data.workers import cores
from gsi_lightning.errors import InputError, one_line
from gsi_lightning.models.embedder import repeatable_convolutions
from gsi_lightning.registry import register
from gsi_lightning.reporting.contents import Report
from gsi_lightning.reporting.provenance import software
from gsi_lightning.reporting.record import RunRecord, find_runs
from gsi_lightning.reporting.tracking import Tracking, publish, tracked
from gsi_lightning.settings import parse
from gsi_lightning.training import hardware
from gsi_lightning.training.config import CommonConfig
from gsi_lightning.training.distributed import launched_rank, run_on_every_device
from gsi_lightning.training.folder import RunFolder
from gsi_lightning.training.trainer import quiet_lightning

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    values: dict[str, Any]
    """All settings, as plain values."""
    overrides: dict[str, str]
    """Those that the user set and that can change a result, as text."""
    folder: Path | None
    """Without one, nothing is written."""
    sweep: Path | None = None
    place_in_sweep: int = 0
    shares_cores: bool = False
    """Whether other jobs of the sweep may be running on this machine."""

    @property
    def group(self) -> str | None:
        return self.sweep.name if self.sweep else None

    @property
    def rank(self) -> int | None:
        """This process's, if a launcher started it as one of several."""
        settings = self.values["trainer"]
        counts = {key: settings[key] for key in ("devices", "num_nodes")}
        return launched_rank(parse(hardware.Hardware, counts, "trainer"))


class Task(ABC):
    """What a job does. Making one checks its settings and prepares its data."""

    config: CommonConfig
    record: RunRecord
    """As the run begins."""
    result: RunRecord | None = None
    """The finished record, if the folder already holds it."""
    classes: Sequence[type] = ()
    """The user's own, which travel with the task to the processes of a distributed run."""

    def precision(self) -> str:
        return "32-true"

    @abstractmethod
    def run(self, wandb_run: Any, slot: int) -> RunRecord: ...


def run_job(job: Job, make_task: Callable[[Job], Task]) -> RunRecord:
    """Run a task to its end. A failure is recorded in the job's folder, and raised."""
    if job.rank or job.folder is None:
        return _run_task(job, make_task(job), slot=0)
    folder = RunFolder(job.folder)
    with folder.claim(), ExitStack() as stack:
        try:
            task = make_task(job)
        except Exception as error:
            if job.sweep:  # A sweep's report and W&B must show every job, whenever it failed.
                _record_failure(job.folder, RunRecord(overrides=job.overrides), error)
                _track_failure(job, job.folder)
            raise
        if task.result:
            log.info("%s is already finished", job.folder)
            return task.result

        slot = 0
        if job.sweep and job.shares_cores:
            slot = stack.enter_context(hardware.reserve_cores(job.sweep, _threads(job, task)))
        given = {"overrides": job.overrides, "place_in_sweep": job.place_in_sweep}
        task.record = task.record.model_copy(update=given)
        try:
            folder.begin(task.record, job.values)
            return _run_task(job, task, slot)
        except Exception as error:
            _record_failure(job.folder, task.record, error)
            raise


def _threads(job: Job, task: Task) -> int:
    """For all of the job's processes on this machine."""
    return task.config.threads or (hardware.sweep_threads() if job.shares_cores else cores())


def _run_task(job: Job, task: Task, slot: int) -> RunRecord:
    trainer = task.config.trainer
    threads = max(1, _threads(job, task) // trainer.devices)
    machine = trainer.describe(task.precision(), threads)
    if not job.rank:
        log.info("Running on %s", machine)
    provenance = task.record.provenance | {"hardware": machine} | software()
    task.record = task.record.model_copy(update={"provenance": provenance})
    return run_on_every_device(trainer, partial(_work, job, task, threads, slot))


def _work(job: Job, task: Task, threads: int, slot: int) -> RunRecord:
    """Runs in every process of a job. Only the first one writes."""
    for kind in task.classes:
        register(kind)
    folder = None if job.rank else job.folder
    with ExitStack() as stack:
        stack.enter_context(hardware.torch_threads(threads))
        stack.enter_context(quiet_lightning())
        stack.enter_context(repeatable_convolutions())
        if task.config.trainer.distributed:
            stack.callback(_leave_process_group)
        wandb_run = None
        if folder:
            tracking = tracked(task.config.wandb, folder, job.group, task.record.config)
            wandb_run = stack.enter_context(tracking)

        record = task.run(wandb_run, slot).model_copy(update={"status": "finished"})
        if not folder:
            return record
        report = Report({folder: record})
        # A sweep saves the figures of all its jobs together.
        RunFolder(folder).finish(record, report, figures=job.sweep is None)
        if wandb_run:
            publish(wandb_run, report, Report(find_runs([job.sweep])) if job.sweep else None)
        return record


def _leave_process_group() -> None:
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def _record_failure(folder: Path, record: RunRecord, error: Exception) -> None:
    with suppress(OSError):  # The disk may be what failed, and the first error says more.
        record.model_copy(update={"status": "failed", "error": one_line(error)}).save(folder)


def _track_failure(job: Job, folder: Path) -> None:
    """A W&B run that ends as failed, for a job that failed before its own run began."""
    with suppress(OSError, InputError):
        settings = parse(Tracking, job.values["wandb"])
        with tracked(settings, folder, job.group, job.overrides):
            raise InputError
