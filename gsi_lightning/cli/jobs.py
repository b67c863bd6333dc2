"""One job, alone or in a sweep: its folder, its W&B run and what becomes of its failure."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch
from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from gsi_lightning.cli import composing, hardware
from gsi_lightning.cli.config import Common
from gsi_lightning.cli.main import show_log
from gsi_lightning.errors import InputError, one_line
from gsi_lightning.files import write_json, write_text
from gsi_lightning.reporting import comparison, tables
from gsi_lightning.reporting.provenance import software
from gsi_lightning.reporting.record import RunRecord, find_runs
from gsi_lightning.reporting.report import write_report
from gsi_lightning.reporting.tracking import Tracking, publish, tracked
from gsi_lightning.settings import parse

log = logging.getLogger(__name__)


class Task(Protocol):
    """Making one checks its settings and prepares its data."""

    @property
    def config(self) -> Common: ...

    record: RunRecord
    done: bool

    def run(self, wandb_run: Any) -> RunRecord: ...


@dataclass(frozen=True)
class Job:
    folder: Path
    sweep: Path | None
    overrides: dict[str, str]
    values: dict[str, Any]
    threads: int
    """For all of its processes on this machine."""

    @property
    def group(self) -> str | None:
        return self.sweep and self.sweep.name


def run(name: str, plan: Callable[[dict[str, Any], Path], Task], words: Sequence[str]) -> None:
    def task(config: DictConfig) -> None:
        _run_job(plan, config)

    if sweep := composing.launch(name, task, words):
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

    with _exclusive(job.folder), ExitStack() as turn:
        task = None
        try:
            task = plan(values, job.folder)
            if task.done:
                return log.info("%s is already finished", job.folder)
            if sweep and shares_cores:
                turn.enter_context(
                    hardware.turn_on_the_cores(sweep, task.config.threads or threads)
                )
            task.record = task.record.model_copy(update={"overrides": overrides})
            task.record.save(job.folder)
            write_text(job.folder / "config.yaml", OmegaConf.to_yaml(config, resolve=True))
            hardware.run_on_every_device(task.config.trainer, partial(_work, job, task))
        except Exception as error:
            if task or sweep:
                _record_failure(job, task, error)
            if not sweep:
                raise
            log.error(
                "%s failed: %s",
                job.folder.name,
                one_line(error),
                exc_info=not isinstance(error, InputError | OSError),
            )


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"another run is using {folder}; choose another hydra.run.dir") from error
    try:
        for leftover in folder.rglob(".*.part"):
            leftover.unlink()
        yield
    finally:
        lock.release()
        with suppress(OSError):  # A job that never started leaves no folder.
            if not any(path.name != ".lock" for path in folder.iterdir()):
                Path(lock.lock_file).unlink(missing_ok=True)
                folder.rmdir()


def _record_failure(job: Job, task: Task | None, error: Exception) -> None:
    record = task.record if task else RunRecord(overrides=job.overrides)
    with suppress(OSError, InputError):
        record.model_copy(update={"status": "failed", "error": one_line(error)}).save(job.folder)
        if not task:  # It failed before its W&B run began, and is owed one.
            with tracked(
                parse(Tracking, job.values["wandb"]), job.folder, job.group, job.overrides
            ):
                raise InputError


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
            provenance = record.provenance | software()
            _finish(
                job,
                record.model_copy(update={"status": "finished", "provenance": provenance}),
                wandb_run,
            )


def _finish(job: Job, record: RunRecord, wandb_run: Any) -> None:
    assert record.scores is not None
    synthetic = {"synthetic": True} if record.config["synthetic"] else {}
    write_json(job.folder / "metrics.json", record.scores.metrics | synthetic)
    shown = write_report({job.folder: record}, job.folder)
    record.save(job.folder)
    if wandb_run:
        so_far = job.sweep and tables.summary(comparison.group(find_runs([job.sweep])))
        publish(wandb_run, record, so_far)
    if job.sweep:
        rank1 = record.scores.metrics["rank1/cycle"]
        return log.info(
            "%s: Rank-1 per cycle %.1f%% on %s", job.folder.name, 100 * rank1, record.title
        )
    for table in shown:
        table.print()
    if missed := record.scores.missed:
        print(f"Misses for want of a cycle: {len(missed)} walks, such as {', '.join(missed[:5])}")
    print(f"Results: {job.folder}")
