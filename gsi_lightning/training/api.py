"""Training and scoring from Python. The commands run the same jobs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from gsi_lightning.data.datamodule import GaitDataModule
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.errors import InputError
from gsi_lightning.models.module import GaitModule
from gsi_lightning.recognition import builtin
from gsi_lightning.recognition.model import Model, load_model
from gsi_lightning.registry import describe
from gsi_lightning.reporting.contents import Report
from gsi_lightning.reporting.record import RunRecord, find_runs
from gsi_lightning.reporting.report import write_report
from gsi_lightning.reporting.table import Table
from gsi_lightning.settings import parse
from gsi_lightning.sources.source import Source
from gsi_lightning.training import composing
from gsi_lightning.training.config import EvaluateConfig
from gsi_lightning.training.fitting import TrainingTask
from gsi_lightning.training.job import Job, run_job
from gsi_lightning.training.keywords import Keywords
from gsi_lightning.training.parts import TrainingPlan
from gsi_lightning.training.recipe import Recipe
from gsi_lightning.training.scoring import chosen_model, scoring_task

PathLike = str | os.PathLike


@dataclass
class Run:
    """The result of `gsi.train` or `gsi.evaluate`.

    Example:
        >>> run = gsi.train(data, out="RUN")
        >>> run.metrics["rank1/cycle"], run.model.embed("walk.mp4")
    """

    folder: Path | None
    """The run's folder, or None if nothing was written."""
    record: RunRecord = field(repr=False)
    """All that a report shows: the settings, the learning curve, view matrices and more."""
    source: Model | Path | None = field(default=None, repr=False)
    """The model, or where it is stored."""

    @property
    def metrics(self) -> dict[str, Any]:
        """The test scores as fractions, under the keys of `metrics.json`."""
        return self.record.metrics

    @cached_property
    def model(self) -> Model:
        """The model that was scored."""
        if self.source is None:
            raise InputError("this run scored a file of embeddings, so it has no model")
        return self.source if isinstance(self.source, Model) else load_model(self.source)


def dataset(
    source: str | Source | type[Source], *, config_dir: PathLike | None = None, **settings: Any
) -> Dataset:
    """A dataset with its protocol. Its files are read when it is first trained or scored on.

    Args:
        source: A name that `data=` takes, or a `Source` of your own as a class or an object.
        config_dir: A folder with your own `data/NAME.yaml`.
        **settings: The `data.*` keys, such as `root`, `fold`, `views` and `protocol`.

    Example:
        >>> data = gsi.dataset("kgbd", root="KinectGait")
        >>> own = gsi.dataset("folder", root="walks", unit="mm", protocol={"train_share": 0.5})
    """
    if isinstance(source, str):
        keywords = Keywords({"data": source, **{f"data.{k}": v for k, v in settings.items()}})
        config = keywords.compose("evaluate", [], config_dir)[0]["data"]
    else:
        config = describe(Source, "data", source) | settings
    return Dataset.from_config(describe(Source, "data", config))


def train(
    data: Dataset | Sequence[Dataset] | str | None = None,
    *,
    out: PathLike | None = None,
    overrides: Sequence[str] = (),
    config_dir: PathLike | None = None,
    **settings: Any,
) -> Run:
    """Train a model, and score it on subjects that it never saw, as `gsi train` does.

    Args:
        data: From `gsi.dataset`, or a name. The default is the experiment's own, or `synthetic`.
            With a list, it trains on all and is scored on each.
        out: The run's folder. The same one again resumes the run. The default is under `runs/`.
        overrides: Settings as they are typed after the command, such as `"loss.triplet=0.5"`.
        config_dir: A folder with config files of your own, as `--config-dir` takes.
        **settings: The command's keys, with a dict for a section such as `optimizer`. The keys of
            `trainer`, `sampling` and `optimizer` also stand alone, as `max_epochs` and `lr` do.
            `experiment`, `optimizer` and `schedule` take a name. `representation` takes a name,
            an object or a list of them. `backbone` and `loss` take a name, a class or a
            `functools.partial` of one, and `loss` also takes a list.

    Returns:
        The finished run, with its `metrics`, `model` and `folder`.

    Example:
        >>> run = gsi.train(data, experiment="gsi_plus", out="RUN")
        >>> run = gsi.train(data, representation=gsi.GsiLines(thickness=6), max_epochs=3)
    """
    values, given = _compose("train", data, settings, overrides, config_dir)
    folder = Path(out or Path("runs", composing.new_run_name("train", values)))
    folder = folder.expanduser().absolute()
    job = Job(values, given, folder)
    if job.rank is not None and out is None and "SLURM_JOB_ID" not in os.environ:
        raise InputError("all processes need the same folder; give it as out")
    return Run(folder, run_job(job, TrainingTask), folder)


