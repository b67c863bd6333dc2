"""The task of `gsi train`: fit a model or resume it, and score its checkpoint."""

import logging
from dataclasses import replace
from typing import Any

from pytorch_lightning import Callback
from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger

from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.callback import GalleryProbeCallback
from gsi_lightning.models import checkpoint
from gsi_lightning.models.metadata import FORMAT, CheckpointMetadata
from gsi_lightning.recognition.model import load_model
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.training.callbacks import EndAtLastStep, History, KeepBestEpoch, SaveForResuming
from gsi_lightning.training.folder import RunFolder
from gsi_lightning.training.job import Job, Task
from gsi_lightning.training.parts import TrainingPlan
from gsi_lightning.training.recipe import Recipe
from gsi_lightning.training.scoring import score_model
from gsi_lightning.training.trainer import make_trainer

log = logging.getLogger(__name__)


class TrainingTask(Task):
    def __init__(self, job: Job) -> None:
        assert job.folder is not None
        self.folder = RunFolder(job.folder)
        recipe = Recipe.of(job.values, job.overrides)
        saved = [path for path in (self.folder.best, self.folder.last) if path.exists()]
        earlier = checkpoint.load(saved[0])[0] if saved else None
        self.first_format = earlier.first_format if earlier else FORMAT
        if self.first_format == 1 and "tilt" not in recipe.given:
            recipe = _keeping_tilt(recipe)  # A run of 0.1.0 goes on as it began.

        self.plan = TrainingPlan.of(recipe)
        self.config, self.record = recipe.config, self.plan.record
        self.experiment = job.overrides.get("experiment", "")
        self.classes = recipe.user_classes()
        if earlier:
            self._check_same_run(earlier)
            self._restore_best()
        self.trained = self.folder.best.exists()
        self.result = self._finished_record() if self.trained else None

    def precision(self) -> str:
        return self.config.trainer.training_precision()

    def run(self, wandb_run: Any, slot: int) -> RunRecord:
        if not self.trained:
            self._fit(wandb_run, slot)
        model = load_model(self.folder.best)
        first, *others = self.plan.tests
        record = score_model(model, self.config, first.data.store, first.split, self.record, slot)
        scored = {}
        for test in others:
            begun = test.record.model_copy(update={"overrides": record.overrides})
            own = score_model(model, self.config, test.data.store, test.split, begun, slot)
            scored[test.data.dataset.name] = own
        return record.model_copy(update={"others": scored})

    def _check_same_run(self, earlier: CheckpointMetadata) -> None:
        """Another run's checkpoints are never overwritten."""
        before, now = earlier.recipe, self.record.config
        keys = list(before | now)
        if "tilt" not in before:  # 0.1.0 had fewer settings, and spelt classes and defaults out.
            keys = [key for key in before if not key.endswith("class") and now.get(key) is not None]
        for key in keys:
            if before.get(key) == now.get(key):
                continue
            difference = f"{key}={before.get(key)}, not {now.get(key)}"
            if key.startswith("code."):
                difference = f"other code for {key.removeprefix('code.')}"
            raise InputError(
                f"{self.folder.path} holds a run with {difference}; delete it, or choose another "
                "folder with hydra.run.dir, hydra.sweep.dir or, in Python, out"
            )

    def _restore_best(self) -> None:
        """When a run has finished, `last.ckpt` is a copy of the final model."""
        if not self.folder.best.exists():
            contents = checkpoint.load_contents(self.folder.last)
            if "optimizer_states" not in contents:
                checkpoint.save(self.folder.best, contents)

    def _finished_record(self) -> RunRecord | None:
        record = self.folder.finished_record()
        if record is None or record.scores is None or record.config != self.record.config:
            return None
        wants_branches = self.config.by_branch and len(self.plan.recipe.model.representation) > 1
        return None if wants_branches and not record.scores.parts else record

    def _fit(self, wandb_run: Any, slot: int) -> None:
        settings = self.plan.recipe.config.trainer
        module, datamodule = self.plan.build()
        origin = {"first_format": self.first_format, "experiment": self.experiment}
        module.metadata = module.metadata.model_copy(update=origin)
        loggers: list[Logger] = [CSVLogger(self.folder.path, "logs")]
        if wandb_run:
            loggers.append(WandbLogger(experiment=wandb_run))
        history = History(loggers)
        callbacks: list[Callback] = [GalleryProbeCallback(), EndAtLastStep(), history]
        if settings.patience:
            callbacks.append(KeepBestEpoch(history, settings.patience))
        callbacks.append(SaveForResuming(self.folder.last))
        trainer = make_trainer(
            settings,
            callbacks,
            self.precision(),
            slot,
            max_epochs=settings.max_epochs or -1,
            max_steps=settings.max_steps or -1,
            # torch can synchronise it on GPUs alone.
            sync_batchnorm=settings.distributed and settings.device_type() == "cuda",
        )

        if module.embedder.trainable:
            resume_from = self.folder.last if self.folder.last.exists() else None
            if resume_from:
                log.info("Resuming from %s", resume_from)
            trainer.fit(module, datamodule, ckpt_path=resume_from, weights_only=True)
        else:
            module.to(trainer.strategy.root_device).update_statistics(datamodule)
        if self.plan.split.validation:  # The weights may now be those of an earlier epoch.
            trainer.validate(module, datamodule, verbose=False)

        if trainer.is_global_zero:
            metadata = module.metadata.model_copy(update={"history": history.epochs})
            # A finished run has no use for the optimiser's state, which is twice the weights.
            contents = {"state_dict": module.cpu().state_dict(), **metadata.entry()}
            checkpoint.save(self.folder.best, contents)
            checkpoint.save(self.folder.last, contents)
        trainer.strategy.barrier()


def _keeping_tilt(recipe: Recipe) -> Recipe:
    config = recipe.config.model_copy(update={"tilt": "keep"})
    return replace(recipe, config=config, model=recipe.model.model_copy(update={"tilt": "keep"}))
