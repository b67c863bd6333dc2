"""The LightningModule."""

import math
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from gsi_lightning.data.batches import Batch
from gsi_lightning.data.datamodule import GaitDataModule, datamodule_of
from gsi_lightning.errors import InputError
from gsi_lightning.models import statistics
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.metadata import CheckpointMetadata
from gsi_lightning.models.objective import Objective
from gsi_lightning.models.optimizer import OptimizerConfig


class GaitModule(LightningModule):
    """Trains an embedder on the batches of a `GaitDataModule`, under any Trainer.

    Before it is validated, tested or saved, it measures BatchNorm's statistics and fits the
    whitening for the weights as they then are. Its checkpoints open with `gsi.load_model`.
    `gsi.build` makes one from the settings of `gsi.train`.

    Args:
        embedder: The network.
        objective: The losses of its branches.
        metadata: What a checkpoint stores beside the weights.
        optimizer: How it is trained. Without one, the model is taken as finished, and only scored.

    Example:
        >>> module, datamodule = gsi.build(gsi.dataset("synthetic"), experiment="gsi_plus")
        >>> trainer = Trainer(max_epochs=3, callbacks=[gsi.GalleryProbeCallback()])
        >>> trainer.fit(module, datamodule)
        >>> trainer.test(module, datamodule)
    """

    def __init__(
        self,
        embedder: Embedder,
        objective: Objective,
        metadata: CheckpointMetadata,
        optimizer: OptimizerConfig | None = None,
    ) -> None:
        super().__init__()
        self.embedder, self.objective = embedder, objective
        self.metadata, self.optimizer_config = metadata, optimizer
        self.batch_norms = statistics.learning_batch_norms(embedder)
        self.stale_branches = set(embedder.backbones) if optimizer else set()
        """Those whose statistics were measured for other weights, or not yet."""

    def forward(self, templates: dict[str, Tensor]) -> Tensor:
        return self.embedder(templates)

    def update_statistics(self, datamodule: GaitDataModule) -> None:
        """Bring BatchNorm's statistics and the whitening up to date with the weights."""
        if not self.stale_branches:
            return
        store, rows = datamodule.store, datamodule.training_rows
        statistics.measure_batch_norms(self.embedder, self.batch_norms, store, rows)
        whitened = [name for name in self.embedder.whiteners if name in self.stale_branches]
        statistics.fit_whiteners(self.embedder, whitened, store, rows)
        self.stale_branches.clear()

    def on_train_epoch_start(self) -> None:
        # Then an epoch draws the same numbers whether or not the run was resumed before it.
        entropy = [self.metadata.seed, self.current_epoch, self.global_rank]
        torch.manual_seed(int(np.random.default_rng(entropy).integers(2**62)))

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        self.stale_branches.update(self.embedder.trainable)
        terms = []
        for name in self.embedder.trainable:
            features = self.embedder.backbones[name](batch["templates"][name])
            new_people = self.embedder.representations[name].augmented and "identity" in batch
            labels = batch["identity"] if new_people else batch["subject"]
            if self._trainer and self.trainer.world_size > 1:
                features, labels = self._of_all_processes(features, labels)
            terms.append(self.objective(name, features, labels, new_people))
        loss = torch.stack(terms).sum()
        self.log("train/loss", loss, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def _of_all_processes(self, features: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The whole batch, among which the losses that compare rows find their pairs."""
        # Every process makes up other people under the same negative numbers.
        labels = labels.where(labels >= 0, labels - self.global_rank * len(labels))
        gather = self.trainer.strategy.all_gather
        return gather(features.float(), sync_grads=True).flatten(0, 1), gather(labels).flatten()

    def on_train_end(self) -> None:
        self.update_statistics(datamodule_of(self.trainer))

    def on_validation_start(self) -> None:
        if not self.trainer.sanity_checking:
            self.update_statistics(datamodule_of(self.trainer))

    def on_test_start(self) -> None:
        self.update_statistics(datamodule_of(self.trainer))

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        # Always in full precision, so that a score does not depend on the hardware.
        with torch.autocast(self.device.type, enabled=False):
            features = self.embedder.features(batch["templates"])
            outputs = {"embedding": self.embedder.fuse(features)}
            if datamodule_of(self.trainer).split.closed:
                probability = self.objective.classify(features)
                if probability is not None:
                    outputs["probability"] = probability
        return outputs

    def test_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        return self.validation_step(batch, batch_idx)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        if self.optimizer_config is None or not self.embedder.trainable:
            raise InputError("this model has no weights to train; go straight to trainer.test")
        steps = self.trainer.estimated_stepping_batches
        if not 0 < steps < math.inf:
            raise InputError("the schedule needs the run's length; give the Trainer max_epochs")
        # With `max_steps` alone, the Trainer has not yet counted an epoch's batches.
        batches = len(datamodule_of(self.trainer).train_dataloader())
        batches = int(min(batches, self.trainer.num_training_batches))
        steps_per_epoch = batches / self.trainer.accumulate_grad_batches
        optimizer = self.optimizer_config.optimizer(self._parameter_groups(self.optimizer_config))
        scheduler = self.optimizer_config.scheduler(optimizer, steps / steps_per_epoch, int(steps))
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def _parameter_groups(self, config: OptimizerConfig) -> list[dict[str, Any]]:
        """One group for each learning rate. A branch's rate holds for its losses' layers too."""
        rates: dict[Tensor, float] = {}
        for name, rate in config.branch_lr.items():
            own = [*self.embedder.backbones[name].parameters(), *self.objective.parameters_of(name)]
            rates |= dict.fromkeys(own, rate)
        groups: dict[float, list[Tensor]] = {}
        for weights in self.parameters():
            if weights.requires_grad:
                groups.setdefault(rates.get(weights, config.lr), []).append(weights)
        return [{"params": members, "lr": rate} for rate, members in groups.items()]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # Lightning's ModelCheckpoint may save in the middle of training, and its file must be a
        # model that can be used. The files that `gsi train` resumes from need no such work.
        if self.trainer.checkpoint_callback:
            self.update_statistics(datamodule_of(self.trainer))
            checkpoint["state_dict"] = self.state_dict()
        checkpoint |= self.metadata.entry()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.optimizer_config:
            self.stale_branches.update(self.embedder.backbones)
