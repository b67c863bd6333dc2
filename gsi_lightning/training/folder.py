"""A run's folder, and what is written there as the run begins, fails or finishes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.submission import HEADER
from gsi_lightning.files import remove_leftovers, write_json, write_text
from gsi_lightning.outputs import check_replaceable, has_text, mark
from gsi_lightning.reporting.contents import Report
from gsi_lightning.reporting.record import FILE, RunRecord
from gsi_lightning.reporting.report import write_report
from gsi_lightning.reporting.table import Table

MARK = mark("a run's settings")
OUTPUTS = (FILE, "config.yaml", "metrics.json", "report.html", "submission.csv", "tables")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def best(self) -> Path:
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def last(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    def holds_checkpoints(self) -> bool:
        return self.best.exists() or self.last.exists()

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Keep other runs out. A folder with someone else's files under our names is refused."""
        if not self._is_ours():
            check_replaceable((self.path / name for name in OUTPUTS), MARK, "hydra.run.dir")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"another run is using {self.path}; choose another") from error
        try:
            remove_leftovers(self.best)
            remove_leftovers(self.last)
            yield
        finally:
            lock.release()
            with suppress(OSError):  # A run that never began leaves no folder.
                if all(path.name == ".lock" for path in self.path.iterdir()):
                    Path(lock.lock_file).unlink(missing_ok=True)
                    self.path.rmdir()

    def begin(self, record: RunRecord, settings: Mapping[str, Any]) -> None:
        record.save(self.path)
        # Until this run has scores, those of an earlier one must not pass for its own.
        for name in ("metrics.json", "submission.csv"):
            (self.path / name).unlink(missing_ok=True)
        text = yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True)
        write_text(self.path / "config.yaml", f"# {MARK}\n{text}")

    def finish(self, record: RunRecord, report: Report, figures: bool) -> None:
        write_json(self.path / "metrics.json", record.metrics)
        for scores in (each.scores for each in (record, *record.others.values())):
            if scores and scores.submission:
                rows = [[name, *subjects] for name, subjects in scores.submission.items()]
                table = Table("submission", "", HEADER[: len(rows[0])], rows)
                write_text(self.path / "submission.csv", table.csv())
        write_report(report, self.path, figures)
        record.save(self.path)

    def finished_record(self) -> RunRecord | None:
        if not all((self.path / name).exists() for name in (FILE, "metrics.json")):
            return None
        record = RunRecord.load(self.path)
        return record if record.status == "finished" else None

    def _is_ours(self) -> bool:
        if has_text(self.path / "config.yaml", MARK):
            return True
        return has_text(self.path / FILE, '{"format":1,"status":')
