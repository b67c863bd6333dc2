"""Gallery-probe scoring under a Trainer."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from gsi_lightning.data.batches import Batch
from gsi_lightning.data.datamodule import datamodule_of
from gsi_lightning.data.protocol import Trial
from gsi_lightning.data.store import Store
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.scores import UNITS, Scores
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.models.calibration import Calibration
from gsi_lightning.models.distances import Distance, Embeddings, by_part, walk_vectors
from gsi_lightning.models.module import GaitModule


class CycleOutputs(Metric):
    """Collects a model's outputs from every process, and returns them in the store's order."""

    full_state_update = False
    index: list[Tensor]
    embedding: list[Tensor]
    probability: list[Tensor]

    def __init__(self) -> None:
        super().__init__(compute_with_cache=False)
        for name in ("index", "embedding", "probability"):
            self.add_state(name, [], dist_reduce_fx="cat")

    def update(
        self,
        index: Int[Tensor, " batch"],
        embedding: Embeddings,
        probability: Float[Tensor, "batch subject"] | None = None,
    ) -> None:
        if probability is None:
            probability = embedding.new_zeros(len(index), 0)
        self.index.append(index)
        self.embedding.append(embedding.float())
        self.probability.append(probability)

    def compute(self) -> tuple[Tensor, Tensor, Tensor]:
        index, order = dim_zero_cat(self.index).cpu().sort()
        embedding = dim_zero_cat(self.embedding).cpu()[order]
        probability = dim_zero_cat(self.probability).cpu()[order]
        return index, embedding, probability


class GalleryProbeCallback(Callback):
    """Scores validation and test epochs by the protocol of the Trainer's `GaitDataModule`.

    It logs `validation/rank1/walk` and `validation/rank1/cycle`, which EarlyStopping and
    ModelCheckpoint can monitor, and after a test all metrics. It works with any LightningModule
    whose validation and test steps return the batch's embeddings.

    Args:
        distance: `cosine` or `euclidean`. The default is a `GaitModule`'s own, or the cosine.
        by_branch: Whether the test also scores each branch of a fused `GaitModule` alone.

    Example:
        >>> callback = gsi.GalleryProbeCallback()
        >>> Trainer(callbacks=[callback]).test(module, datamodule)
        >>> callback.scores.metrics["rank1/walk"]
    """

    scores: Scores
    """Those of the last test."""

    def __init__(self, distance: Distance | None = None, by_branch: bool = False) -> None:
        self.distance, self.by_branch = distance, by_branch

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.outputs = CycleOutputs().to(pl_module.device)

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if isinstance(outputs, Tensor):
            outputs = {"embedding": outputs}
        if not outputs or "embedding" not in outputs:
            raise InputError("validation_step and test_step must return the batch's embeddings")
        self.outputs.update(batch["index"], outputs["embedding"], outputs.get("probability"))

    on_test_epoch_start = on_validation_epoch_start
    on_test_batch_end = on_validation_batch_end

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        datamodule = datamodule_of(trainer)
        store, trial = datamodule.store, datamodule.split.validation
        if trainer.sanity_checking or trial is None:
            return
        owner, embedding, _ = self._collected(store, trial)
        distance = self._distance(pl_module)
        metrics = score(embedding, owner, store.labels, trial, distance).metrics
        _log(pl_module, {f"validation/rank1/{unit}": metrics[f"rank1/{unit}"] for unit in UNITS})
        if isinstance(pl_module, GaitModule):
            update: dict[str, Any] = {"validation": metrics}
            # People whom a model was trained on look less alike to it than strangers do.
            if not datamodule.split.closed:
                update["calibration"] = _calibration(embedding, owner, store, distance)
            pl_module.metadata = pl_module.metadata.model_copy(update=update)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        datamodule = datamodule_of(trainer)
        store, trial = datamodule.store, datamodule.split.test
        owner, embedding, probability = self._collected(store, trial)
        protocol = owner, store.labels, trial, self._distance(pl_module)
        self.scores = score(embedding, *protocol)
        if self.by_branch and isinstance(pl_module, GaitModule):
            for name, columns in pl_module.embedder.branch_columns().items():
                self.scores.parts[name] = score(embedding[:, torch.from_numpy(columns)], *protocol)
        if probability.numel():
            classes = datamodule.subjects
            if isinstance(pl_module, GaitModule):
                classes = pl_module.metadata.subjects
            self.scores.metrics.update(_accuracy(probability, classes, owner, store, trial))
        _log(pl_module, self.scores.metrics)

    def _distance(self, module: LightningModule) -> Distance:
        own = module.metadata.distance if isinstance(module, GaitModule) else "cosine"
        return self.distance or own

    def _collected(self, store: Store, trial: Trial) -> tuple[np.ndarray, Tensor, Tensor]:
        """Each cycle's walk, embedding and class probabilities."""
        index, embedding, probability = self.outputs.compute()
        self.outputs.reset()
        if len(index) != len(store.scored_cycles(trial.walks)):
            raise InputError(
                "a gallery-probe score needs every batch; leave out limit_val_batches, "
                "limit_test_batches and fast_dev_run"
            )
        if not embedding.isfinite().all():
            raise InputError("the embeddings are no longer numbers; lower optimizer.lr")
        return store.owner[index.numpy()], embedding, probability


def _log(module: LightningModule, metrics: dict[str, float]) -> None:
    values = {name: float(value) for name, value in metrics.items()}
    module.log_dict(values, sync_dist=True, reduce_fx="max")  # All processes have the same.


def _calibration(
    embedding: Embeddings, owner: Int[np.ndarray, " cycle"], store: Store, distance: Distance
) -> Calibration | None:
    walks, row_of_cycle = np.unique(owner, return_inverse=True)
    vectors = walk_vectors(by_part(embedding), row_of_cycle, len(walks), distance)
    return Calibration.fit(vectors, store.subjects[walks], distance)


def _accuracy(
    probability: Float[Tensor, "cycle subject"],
    classes: list[str],
    owner: Int[np.ndarray, " cycle"],
    store: Store,
    trial: Trial,
) -> dict[str, float]:
    """The classifier's accuracy on a closed set. A walk gets its cycles' mean probabilities."""
    names = np.array(classes, object)
    of_walks = walk_vectors(by_part(probability), owner, len(store.walks), "euclidean")[:, 0]
    right_walks = (names[of_walks.argmax(dim=1).numpy()] == store.subjects) & store.usable
    right_cycles = names[probability.argmax(dim=1).numpy()] == store.subjects[owner]
    return {
        "accuracy/walk": float(right_walks[trial.probe].mean()),
        "accuracy/cycle": float(right_cycles[np.isin(owner, trial.probe)].mean()),
    }
