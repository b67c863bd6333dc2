"""Serves memory-mapped cycles, and renders them once they are on the model's device."""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float
from pytorch_lightning import LightningDataModule, Trainer
from torch import Tensor

from gsi_lightning.data.augmentation import Augmentation
from gsi_lightning.data.batches import EMBEDDING_BATCH, Batch, to_tensors
from gsi_lightning.data.protocol import Split, Trial
from gsi_lightning.data.sampling import Batches, Indices, Sampling
from gsi_lightning.data.store import Store
from gsi_lightning.errors import InputError
from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Representation
from gsi_lightning.skeleton.tensors import to_bones, to_device


class CycleLoader:
    """Yields whole batches, each one copy out of the mapped file, so it needs no workers.

    It is not a `DataLoader`, because Lightning would split one of those among the processes a
    second time, and repeat cycles to even out their shares.
    """

    def __init__(
        self,
        store: Store,
        cycles: Indices,
        sampler: Batches | list[Indices],
        subjects: Indices | None = None,
    ) -> None:
        self.store, self.cycles, self.subjects = store, cycles, subjects
        # Lightning looks for both of these names, and tells the first one the epoch.
        self.sampler, self.batch_sampler = sampler, None

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[Batch]:
        for chosen in self.sampler:
            index = self.cycles[chosen]
            cycles = to_tensors(self.store.cycles[index])
            batch = Batch(cycles=cycles, index=torch.from_numpy(index))
            if self.subjects is not None:
                batch["subject"] = torch.from_numpy(self.subjects[chosen])
            yield batch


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
        self.training_cycles = np.flatnonzero(np.isin(store.owner, split.train))
        number = {name: at for at, name in enumerate(self.subjects)}
        names = store.subjects[store.owner[self.training_cycles]]
        self.targets = np.array([number[name] for name in names], int)

        if split.validation is None:  # This is how Lightning is told that there is none.
            self.val_dataloader = None  # type: ignore[assignment]

    def train_dataloader(self) -> CycleLoader:
        batches = Batches(self.sampling, self.targets, self.seed, *self._rank_and_processes())
        return CycleLoader(self.store, self.training_cycles, batches, self.targets)

    def val_dataloader(self) -> CycleLoader:
        assert self.split.validation is not None
        return self._scoring_loader(self.split.validation)

    def test_dataloader(self) -> CycleLoader:
        return self._scoring_loader(self.split.test)

    def on_after_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        for_training = "subject" in batch
        if for_training and self.augmentation.active and "joints" in batch["cycles"]:
            postures = to_device(self.postures, batch["index"].device)
            batch = self.augmentation(batch, postures, self.sampling.per_subject)
        names = self.trained if for_training else self.representations
        cycles = batch["cycles"]
        templates = {name: self.representations[name](cycles, self.rasterizer) for name in names}
        return batch | {"templates": templates}

    @cached_property
    def postures(self) -> Float[Tensor, "subject 17 3"]:
        """Each training subject's mean bones."""
        means = []
        for subject in range(len(self.subjects)):
            cycles = self.training_cycles[self.targets == subject]
            means.append(self.store.cycles["joints"][cycles].mean(axis=(0, 1)))
        return to_bones(torch.from_numpy(np.stack(means)))

    def _rank_and_processes(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _scoring_loader(self, trial: Trial) -> CycleLoader:
        """Every cycle once, in as many batches for each process."""
        cycles = self.store.scored_cycles(trial.walks)
        rank, processes = self._rank_and_processes()
        if len(cycles) < processes:
            raise InputError(f"there are only {len(cycles)} cycles to score; lower trainer.devices")
        count = math.ceil(len(cycles) / EMBEDDING_BATCH / processes) * processes
        batches = np.array_split(np.arange(len(cycles)), count)
        return CycleLoader(self.store, cycles, batches[rank::processes])


def datamodule_of(trainer: Trainer) -> GaitDataModule:
    """The data that a Trainer is running on."""
    datamodule = getattr(trainer, "datamodule", None)
    if not isinstance(datamodule, GaitDataModule):
        raise InputError("give the Trainer the GaitDataModule itself, and not its dataloaders")
    return datamodule
