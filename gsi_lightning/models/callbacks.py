"""What surrounds the training loop: its history, early stopping, resuming and progress."""

import time
from copy import deepcopy
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from gsi_lightning.models import checkpoint
from gsi_lightning.models.module import GaitModule
from gsi_lightning.progress import progress

MONITORED = "validation/rank1/cycle"
TRAINING_PER_SAVE = 30  # times the duration of a save


class Supervisor(Callback):
    """Ends each epoch. All of its state is in `last.ckpt`, so a resumed run goes on unchanged."""

    def __init__(self, last: Path, patience: int | None) -> None:
        self.last, self.patience = last, patience
        self.history: list[dict[str, float]] = []
        self.best_weights: dict[str, Any] | None = None
        self.next_save = 0.0

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, GaitModule)
        row = {"epoch": trainer.current_epoch + 1.0, "train/loss": pl_module.epoch_loss()}
        row |= {name: float(value) for name, value in trainer.callback_metrics.items()}
        self.history.append(row)
        for logger in trainer.loggers:
            logger.log_metrics(row, trainer.global_step)
            logger.save()
        if self.patience:
            scores = [epoch[MONITORED] for epoch in self.history]
            if scores[-1] == max(scores):  # Of equal epochs, the last has learnt the most.
                self.best_weights = deepcopy(pl_module.state_dict())
            trainer.should_stop = len(scores) - 1 - scores.index(max(scores)) >= self.patience
        ending = trainer.should_stop or len(self.history) == trainer.max_epochs
        if not ending and trainer.strategy.broadcast((now := time.monotonic()) >= self.next_save):
            trainer.save_checkpoint(self.last, weights_only=False)
            self.next_save = now + TRAINING_PER_SAVE * (time.monotonic() - now)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.best_weights:
            pl_module.load_state_dict(self.best_weights)

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "best_weights": self.best_weights}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)


class SafeCheckpoints(TorchCheckpointIO):
    """Lightning's own write passes through the temporary folder, which may be on another disk."""

    def save_checkpoint(
        self, contents: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        checkpoint.save(Path(path), contents)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return checkpoint.load_contents(Path(path))


class Progress(Callback):
    """One bar for the whole of training, so that the time left is that of the run."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        steps = int(trainer.estimated_stepping_batches) - trainer.global_step
        self.bar = progress(None, "Training", steps, "batch")

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar = progress(None, "Scoring", int(trainer.num_test_batches[0]), "batch")

    def _advance(self, *_: Any, **__: Any) -> None:
        self.bar.update()

    def _close(self, *_: Any, **__: Any) -> None:
        self.bar.close()

    on_train_batch_end = on_test_batch_end = _advance
    on_train_end = on_test_end = _close
