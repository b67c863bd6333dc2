"""One job's folder, and what it writes there as it begins, fails or finishes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from gsi_lightning.errors import InputError, one_line
from gsi_lightning.files import remove_leftovers, write_json, write_text
from gsi_lightning.reporting import comparison, tables
from gsi_lightning.reporting.provenance import software
from gsi_lightning.reporting.record import RunRecord, find_runs
from gsi_lightning.reporting.report import write_report
from gsi_lightning.reporting.tracking import Tracking, publish, tracked
from gsi_lightning.settings import parse

log = logging.getLogger(__name__)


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
        return self.sweep.name if self.sweep else None

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        lock = FileLock(self.folder / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"another run is using {self.folder}; choose another") from error
        try:
            for name in ("best.ckpt", "last.ckpt"):
                remove_leftovers(self.folder / "checkpoints" / name)
            yield
        finally:
            lock.release()
            with suppress(OSError):  # A job that never began leaves no folder.
                if not any(path.name != ".lock" for path in self.folder.iterdir()):
                    Path(lock.lock_file).unlink(missing_ok=True)
                    self.folder.rmdir()

    def begin(self, record: RunRecord) -> None:
        record.save(self.folder)
        settings = yaml.safe_dump(self.values, sort_keys=False, allow_unicode=True)
        write_text(self.folder / "config.yaml", settings)

    def fail(self, begun: RunRecord | None, error: Exception) -> None:
        record = begun or RunRecord(overrides=self.overrides)
        with suppress(OSError, InputError):
            record.model_copy(update={"status": "failed", "error": one_line(error)}).save(
                self.folder
            )
            if not begun:  # It failed before its W&B run began, and is owed one that fails.
                settings = parse(Tracking, self.values["wandb"])
                with tracked(settings, self.folder, self.group, self.overrides):
                    raise InputError

    def finish(self, record: RunRecord, wandb_run: Any) -> None:
        scores = record.scores
        assert scores is not None
        provenance = record.provenance | software()
        record = record.model_copy(update={"status": "finished", "provenance": provenance})
        synthetic = {"synthetic": True} if record.config["synthetic"] else {}
        write_json(self.folder / "metrics.json", scores.metrics | synthetic)
        shown = write_report({self.folder: record}, self.folder)
        record.save(self.folder)
        if wandb_run:
            so_far = (
                tables.summary(comparison.group(find_runs([self.sweep]))) if self.sweep else None
            )
            publish(wandb_run, record, so_far)
        if self.sweep:
            rank1 = 100 * scores.metrics["rank1/cycle"]
            return log.info(
                "%s: Rank-1 per cycle %.1f%% on %s", self.folder.name, rank1, record.title
            )
        for table in shown:
            table.print()
        if missed := scores.missed:
            print(
                f"Misses for want of a cycle: {len(missed)} walks, such as {', '.join(missed[:5])}"
            )
        print(f"Results: {self.folder}")
