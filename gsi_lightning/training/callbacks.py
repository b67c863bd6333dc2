"""What surrounds the training loop of `gsi train`. Each says why Lightning's own does not serve."""

import math
import signal
import threading
import time
from copy import deepcopy
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.io import TorchCheckpointIO

from gsi_lightning.errors import InputError
from gsi_lightning.models import checkpoint
from gsi_lightning.progress import progress

MONITORED = "validation/rank1/cycle"
TRAINING_PER_SAVE = 30  # times the duration of a save


class History(Callback):
    """Each epoch's loss and validation scores, which go into the report and to the loggers.

    The Trainer's own logging would give training and validation a row each, and would forget the
    earlier epochs when a run resumes.
    """

    def __init__(self, loggers: list[Logger]) -> None:
        self.loggers = loggers
        self.epochs: list[dict[str, float]] = []

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        row = {"epoch": trainer.current_epoch + 1.0}
        row |= {name: float(value) for name, value in sorted(trainer.callback_metrics.items())}
        if not math.isfinite(row["train/loss"]):
            raise InputError("the loss is no longer a number; lower optimizer.lr")
        self.epochs.append(row)
        for logger in self.loggers:
            logger.log_metrics(row, trainer.global_step)
            logger.save()

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.epochs = state_dict["epochs"]


class EndAtLastStep(Callback):
    """Makes `max_steps` end an epoch as its last batch would. Lightning would not validate it."""

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        trainer.should_stop |= trainer.global_step == trainer.max_steps


class KeepBestEpoch(Callback):
    """Stops after `patience` epochs without a better validation score, and restores the best.

    Lightning's EarlyStopping cannot restore weights. For that it needs a ModelCheckpoint, which
    would write GEINet's 230 MB after every better epoch, however short.
    """

    def __init__(self, history: History, patience: int) -> None:
        self.history, self.patience = history, patience
        self.weights: dict[str, Any] = {}

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        scores = [epoch[MONITORED] for epoch in self.history.epochs]
        if scores[-1] == max(scores):  # Of equal epochs, the last has learnt the most.
            self.weights = deepcopy(pl_module.state_dict())
        epochs_without_gain = len(scores) - 1 - scores.index(max(scores))
        trainer.should_stop |= epochs_without_gain >= self.patience

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pl_module.load_state_dict(self.weights)

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self.weights}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.weights = state_dict["weights"]


class SaveForResuming(Callback):
    """Saves after an epoch, but so seldom that saving takes 3% of the run at most.

    Lightning's ModelCheckpoint saves at fixed intervals, and an epoch here can take a tenth of a
    second or an hour.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.next_save = 0.0

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs:
            return
        now = time.monotonic()
        if trainer.strategy.broadcast(now >= self.next_save):  # All processes must agree.
            trainer.save_checkpoint(self.path, weights_only=False)
            self.next_save = now + TRAINING_PER_SAVE * (time.monotonic() - now)


class KeepSigterm(Callback):
    """Gives SIGTERM back to whoever handled it before the Trainer started.

    Lightning's handler exits with the status 0, so a stopped job would pass for a finished one.
    It also ends the jobs that submitit means to keep running until it has requeued them.
    """

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self.handler)

    on_validation_start = on_test_start = on_train_start


class Progress(Callback):
    """One bar for the whole run. Lightning's starts again each epoch, and floods a log file."""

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


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own write passes through the temporary folder, which may be on another disk."""

    def save_checkpoint(
        self, contents: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        checkpoint.save(Path(path), contents)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return checkpoint.load_contents(Path(path))
