"""From a recipe to the LightningModule and the DataModule that carry it out."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import torch

from gsi_lightning.data.datamodule import GaitDataModule
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.joining import JoinedStore
from gsi_lightning.data.store import Store
from gsi_lightning.data.trials import Split
from gsi_lightning.errors import InputError
from gsi_lightning.models import checkpoint
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.metadata import CheckpointMetadata, TrainedOn
from gsi_lightning.models.module import GaitModule
from gsi_lightning.models.objective import Objective
from gsi_lightning.recognition import builtin
from gsi_lightning.reporting.record import RunRecord, flatten
from gsi_lightning.training import datasets
from gsi_lightning.training.checks import check_settings
from gsi_lightning.training.recipe import Recipe


@dataclass(frozen=True)
class DatasetTest:
    """One of a run's datasets, and the record that its scores will go into."""

    data: datasets.PreparedData
    split: Split
    record: RunRecord


@dataclass(frozen=True)
class TrainingPlan:
    """A recipe that has passed every check, with its data prepared and split."""

    recipe: Recipe
    tests: list[DatasetTest]
    """One for each dataset. The first also validates."""
    store: Store
    split: Split
    """These two hold the training walks of all."""
    trained_on: TrainedOn

    @property
    def record(self) -> RunRecord:
        return self.tests[0].record

    @classmethod
    def of(cls, recipe: Recipe) -> TrainingPlan:
        """The model is checked first, since preparing the data can take hours."""
        config = recipe.config
        sources = [Dataset.from_config(each) for each in (config.data, *config.more_data.values())]
        _check_can_be_joined(sources)
        recipe = datasets.suited_to_data(recipe)
        embedder = Embedder(recipe.model)
        check_settings(recipe, embedder)
        inherited = TrainedOn()
        if config.init:
            inherited = _start_from(config.init, embedder).trained_on
        _check_validation(recipe, sources[0])

        tests = _tests(
            [datasets.open_dataset(each, config, recipe.model) for each in sources], recipe
        )
        store, split = _joined(tests)
        if len(store.subjects_of(split.train)) < 2:
            raise InputError("training needs two subjects or more; add some, or see data.protocol")
        if config.trainer.patience and not split.validation:
            raise InputError(
                "trainer.patience needs something to watch, but no gallery walk is one of "
                "data.protocol.validation_walks; name some that are, or set trainer.patience=null"
            )
        trained_on = reduce(TrainedOn.plus, map(_trained_on, tests), inherited)
        for test in tests:
            trained_on.check_unseen(test.data.store, test.split, test.data.population)
        return cls(recipe, tests, store, split, trained_on)

    def build(self) -> tuple[GaitModule, GaitDataModule]:
        """The untrained model, with weights drawn from the recipe's seed, and its data."""
        config, store = self.recipe.config, self.store
        first, *others = (test.data for test in self.tests)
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
        shapes = embedder.training_shapes
        objective = Objective(config.loss.terms(), shapes, len(datamodule.subjects))
        if config.init:
            _start_from(config.init, embedder)
        metadata = CheckpointMetadata(
            model=embedder.config,
            kind=store.kind,
            reading=first.reading,
            data=datasets.with_absolute_paths(first.dataset.config),
            more_data=[datasets.with_absolute_paths(each.dataset.config) for each in others],
            subjects=datamodule.subjects,
            trained_on=self.trained_on,
            loss=config.loss,
            seed=config.seed,
            distance=config.distance,
            recipe=self.record.config,
        )
        return GaitModule(embedder, objective, metadata, config.optimizer), datamodule


def _start_from(init: Path, embedder: Embedder) -> CheckpointMetadata:
    if not builtin.is_named(init):
        return checkpoint.start_from(init, embedder.backbones)
    path = builtin.path_of(builtin.SKELETONS)  # No other file of it holds a network.
    if not checkpoint.load(path)[0].model.representation.keys() & embedder.trainable:
        raise InputError(
            "init=builtin has networks for limb_templates and joint_time alone; use it with "
            "experiment=gsi_plus or hybrid, or leave it out"
        )
    return checkpoint.start_from(path, embedder.backbones)


def _tests(prepared: list[datasets.PreparedData], recipe: Recipe) -> list[DatasetTest]:
    settings = recipe.flat()
    for data in prepared[1:]:
        if data.store.kind != prepared[0].store.kind:
            raise InputError(
                f"{prepared[0].dataset.name} gives {prepared[0].store.kind}, but "
                f"{data.dataset.name} gives {data.store.kind}; train on datasets of one kind"
            )
        described = datasets.described(data.dataset, data.store.content)
        settings |= flatten(described, f"more_data.{data.dataset.name}.")
    return [
        DatasetTest(
            data,
            data.split(recipe.config.validation and data is prepared[0]),
            datasets.start_record(data.dataset, data.store.content, settings),
        )
        for data in prepared
    ]


def _joined(tests: list[DatasetTest]) -> tuple[Store, Split]:
    first, *others = (test.data for test in tests)
    if not others:
        return first.store, tests[0].split
    store = JoinedStore(first.store, {each.dataset.name: each.store for each in others})
    return store, store.split([test.split for test in tests])


def _trained_on(test: DatasetTest) -> TrainedOn:
    store, train = test.data.store, test.split.train
    walks = [store.walks[at].content for at in train[store.usable[train]]]
    return TrainedOn(walks=walks, people={test.data.population: store.subjects_of(train)})


def _check_can_be_joined(sources: list[Dataset]) -> None:
    names = [each.name for each in sources]
    for each in sources[1:]:
        if names.count(each.name) > 1:
            raise InputError(f"two datasets are called {each.name}; give each a name of its own")
        if each.protocol.closed_set:
            raise InputError(f"{each.name} is a closed set, so it must be the first dataset")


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
