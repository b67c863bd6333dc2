"""Serves memory-mapped cycles and frames, and renders them once they are on the model's device."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float
from pytorch_lightning import LightningDataModule, Trainer
from torch import Tensor

from gsi_lightning.data.augmentation import Augmentation
from gsi_lightning.data.batches import Batch
from gsi_lightning.data.loaders import ScoringLoader, TrainingLoader
from gsi_lightning.data.sampling import Batches, Sampling
from gsi_lightning.data.store import Store
from gsi_lightning.data.trials import Split, Trial
from gsi_lightning.errors import InputError
from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Cycles, Representation
from gsi_lightning.skeleton.tensors import to_bones, to_device


class GaitDataModule(LightningDataModule):
    """A prepared dataset and its protocol, for any Trainer. `gsi.build` makes one.

    A batch holds `cycles`, and `templates` with one tensor for each representation. A training
    batch also holds each cycle's `subject`, as a number from 0.

    Args:
        store: The dataset's cycles.
        split: Which walks train, validate and test.
        representations: What is rendered, by name.
        trained: The representations that training batches need; all by default.
        rasterizer: Which form of the rasterizer draws.
        sampling: How training batches are drawn.
        augmentation: How their skeletons are changed.
        seed: Decides the order of the training batches.

    Example:
        >>> _, datamodule = gsi.build(gsi.dataset("synthetic"), representation="gsi_lines")
        >>> Trainer(max_epochs=3).fit(your_module, datamodule)
    """

    def __init__(
        self,
        store: Store,
        split: Split,
        representations: Mapping[str, Representation],
        trained: Collection[str] | None = None,
        rasterizer: Form = "auto",
        sampling: Sampling | None = None,
        augmentation: Augmentation | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.store, self.split, self.seed = store, split, seed
        self.representations, self.rasterizer = representations, rasterizer
        self.trained = list(representations if trained is None else trained)
        self.sampling = sampling or Sampling()
        self.augmentation = augmentation or Augmentation()

        self.subjects = store.subjects_of(split.train)
        """The training subjects, in the order of their numbers."""
        self.training_rows = store.training_rows(split.train)
        number = {name: at for at, name in enumerate(self.subjects)}
        names = store.subjects[store.owner[self.training_rows]]
        self.targets = np.array([number[name] for name in names], int)

        if split.validation is None:  # This is how Lightning is told that there is none.
            self.val_dataloader = None  # type: ignore[assignment]

    def train_dataloader(self) -> TrainingLoader:
        batches = Batches(self.sampling, self.targets, self.seed, *self._rank_and_processes())
        return TrainingLoader(self.store, self.training_rows, self.targets, batches, self._pinned())

    def val_dataloader(self) -> ScoringLoader:
        assert self.split.validation is not None
        return self._scoring_loader(self.split.validation)

    def test_dataloader(self) -> ScoringLoader:
        return self._scoring_loader(self.split.test)

    def on_after_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        for_training = "subject" in batch
        if for_training and self.augmentation.active and "joints" in batch["cycles"]:
            postures = to_device(self.postures, batch["index"].device)
            batch = self.augmentation(batch, postures, self.sampling.per_subject)
        names = self.trained if for_training else self.representations
        cycles, sequences = batch["cycles"], self.augmentation.sequences
        if for_training and "poses" in cycles:
            cycles = cycles | Cycles(poses=sequences.poses(cycles["poses"]))
        templates = {}
        for name in names:
            draw = self.representations[name]
            templates[name] = draw(cycles, self.rasterizer)
            if for_training and draw.sequence and draw.pictorial:
                templates[name] = sequences.images(templates[name])
        return batch | {"templates": templates}

    @cached_property
    def postures(self) -> Float[Tensor, "subject 17 3"]:
        """Each training subject's mean bone vectors, from which augmentation makes up postures."""
        ends = np.bincount(self.targets).cumsum()[:-1]
        by_subject = np.split(self.training_rows[self.targets.argsort(kind="stable")], ends)
        means = [self.store.cycles["joints"][rows].mean(axis=(0, 1)) for rows in by_subject]
        return to_bones(torch.from_numpy(np.stack(means)))

    def _pinned(self) -> bool:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        return on_gpu and self.store.has_sequences

    def _rank_and_processes(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _scoring_loader(self, trial: Trial) -> ScoringLoader:
        """Every row once, in as many batches for each process."""
        rows = self.store.by_length(self.store.scored_rows(trial.walks))
        rank, processes = self._rank_and_processes()
        batches = self.store.batches(rows)
        # Each process must come to the end of an epoch after the same number of steps.
        while len(batches) % processes:
            largest = max(range(len(batches)), key=lambda at: len(batches[at]))
            if len(batches[largest]) == 1:
                batches.append(batches[0])  # The callback counts a repeated row once.
            else:
                batches[largest : largest + 1] = np.array_split(batches[largest], 2)
        return ScoringLoader(self.store, batches[rank::processes], self._pinned())


def datamodule_of(trainer: Trainer) -> GaitDataModule:
    """The data that a Trainer is running on."""
    datamodule = getattr(trainer, "datamodule", None)
    if not isinstance(datamodule, GaitDataModule):
        raise InputError("give the Trainer the GaitDataModule itself, and not its dataloaders")
    return datamodule
