"""Gallery-probe scoring under a Trainer."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from gsi_lightning.data.batches import Batch
from gsi_lightning.data.datamodule import datamodule_of
from gsi_lightning.data.samples import Rows, as_cycles, as_walks
from gsi_lightning.data.store import Store
from gsi_lightning.data.trials import Trial
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.scores import UNITS, Scores
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.models.calibration import Calibration
from gsi_lightning.models.distances import Distance, Embeddings, by_part, walk_vectors
from gsi_lightning.models.module import GaitModule

OUTPUT_NAMES = ("embedding", "probability")


class Outputs:
    """Collects a model's outputs for some of a store's rows, from every process, on the CPU."""

    def __init__(self, rows: Rows) -> None:
        self.rows = torch.from_numpy(rows)
        self.seen = torch.zeros(len(rows), dtype=torch.bool)
        self.values: dict[str, Tensor] = {}

    def add(self, trainer: Trainer, index: Int[Tensor, " batch"], outputs: dict[str, Any]) -> None:
        own = {name: outputs[name].float().cpu() for name in OUTPUT_NAMES if name in outputs}
        batches = [(index.cpu(), own)]
        if trainer.world_size > 1:
            batches = [batches[0]] * trainer.world_size
            torch.distributed.all_gather_object(batches, (index.cpu(), own))
        for rows, values in batches:
            places = torch.searchsorted(self.rows, rows)
            self.seen[places] = True
            for name, value in values.items():
                # Embeddings can fill gigabytes, so each goes straight to its final place.
                if name not in self.values:
                    self.values[name] = value.new_zeros(len(self.rows), *value.shape[1:])
                self.values[name][places] = value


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
    """The scores of the last test. Their `metrics` has the keys of `metrics.json`."""

    def __init__(self, distance: Distance | None = None, by_branch: bool = False) -> None:
        self.distance, self.by_branch = distance, by_branch

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        datamodule = datamodule_of(trainer)
        trial = datamodule.split.test if trainer.testing else datamodule.split.validation
        assert trial is not None
        self.outputs = Outputs(datamodule.store.scored_rows(trial.walks))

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
        self.outputs.add(trainer, batch["index"], outputs)

    on_test_epoch_start = on_validation_epoch_start
    on_test_batch_end = on_validation_batch_end

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        datamodule = datamodule_of(trainer)
        store, trial = datamodule.store, datamodule.split.validation
        if trainer.sanity_checking or trial is None:
            return
        owner, whole, embedding, _ = self._collected(store, pl_module)
        distance = self._distance(pl_module)
        metrics = score(embedding, owner, store.labels, trial, distance, whole).metrics
        _log(pl_module, {f"validation/rank1/{unit}": metrics[f"rank1/{unit}"] for unit in UNITS})
        if isinstance(pl_module, GaitModule):
            update: dict[str, Any] = {"validation": metrics}
            # People whom a model was trained on look less alike to it than strangers do.
            if not datamodule.split.closed:
                update["calibration"] = _calibration(embedding, owner, whole, store, distance)
            pl_module.metadata = pl_module.metadata.model_copy(update=update)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        datamodule = datamodule_of(trainer)
        store, trial = datamodule.store, datamodule.split.test
        owner, whole, embedding, probability = self._collected(store, pl_module)
        protocol = owner, store.labels, trial, self._distance(pl_module), whole
        self.scores = score(embedding, *protocol)
        if self.by_branch and isinstance(pl_module, GaitModule):
            for name, columns in pl_module.embedder.branch_columns().items():
                self.scores.parts[name] = score(embedding[:, torch.from_numpy(columns)], *protocol)
        if probability is not None:
            classes = datamodule.subjects
            if isinstance(pl_module, GaitModule):
                classes = pl_module.metadata.subjects
            cycles = as_cycles(owner, whole)
            accuracy = _accuracy(probability[cycles], classes, owner[cycles], store, trial)
            self.scores.metrics.update(accuracy)
        _log(pl_module, self.scores.metrics)

    def _distance(self, module: LightningModule) -> Distance:
        own = module.metadata.distance if isinstance(module, GaitModule) else "cosine"
        return self.distance or own

    def _collected(
        self, store: Store, module: LightningModule
    ) -> tuple[np.ndarray, np.ndarray, Tensor, Tensor | None]:
        """Each row's walk, whether it is a whole one, its embedding and its class probabilities."""
        rows, values = self.outputs.rows.numpy(), self.outputs.values
        if not self.outputs.seen.all():
            raise InputError(
                "a gallery-probe score needs every batch; leave out limit_val_batches, "
                "limit_test_batches and fast_dev_run"
            )
        embedding = values.pop("embedding")
        if not torch.stack(embedding.aminmax()).isfinite().all():
            raise InputError("the embeddings are no longer numbers; lower optimizer.lr")
        owner, whole = store.owner[rows], store.whole[rows]
        if isinstance(module, GaitModule):
            module.embedder.complete_whole_rows(embedding, owner, whole)
        return owner, whole, embedding, values.pop("probability", None)


def _log(module: LightningModule, metrics: dict[str, float]) -> None:
    values = {name: float(value) for name, value in metrics.items()}
    module.log_dict(values, sync_dist=True, reduce_fx="max")  # All processes have the same.


def _calibration(
    embedding: Embeddings,
    owner: Int[np.ndarray, " row"],
    whole: Bool[np.ndarray, " row"],
    store: Store,
    distance: Distance,
) -> Calibration | None:
    rows = as_walks(owner, whole)
    walks, place = np.unique(owner[rows], return_inverse=True)
    vectors = walk_vectors(by_part(embedding[rows]), place, len(walks), distance)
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
