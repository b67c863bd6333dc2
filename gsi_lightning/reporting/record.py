"""`run.json`: all that reports and sweep summaries need to know about a run."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from natsort import natsorted
from pydantic import ValidationError

from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.scores import Scores
from gsi_lightning.files import write_text
from gsi_lightning.reporting.vocabulary import title_of
from gsi_lightning.settings import Settings

FILE = "run.json"
REPEATS = ("seed", "data.fold")
"""Runs that differ only in these settings are pooled."""


class Picture(Settings):
    caption: str
    panels: dict[str, str] = {}
    """Each branch's template, as a PNG in base 64."""
    png: str = ""
    """Runs of release 0.1.0 have all of them side by side instead."""

    @property
    def images(self) -> dict[str, str]:
        return self.panels or {"": self.png}


class RunRecord(Settings):
    format: Literal[1] = 1
    status: Literal["unfinished", "failed", "finished"] = "unfinished"
    error: str = ""
    overrides: dict[str, str] = {}
    """As the user typed them."""
    config: dict[str, Any] = {}
    """Flat, and without the settings that cannot change a score."""
    title: str = ""
    """The dataset, as it is to be named beside a score."""
    experiment: str = ""
    """The preset that the model was trained with, after which a report names it."""
    place_in_sweep: int = 0
    training_subjects: int | None = None
    provenance: dict[str, str] = {}
    history: list[dict[str, float]] = []
    validation: dict[str, float] = {}
    scores: Scores | None = None
    sheet: list[Picture] = []
    confusions: list[list[Picture]] = []
    """The probe, the walk that it was taken for, and its own gallery walk."""
    legends: dict[str, str] = {}
    """How to read each branch's templates."""
    others: dict[str, "RunRecord"] = {}
    """For each further dataset that the run trained on, the same for its test subjects."""

    @property
    def dataset(self) -> str:
        return title_of(self.title)

    @property
    def is_outside(self) -> bool:
        """Whether it scored a file of another model's embeddings."""
        return "embeddings" in self.config

    @property
    def metrics(self) -> dict[str, Any]:
        """The contents of `metrics.json`."""
        assert self.scores is not None
        synthetic = {"synthetic": True} if self.config.get("synthetic") else {}
        of_others = {
            f"{name}/{key}": value
            for name, record in self.others.items()
            for key, value in record.metrics.items()
        }
        return self.scores.metrics | synthetic | of_others

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, self.model_dump_json())

    @classmethod
    def load(cls, folder: Path) -> RunRecord:
        try:
            return cls.model_validate_json((folder / FILE).read_bytes())
        except ValidationError as error:
            raise InputError(f"{folder / FILE} is damaged; delete it and run again") from error


def find_runs(folders: Iterable[Path]) -> dict[Path, RunRecord]:
    """In the order of the folders, and within a sweep in the order of its jobs."""
    runs: dict[Path, RunRecord] = {}
    for folder in folders:
        files = natsorted(folder.expanduser().rglob(FILE))
        if not files:
            raise InputError(f"{folder} holds no runs; give a run's or a sweep's folder")
        found = {file.parent.resolve(): RunRecord.load(file.parent) for file in files}
        runs |= dict(sorted(found.items(), key=lambda item: item[1].place_in_sweep))
    return runs


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        elif key == "_target_":
            flat[f"{prefix}class"] = value
        elif key != "_module_":  # A class is the same wherever its file lies.
            flat[f"{prefix}{key}"] = value
    return flat
