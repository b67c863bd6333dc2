"""Serves memory-mapped cycles, and renders them once they are on the model's device."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float
from pytorch_lightning import LightningDataModule, Trainer
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from gsi_lightning.data.augmentation import Augmentation
from gsi_lightning.data.batches import EMBEDDING_BATCH, Batch, to_tensors
from gsi_lightning.data.protocol import Split, Trial
from gsi_lightning.data.sampling import Batches, Indices, Sampling
from gsi_lightning.data.store import Store
from gsi_lightning.errors import InputError
from gsi_lightning.rendering.representation import Cycles, Templates
from gsi_lightning.skeleton.tensors import to_bones


class StoredCycles(Dataset):
    """Indexed by whole batches. That is one copy out of the file, so no workers are needed."""

    def __init__(self, store: Store, cycles: Indices, subjects: Indices | None = None) -> None:
        self.store, self.cycles, self.subjects = store, cycles, subjects

    def __getitem__(self, chosen: Indices) -> Batch:
        index = self.cycles[chosen]
        batch = Batch(cycles=to_tensors(self.store.cycles[index]), index=torch.from_numpy(index))
        if self.subjects is not None:
            batch["subject"] = batch["identity"] = torch.from_numpy(self.subjects[chosen])
        return batch


class GaitDataModule(LightningDataModule):
    trainer: Trainer

    def __init__(
        self,
        store: Store,
        split: Split,
        render: Callable[[Cycles], dict[str, Templates]],
        sampling: Sampling | None = None,
        augmentation: Augmentation | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.store, self.split, self.render, self.seed = store, split, render, seed
        self.sampling, self.augmentation = sampling or Sampling(), augmentation or Augmentation()
        self.training_cycles = np.flatnonzero(np.isin(store.owner, split.train))
        names = store.subjects[store.owner[self.training_cycles]]
        self.subjects = store.subjects_of(split.train)
        number = {name: at for at, name in enumerate(self.subjects)}
        self.targets = np.array([number[name] for name in names], int)

    def train_dataloader(self) -> DataLoader:
        rank, processes = self.trainer.global_rank, self.trainer.world_size
        batches = Batches(self.sampling, self.targets, self.seed, rank, processes)
        return _loader(StoredCycles(self.store, self.training_cycles, self.targets), batches)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        return self._scored_once(self.split.validation) if self.split.validation else []

    def test_dataloader(self) -> DataLoader:
        return self._scored_once(self.split.test)

    def on_after_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        if self.trainer.training and self.augmentation.active and "joints" in batch["cycles"]:
            postures = self.postures.to(batch["index"].device, non_blocking=True)
            batch = self.augmentation(batch, postures, self.sampling.per_subject)
        return batch | {"templates": self.render(batch["cycles"])}

    @cached_property
    def postures(self) -> Float[Tensor, "subject 17 3"]:
        """Each training subject's mean bones."""
        own = (self.training_cycles[self.targets == at] for at in range(len(self.subjects)))
        means = [self.store.cycles["joints"][cycles].mean(axis=(0, 1)) for cycles in own]
        return to_bones(torch.from_numpy(np.stack(means)))

    def _scored_once(self, trial: Trial) -> DataLoader:
        """Lightning's own sampler would repeat cycles to even out the processes' shares."""
        cycles = self.store.scored_cycles(trial.walks)
        rank, processes = self.trainer.global_rank, self.trainer.world_size
        if len(cycles) < processes:
            raise InputError(f"there are only {len(cycles)} cycles to score; lower trainer.devices")
        count = math.ceil(len(cycles) / EMBEDDING_BATCH / processes) * processes
        batches = np.array_split(np.arange(len(cycles)), count)
        return _loader(StoredCycles(self.store, cycles), batches[rank::processes])


def _loader(cycles: StoredCycles, batches: Iterable[Indices]) -> DataLoader:
    # With a generator of its own, it draws nothing from the one that dropout uses.
    return DataLoader(cycles, batch_size=None, sampler=batches, generator=torch.Generator())
