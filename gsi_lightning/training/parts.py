"""From a recipe to the LightningModule and the DataModule that carry it out."""

from dataclasses import dataclass

import torch

from gsi_lightning.data.datamodule import GaitDataModule
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.protocol import Split
from gsi_lightning.errors import InputError
from gsi_lightning.models import checkpoint
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.metadata import CheckpointMetadata, TrainedOn
from gsi_lightning.models.module import GaitModule
from gsi_lightning.models.objective import Objective
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.training import datasets
from gsi_lightning.training.checks import check_settings
from gsi_lightning.training.recipe import Recipe


@dataclass(frozen=True)
class TrainingPlan:
    """A recipe that has passed every check, with its data prepared and split."""

    recipe: Recipe
    data: datasets.PreparedData
    split: Split
    trained_on: TrainedOn
    record: RunRecord

    @classmethod
    def of(cls, recipe: Recipe) -> "TrainingPlan":
        """The model is checked first, since preparing the data can take hours."""
        config = recipe.config
        dataset = Dataset.from_config(config.data)
        recipe = datasets.suited_to_data(recipe)
        embedder = Embedder(recipe.model)
        check_settings(recipe, embedder)
        inherited = TrainedOn()
        if config.init:
            inherited = checkpoint.start_from(config.init, embedder.backbones).trained_on
        _check_validation(recipe, dataset)

        data = datasets.open_dataset(dataset, config, recipe.model)
        store, split = data.store, data.split(config.validation)
        subjects = store.subjects_of(split.train)
        if len(subjects) < 2:
            raise InputError("training needs two subjects or more; add some, or see data.protocol")
        if config.trainer.patience and not split.validation:
            raise InputError(
                "trainer.patience needs something to watch, but no gallery walk is one of "
                "data.protocol.validation_walks; name some that are, or set trainer.patience=null"
            )
        walks = [store.walks[at].content for at in split.train if store.usable[at]]
        trained_on = inherited.plus(TrainedOn(walks=walks, people={data.population: subjects}))
        trained_on.check_unseen(store, split, data.population)
        record = datasets.start_record(dataset, store.content, recipe.flat())
        return cls(recipe, data, split, trained_on, record)

    def build(self) -> tuple[GaitModule, GaitDataModule]:
        """The untrained model, with weights drawn from the recipe's seed, and its data."""
        config, store = self.recipe.config, self.data.store
        torch.manual_seed(config.seed)
        embedder = Embedder(self.recipe.model, config.rasterizer)
        datamodule = GaitDataModule(
            store,
            self.split,
            embedder.representations,
            embedder.trainable,
            config.rasterizer,
            config.sampling,
            config.augmentation,
            config.seed,
        )
        shapes = {name: embedder.shapes[name] for name in embedder.trainable}
        objective = Objective(config.loss.terms(), shapes, len(datamodule.subjects))
        if config.init:
            checkpoint.start_from(config.init, embedder.backbones)
        metadata = CheckpointMetadata(
            model=embedder.config,
            kind=store.kind,
            reading=self.data.reading,
            data=datasets.with_absolute_root(self.data.dataset.config),
            subjects=datamodule.subjects,
            trained_on=self.trained_on,
            loss=config.loss,
            seed=config.seed,
            distance=config.distance,
            recipe=self.record.config,
        )
        return GaitModule(embedder, objective, metadata, config.optimizer), datamodule


def _check_validation(recipe: Recipe, dataset: Dataset) -> None:
    config, protocol = recipe.config, dataset.protocol
    if not config.trainer.patience:
        return
    if protocol.closed_set and not protocol.validation_walks:
        raise InputError(
            "trainer.patience needs something to watch, and a closed set holds out no subject; "
            "name gallery walks in data.protocol.validation_walks, or set trainer.patience=null"
        )
    if not protocol.closed_set and not config.validation:
        raise InputError("trainer.patience needs something to watch; set validation=true")
