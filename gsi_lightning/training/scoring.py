"""The tasks of `gsi evaluate`: score a trained model, or a file of embeddings."""

from pathlib import Path
from typing import Any

import numpy as np

from gsi_lightning.data.datamodule import GaitDataModule
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.store import Store
from gsi_lightning.data.trials import Split
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.callback import GalleryProbeCallback
from gsi_lightning.evaluation.embeddings import score_file
from gsi_lightning.models.distances import Distance
from gsi_lightning.models.module import GaitModule
from gsi_lightning.models.objective import Objective
from gsi_lightning.plugins import import_plugins
from gsi_lightning.recognition import builtin
from gsi_lightning.recognition.model import Model, load_model
from gsi_lightning.registry import describe, user_classes
from gsi_lightning.reporting.pictures import illustrate
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.reporting.vocabulary import title_of
from gsi_lightning.settings import parse
from gsi_lightning.sources.source import Source
from gsi_lightning.sources.video import choosing
from gsi_lightning.training import datasets
from gsi_lightning.training.config import CommonConfig, EvaluateConfig
from gsi_lightning.training.folder import RunFolder
from gsi_lightning.training.job import Job, Task
from gsi_lightning.training.trainer import make_trainer


def scoring_task(job: Job, model: Model | None = None) -> Task:
    """The task that a job's settings ask for. `model` stands in for their `checkpoint`."""
    config = parse(EvaluateConfig, job.values)
    import_plugins(config.plugins)
    if job.folder and RunFolder(job.folder).holds_checkpoints():
        raise InputError(
            f"{job.folder} holds a training run, whose results this would replace; choose another "
            "folder with hydra.run.dir or, in Python, out"
        )
    if not config.embeddings and (model or config.checkpoint):
        return ModelScoring(config, model or chosen_model(config))
    if config.embeddings and config.adapt:
        raise InputError("adapt has no effect on embeddings; leave it out, or give a checkpoint")
    if config.embeddings and not (model or config.checkpoint) and "_target_" in config.data:
        return FileScoring(config, config.embeddings)
    raise InputError("give either checkpoint=PATH, or embeddings=FILE.npz with data=NAME")


def chosen_model(config: EvaluateConfig, device: str = "cpu") -> Model:
    """The model that `checkpoint` names. Of the built-in ones, it is that which fits the data."""
    if builtin.is_named(config.checkpoint):
        return builtin.load(datasets.builtin_input(config), device)
    return load_model(str(config.checkpoint), device, config.plugins)


class FileScoring(Task):
    def __init__(self, config: EvaluateConfig, path: Path) -> None:
        self.config = config
        dataset = Dataset.from_config(describe(Source, "data", config.data))
        scores, distance = score_file(path, dataset.protocol, config.distance)
        recipe = {"representation": path.name, "embeddings": str(path), "distance": distance}
        record = datasets.start_record(dataset, path.name, recipe)
        title = f"the protocol of {title_of(dataset.title)}"  # The file may be of any data.
        self.record = record.model_copy(update={"scores": scores, "title": title})

    def run(self, wandb_run: Any, slot: int) -> RunRecord:
        return self.record


class ModelScoring(Task):
    def __init__(self, config: EvaluateConfig, model: Model) -> None:
        self.config, self.model, metadata = config, model, model.metadata
        self.classes = list(user_classes(metadata.model.model_dump(exclude={"pose_model"})))
        data = datasets.open_for_model(metadata, config)
        self.store, self.split = data.store, data.split()
        metadata.check_unseen(self.store, self.split, data.population)

        self.distance = config.distance or metadata.distance
        pose_model = choosing.summary(config.pose_model_for(metadata.model))
        recipe = metadata.recipe | {"distance": self.distance, "pose_model": pose_model}
        if config.adapt:
            self.model = _adapted(model, self.store, self.split, config.adapt)
            recipe["adapt"] = config.adapt
        trained_content = metadata.recipe["data.content"]
        if trained_content != self.store.content:
            recipe["trained_on"] = f"{metadata.data['name']} {trained_content}"
        self.record = datasets.start_record(data.dataset, self.store.content, recipe)

    def run(self, wandb_run: Any, slot: int) -> RunRecord:
        return score_model(
            self.model, self.config, self.store, self.split, self.record, slot, self.distance
        )


def _adapted(model: Model, store: Store, split: Split, source: str) -> Model:
    """Adapted to the gallery or to the protocol's training walks, and never to a probe."""
    walks = split.test.gallery if source == "gallery" else split.train
    walks = np.setdiff1d(
        walks, split.test.probe
    )  # One condition's gallery may be another's probes.
    walks = walks[store.usable[walks]]
    cycles = {store.walks[at].content: store.walk(at) for at in walks}
    try:
        return model.adapted_to_cycles(cycles)
    except InputError as error:
        raise InputError(f"adapt={source}: {error}") from error


def score_model(
    model: Model,
    config: CommonConfig,
    store: Store,
    split: Split,
    record: RunRecord,
    slot: int,
    distance: Distance | None = None,
) -> RunRecord:
    """`record`, completed with the model's test scores and with pictures of its templates."""
    metadata, embedder = model.metadata, model.embedder
    # A classifier can be scored only on the people whose gallery walks it was trained on.
    classifying = split.closed and metadata.trained_on.known_walks(store)[split.test.gallery].any()
    objective = model.objective() if classifying else Objective({}, {}, 0)
    module = GaitModule(embedder, objective, metadata)
    datamodule = GaitDataModule(
        store, split, embedder.representations, rasterizer=config.rasterizer
    )
    callback = GalleryProbeCallback(distance, config.by_branch)
    trainer = make_trainer(config.trainer, [callback], "32-true", slot)
    device = embedder.device
    trainer.test(module, datamodule, verbose=False)
    embedder.to(device).eval()  # The Trainer has moved the caller's model.

    results = {
        "scores": callback.scores,
        "experiment": metadata.experiment,
        "training_subjects": len(metadata.subjects),
        "history": metadata.history,
        "validation": metadata.validation,
    }
    pictures = illustrate(embedder, store, split.test, callback.scores)
    return record.model_copy(update=results | pictures)
