"""The LightningModule."""

import math
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from gsi_lightning.data.batches import Batch
from gsi_lightning.errors import InputError
from gsi_lightning.models.checkpoint import CheckpointMetadata
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.objective import Objective
from gsi_lightning.models.optimizer import Optimizer
from gsi_lightning.rendering.rasterizer import Form


class GaitModule(LightningModule):
    def __init__(
        self,
        metadata: CheckpointMetadata,
        rasterizer: Form = "auto",
        optimizer: Optimizer | None = None,
    ) -> None:
        super().__init__()
        self.metadata, self.optimizer_settings = metadata, optimizer or Optimizer()
        self.embedder = Embedder(metadata.blueprint, rasterizer)
        widths = {name: self.embedder.widths[name] for name in self.embedder.trainable}
        self.objective = Objective(metadata.loss, widths, len(metadata.subjects))
        self.classifying = False
        """Whether the scored walks are of the training subjects."""
        self.losses: list[Tensor] = []

    def on_train_epoch_start(self) -> None:
        # Then an epoch draws the same numbers whether or not the run was resumed before it.
        entropy = [self.metadata.seed, self.current_epoch, self.global_rank]
        torch.manual_seed(int(np.random.default_rng(entropy).integers(2**62)))
        self.losses.clear()

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        terms = []
        for name in self.embedder.trainable:
            # Augmentation makes new people out of skeletons, but leaves silhouettes as they are.
            reshaped = self.embedder.representations[name].needs == "skeleton"
            features = self.embedder.backbones[name](batch["templates"][name])
            labels = batch["identity"] if reshaped else batch["subject"]
            terms.append(self.objective(name, features, labels))
        loss = torch.stack(terms).sum()
        self.losses.append(loss.detach())
        return loss

    def epoch_loss(self) -> float:
        loss = float(self.trainer.strategy.reduce(torch.stack(self.losses).mean()))
        if not math.isfinite(loss):
            raise InputError("the loss is no longer a number; lower optimizer.lr")
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        # Always in full precision, so that a score does not depend on the hardware.
        with torch.autocast(self.device.type, enabled=False):
            features = self.embedder.features(batch["templates"])
            outputs = {"embedding": self.embedder.fuse(features)}
            if self.classifying and self.objective.classifiers:
                outputs["probability"] = self.objective.classify(features)
        return outputs

    def test_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        return self.validation_step(batch, batch_idx)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        epochs, steps = self.trainer.max_epochs or 1, int(self.trainer.estimated_stepping_batches)
        schedule = self.optimizer_settings.scheduled(self.parameters(), epochs, steps)
        return {
            "optimizer": schedule.optimizer,
            "lr_scheduler": {"scheduler": schedule, "interval": "step"},
        }

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= self.metadata.entry()
