"""`gsi train`: fit, finish the model, and score its checkpoint as `gsi evaluate` would."""

import logging
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger

from gsi_lightning.cli import composing, datasets, running
from gsi_lightning.cli.config import TrainConfig
from gsi_lightning.cli.evaluate import score_checkpoint
from gsi_lightning.cli.trainers import make_trainer
from gsi_lightning.data.datamodule import GaitDataModule
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.callback import Evaluation
from gsi_lightning.evaluation.finishing import finish
from gsi_lightning.models import checkpoint
from gsi_lightning.models.callbacks import Supervisor
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.module import GaitModule
from gsi_lightning.reporting.comparison import REPEATS
from gsi_lightning.reporting.record import FILE, RunRecord
from gsi_lightning.settings import parse

log = logging.getLogger(__name__)


def main(args: list[str]) -> None:
    # A sweep over settings is a choice, and only validation subjects may make one.
    choosing = composing.MULTIRUN & set(args) and composing.swept_keys(args) - set(REPEATS)
    if choosing and not {"validation", "sweep"} & set(map(composing.key_of, args)):
        args = ["validation=true", *args]
    running.run("train", Training, args)


class Training:
    def __init__(self, values: dict[str, Any], folder: Path) -> None:
        self.config = config = parse(TrainConfig, values)
        self.folder, self.blueprint = folder, config.blueprint()
        self.best, self.last = (folder / "checkpoints" / f"{n}.ckpt" for n in ("best", "last"))
        dataset = Dataset.from_config(config.data)
        self.seen = self._check_model()
        if config.trainer.patience and not (config.validation or dataset.protocol.validation_walks):
            raise InputError("trainer.patience needs something to watch; set validation=true")

        self.store = store = datasets.open_dataset(dataset, config, self.blueprint)
        self.split = dataset.protocol.split(store.labels, store.usable, config.validation)
        trained = self.split.train[store.usable[self.split.train]]
        if len(set(store.subjects[trained])) < 2:
            raise InputError("training needs two subjects or more; add some, or see data.protocol")
        self.seen += [store.walks[at].content for at in trained]
        store.check_unseen(self.split.unseen, self.seen)
        self.record = datasets.start_record(dataset, config.data, store.content, config.recipe())
        self.done = self._check_folder()
        self.trained = self.best.exists()

    def _check_model(self) -> list[str]:
        """Find what is wrong with it before the data is prepared. Returns what `init` has seen."""
        embedder = Embedder(self.blueprint, device="meta" if not self.config.init else "cpu")
        if not embedder.trainable:
            if self.config.trainer.distributed:
                raise InputError("this model has nothing to train; set trainer.devices=1")
        elif self.config.sampling.batch_size < 2:
            raise InputError("sampling.batch_size=1: BatchNorm cannot train on fewer than 2")
        return (
            checkpoint.start_from(self.config.init, embedder.backbones).seen
            if self.config.init
            else []
        )

    def _check_folder(self) -> bool:
        """Whether the run is finished. Another run's checkpoints are never overwritten."""
        if (path := next((p for p in (self.best, self.last) if p.exists()), None)) is None:
            return False
        earlier, now = checkpoint.load(path)[0].recipe, self.record.config
        if key := next((key for key in earlier | now if earlier.get(key) != now.get(key)), None):
            raise InputError(
                f"{self.folder} holds a run with {key}={earlier.get(key)}, not {now.get(key)}; "
                "choose another folder with hydra.run.dir or hydra.sweep.dir, or delete it"
            )
        if path != self.best or not all((self.folder / n).exists() for n in (FILE, "metrics.json")):
            return False
        record = RunRecord.load(self.folder)
        wants_parts = self.config.by_branch and len(self.config.representation) > 1
        lacks_parts = wants_parts and not (record.scores and record.scores.parts)
        return record.status == "finished" and record.config == now and not lacks_parts

    def run(self, wandb_run: Any) -> RunRecord:
        if not self.trained:
            self._train(wandb_run)
        return score_checkpoint(self.best, self.config, self.store, self.split, self.record)

    def _train(self, wandb_run: Any) -> None:
        config = self.config
        metadata = checkpoint.CheckpointMetadata(
            blueprint=self.blueprint,
            kind=self.store.kind,
            data=datasets.anchored(config.data),
            subjects=self.store.subjects_of(self.split.train),
            seen=self.seen,
            recipe=self.record.config,
            **config.model_dump(include={"loss", "seed", "distance"}),
        )
        torch.manual_seed(config.seed)
        module = GaitModule(metadata, config.rasterizer, config.optimizer)
        if config.init:
            checkpoint.start_from(config.init, module.embedder.backbones)
        data = GaitDataModule(
            self.store,
            self.split,
            module.embedder.render,
            config.sampling,
            config.augmentation,
            config.seed,
        )
        supervisor = Supervisor(self.last, config.trainer.patience)
        loggers: list[Logger] = [CSVLogger(self.folder, "logs")]
        if wandb_run:
            loggers.append(WandbLogger(experiment=wandb_run))
        trainer = make_trainer(
            config.trainer,
            [Evaluation(self.store, self.split, config.distance, metadata.subjects), supervisor],
            max_epochs=config.trainer.max_epochs,
            limit_val_batches=None if self.split.validation else 0,
            logger=loggers,
        )
        if resume := self.last.exists():
            log.info("Resuming from %s", self.last)
        if module.embedder.trainable:
            trainer.fit(module, data, ckpt_path=self.last if resume else None, weights_only=True)
        if trainer.is_global_zero:
            module.eval().to(trainer.strategy.root_device)
            facts = finish(module.embedder, self.store, self.split, config.distance)
            metadata = metadata.model_copy(update=facts | {"history": supervisor.history})
            # A finished run has no use for the optimiser's state, which is twice the weights.
            for path in (self.best, self.last):
                checkpoint.save(path, {"state_dict": module.cpu().state_dict(), **metadata.entry()})
        trainer.strategy.barrier()
