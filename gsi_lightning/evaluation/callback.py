"""Gallery-probe scoring as a torchmetrics metric, and the callback that feeds it."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from gsi_lightning.data.batches import Batch
from gsi_lightning.data.protocol import Split, Trial
from gsi_lightning.data.store import Store
from gsi_lightning.evaluation.matching import Distance, walk_vectors
from gsi_lightning.evaluation.scores import UNITS, Scores
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.models.embedder import BranchColumns


class GalleryProbe(Metric):
    """Collects the embeddings of stored cycles from every process, and scores them."""

    full_state_update = False
    index: list[Tensor]
    embedding: list[Tensor]
    probability: list[Tensor]

    def __init__(
        self,
        store: Store,
        trial: Trial,
        distance: Distance,
        classes: list[str],
        parts: BranchColumns,
    ) -> None:
        super().__init__(compute_with_cache=False)
        self.store, self.trial, self.distance, self.classes = store, trial, distance, classes
        self.parts = parts
        for name in ("index", "embedding", "probability"):
            self.add_state(name, [], dist_reduce_fx="cat")

    def update(
        self,
        index: Int[Tensor, " batch"],
        embedding: Float[Tensor, "batch feature"],
        probability: Float[Tensor, "batch subject"] | None = None,
    ) -> None:
        self.index.append(index)
        self.embedding.append(embedding)
        self.probability.append(embedding[:, :0] if probability is None else probability)

    def compute(self) -> Scores:
        index, order = dim_zero_cat(self.index).cpu().sort()
        owner = self.store.owner[index.numpy()]
        embedding = dim_zero_cat(self.embedding).cpu()[order]
        protocol = owner, self.store.labels, self.trial, self.distance
        scores = score(embedding, *protocol)
        for name, columns in self.parts.items():
            scores.parts[name] = score(embedding[:, torch.from_numpy(columns)], *protocol)
        if (probability := dim_zero_cat(self.probability).cpu()[order]).numel():
            scores.metrics.update(self._accuracy(probability, owner))
        return scores

    def _accuracy(self, probability: Tensor, owner: np.ndarray) -> dict[str, float]:
        """The classifier's, on a closed set."""
        subjects, classes = self.store.subjects, np.array(self.classes, object)
        by_walk = walk_vectors(probability, owner, len(subjects), "euclidean")
        walks = (classes[by_walk.argmax(dim=1).numpy()] == subjects) & self.store.usable
        cycles = classes[probability.argmax(dim=1).numpy()] == subjects[owner]
        return {
            "accuracy/walk": float(walks[self.trial.probe].mean()),
            "accuracy/cycle": float(cycles[np.isin(owner, self.trial.probe)].mean()),
        }


class Evaluation(Callback):
    """Logs Rank-1 after each validation, and keeps the test's `scores`."""

    scores: Scores

    def __init__(
        self,
        store: Store,
        split: Split,
        distance: Distance,
        classes: list[str],
        parts: BranchColumns | None = None,
    ) -> None:
        self.store, self.split, self.distance, self.classes = store, split, distance, classes
        self.parts = parts or {}

    def _start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trial = self.split.test if trainer.testing else self.split.validation
        assert trial is not None
        self.metric = GalleryProbe(self.store, trial, self.distance, self.classes, self.parts)
        self.metric.to(pl_module.device)

    def _collect(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        *_: Any,
        **__: Any,
    ) -> None:
        self.metric.update(batch["index"], **outputs)

    on_validation_epoch_start = on_test_epoch_start = _start
    on_validation_batch_end = on_test_batch_end = _collect

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        metrics = self._finish().metrics
        for unit in UNITS:
            value = torch.tensor(metrics[f"rank1/{unit}"], device=pl_module.device)
            pl_module.log(f"validation/rank1/{unit}", value, logger=False, sync_dist=True)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.scores = self._finish()

    def _finish(self) -> Scores:
        scores: Scores = self.metric.compute()
        self.metric.reset()
        return scores
