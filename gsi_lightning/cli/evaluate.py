"""`gsi evaluate`: score a checkpoint, or a file of embeddings."""

from pathlib import Path
from typing import Any

from gsi_lightning.cli import composing, datasets, running
from gsi_lightning.cli.config import Common, EvaluateConfig, data_for
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.protocol import Split
from gsi_lightning.data.store import Store
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.embeddings import score_file
from gsi_lightning.evaluation.matching import Distance
from gsi_lightning.models import checkpoint
from gsi_lightning.reporting.pictures import illustrate
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.settings import parse


def main(args: list[str]) -> None:
    running.run("evaluate", plan, with_loose_data(args))


def with_loose_data(args: list[str]) -> list[str]:
    """Without `data=NAME`, `data.*` args change the checkpoint's dataset, which Hydra lacks."""
    if "data" in map(composing.key_of, args):
        return args
    return [f"++{arg}" if arg.startswith("data.") else arg for arg in args]


def plan(values: dict[str, Any], folder: Path) -> running.Task:
    config = parse(EvaluateConfig, values)
    if config.checkpoint and not config.embeddings:
        return CheckpointScoring(config, config.checkpoint)
    if config.embeddings and not config.checkpoint and "_target_" in config.data:
        return FileScoring(config, config.embeddings)
    raise InputError("give either checkpoint=PATH, or embeddings=FILE.npz with data=NAME")


class FileScoring:
    done = False

    def __init__(self, config: EvaluateConfig, path: Path) -> None:
        self.config, dataset = config, Dataset.from_config(config.data)
        distance = config.distance or "cosine"
        scores = score_file(path, dataset.protocol, distance)
        recipe = {"representation": path.name, "embeddings": str(path), "distance": distance}
        record = datasets.start_record(dataset, config.data, path.name, recipe)
        title = f"{path.name}, by the protocol of {dataset.title}"
        self.record = record.model_copy(update={"scores": scores, "title": title})

    def run(self, wandb_run: Any) -> RunRecord:
        return self.record


class CheckpointScoring:
    done = False

    def __init__(self, config: EvaluateConfig, path: Path) -> None:
        self.config, self.path = config, path
        metadata, _ = checkpoint.load(path)
        data = data_for(metadata.data, config.data)
        dataset = Dataset.from_config(data)
        blueprint = metadata.blueprint.with_pose_model(config.pose_model)
        self.store = store = datasets.open_dataset(dataset, config, blueprint)
        metadata.check_kind(store.kind, dataset.title)
        self.split = dataset.protocol.split(store.labels, store.usable, validation=False)
        store.check_unseen(self.split.unseen, metadata.seen)
        self.distance = config.distance or metadata.distance
        recipe = metadata.recipe | {"distance": self.distance, "pose_model": blueprint.pose_model}
        if metadata.recipe["data.content"] != store.content:
            recipe["trained_on"] = f"{metadata.data['name']} {metadata.recipe['data.content']}"
        self.record = datasets.start_record(dataset, data, store.content, recipe)

    def run(self, wandb_run: Any) -> RunRecord:
        return score_checkpoint(
            self.path, self.config, self.store, self.split, self.record, self.distance
        )


def score_checkpoint(
    path: Path,
    config: Common,
    store: Store,
    split: Split,
    record: RunRecord,
    distance: Distance | None = None,
) -> RunRecord:
    from gsi_lightning.cli.trainers import make_trainer
    from gsi_lightning.data.datamodule import GaitDataModule
    from gsi_lightning.evaluation.callback import Evaluation
    from gsi_lightning.models.module import GaitModule

    metadata, weights = checkpoint.load(path)
    module = GaitModule(metadata, config.rasterizer)
    checkpoint.restore(module, weights, path)
    enrolled = {store.walks[at].content for at in split.test.gallery}
    module.classifying = split.closed and not enrolled.isdisjoint(metadata.seen)
    parts = module.embedder.parts() if config.by_branch else {}
    evaluation = Evaluation(store, split, distance or metadata.distance, metadata.subjects, parts)
    trainer = make_trainer(config.trainer, [evaluation], precision="32-true")
    trainer.test(module, GaitDataModule(store, split, module.embedder.render), verbose=False)
    results = {
        "scores": evaluation.scores,
        "history": metadata.history,
        "validation": metadata.validation,
    }
    return record.model_copy(
        update=results | illustrate(module.embedder, store, split.test, evaluation.scores)
    )