def evaluate(
    model: Model | Run | PathLike | None = None,
    data: Dataset | str | None = None,
    *,
    out: PathLike | None = None,
    overrides: Sequence[str] = (),
    config_dir: PathLike | None = None,
    **settings: Any,
) -> Run:
    """Score a model by a dataset's protocol, as `gsi evaluate` does.

    Args:
        model: A model, a run, a run's folder, a checkpoint or `"builtin"`. Leave it out to score
            the file of another model's `embeddings`.
        data: From `gsi.dataset`, or a name. The default is what the model was trained with.
        out: A folder for the report and `metrics.json`. Without one, nothing is written.
        overrides: Settings as they are typed after the command.
        config_dir: A folder with config files of your own.
        **settings: The command's keys, such as `distance`, `by_branch`, `adapt` and `embeddings`.

    Returns:
        The run, with its `metrics`.

    Example:
        >>> gsi.evaluate(run.model, gsi.dataset("kth", root="kth")).metrics["rank1/walk"]
        >>> gsi.evaluate(embeddings="theirs.npz", data="casia_b", distance="euclidean")
    """
    if isinstance(model, Run):
        model = model.model
    loaded = model if isinstance(model, Model) else None
    if model is not None and loaded is None:
        settings["checkpoint"] = model
    overrides = composing.with_open_data_keys(overrides)
    values, given = _compose("evaluate", data, settings, overrides, config_dir)
    folder = Path(out).expanduser().absolute() if out else None
    record = run_job(Job(values, given, folder), partial(scoring_task, model=loaded))
    config = parse(EvaluateConfig, values)
    if builtin.is_named(config.checkpoint):
        return Run(folder, record, loaded or chosen_model(config))
    stored = Path(values["checkpoint"]).absolute() if values["checkpoint"] else None
    return Run(folder, record, loaded or stored)


def build(
    data: Dataset | Sequence[Dataset] | str | None = None,
    *,
    overrides: Sequence[str] = (),
    config_dir: PathLike | None = None,
    **settings: Any,
) -> tuple[GaitModule, GaitDataModule]:
    """The LightningModule and the DataModule that `gsi.train` would fit, for your own Trainer.

    Args:
        data, overrides, config_dir, **settings: As for `gsi.train`, without the `trainer` keys.

    Example:
        >>> module, datamodule = gsi.build(data, representation="gsi_lines", validation=True)
        >>> trainer = Trainer(max_epochs=3, callbacks=[gsi.GalleryProbeCallback()])
        >>> trainer.fit(module, datamodule)
    """
    values, given = _compose("train", data, settings, overrides, config_dir)
    for key in given:
        if key.startswith("trainer."):
            raise InputError(f"{key} has no effect here; give it to your own Trainer")
    return TrainingPlan.of(Recipe.of(values, given)).build()


def report(
    runs: Iterable[Run | PathLike],
    out: PathLike,
    *,
    names: Sequence[str] = (),
    reference: str | None = None,
) -> list[Table]:
    """Compare runs on one page, `report.html`, as `gsi report` does.

    Args:
        runs: Runs, or the folders of runs and sweeps.
        out: The folder for the page, its tables and its figures.
        names: Your own names for the rows, in their order. Seeds and folds share a row.
        reference: The name of the row that the others are compared with. By default it is the
            best on validation, or else the first.

    Returns:
        The leading tables. Each has a `header`, `rows` and a `print` method.

    Example:
        >>> for table in gsi.report([baseline, mine], "comparison", names=["GEINet", "Mine"]):
        ...     table.print()
    """
    if isinstance(names, str):
        raise InputError(f'names is a list, such as ["{names}"]')
    records = {}
    for number, run in enumerate(runs, 1):
        if isinstance(run, Run):
            records[run.folder or Path(f"run {number}")] = run.record
        else:
            records |= find_runs([Path(run)])
    contents = Report(records, names, reference)
    write_report(contents, Path(out).expanduser())
    return contents.leading_tables


def _compose(
    command: str,
    data: Dataset | Sequence[Dataset] | str | None,
    settings: Mapping[str, Any],
    overrides: Sequence[str],
    config_dir: PathLike | None,
) -> tuple[dict[str, Any], dict[str, str]]:
    if command == "train" and isinstance(data, list | tuple) and data:
        if not all(isinstance(each, Dataset) for each in data):
            raise InputError("each dataset in the list must come from gsi.dataset")
        values, given = _compose(command, data[0], settings, overrides, config_dir)
        more = {str(at): each.config for at, each in enumerate(data[1:], 2)}
        return values | {"more_data": more}, given | {"data": "+".join(each.name for each in data)}
    if not isinstance(data, Dataset):
        if not isinstance(data, str | None):
            raise InputError('data takes a name, or what gsi.dataset("folder", root=...) returns')
        return Keywords({"data": data, **settings}).compose(command, overrides, config_dir)

    if any(key.startswith("data.") for key in [*settings, *map(composing.key_of, overrides)]):
        raise InputError("give the data.* settings to gsi.dataset")
    if command == "train":  # A dataset may come with defaults, such as the length of training.
        settings = {**settings, "data_defaults": data.config["_target_"]}
    values, given = Keywords(settings).compose(command, overrides, config_dir)
    return values | {"data": data.config}, {"data": data.name} | given
