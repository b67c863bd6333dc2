"""Which cycles go into each batch, as a function of the seed, the epoch and the rank alone."""

import math
from collections.abc import Iterator

import numpy as np
from jaxtyping import Int
from pydantic import Field, model_validator

from gsi_lightning.settings import Settings

Indices = Int[np.ndarray, " sample"]


class Sampling(Settings):
    batch_size: int = Field(64, ge=1, le=65536)
    """The number of samples in a batch, for each process. BatchNorm needs at least 2."""
    per_subject: int = Field(1, ge=1)
    """How many samples each subject in a batch gets. For a loss that needs pairs, the default
    becomes 4, or 2 if the batch size is no multiple of 4."""
    least_batches: int = Field(8, ge=1)
    """The fewest batches in an epoch. A small dataset is repeated until it fills them."""
    window: int = Field(30, ge=1, le=1024)
    """The number of frames in each training sample of a model that takes sequences."""
    ordered: bool = True
    """Whether those frames follow each other. Otherwise they are drawn from the whole walk."""

    @model_validator(mode="after")
    def _whole_groups(self) -> Sampling:
        if self.batch_size % self.per_subject:
            raise ValueError("batch_size must be a multiple of per_subject")
        return self

    def windows(
        self, ranges: Int[np.ndarray, "row 2"], rng: np.random.Generator
    ) -> Int[np.ndarray, "row frame"]:
        """A random window in each range of frames. A range that is too short is repeated."""
        first, lengths = ranges[:, :1], np.diff(ranges)
        places = np.arange(self.window)
        if self.ordered:
            start = rng.integers((lengths - self.window).clip(min=0) + 1)
            return first + (start + places) % lengths
        # One frame from each of so many equal parts, which repeats hardly any.
        shares = (places + rng.random((len(ranges), self.window))) / self.window
        return first + (shares * lengths).astype(int)


class Batches:
    """Each epoch is planned alike in every process, which then takes its share of the batches."""

    def __init__(
        self, sampling: Sampling, subjects: Indices, seed: int, rank: int = 0, processes: int = 1
    ) -> None:
        self.sampling, self.subjects, self.seed = sampling, subjects, seed
        self.rank, self.processes = rank, processes
        self.size = sampling.batch_size
        if sampling.per_subject == 1:
            self.size = min(self.size, len(subjects))
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        whole = max(round(len(self.subjects) / self.size), self.sampling.least_batches)
        return math.ceil(whole / self.processes)

    def __iter__(self) -> Iterator[Indices]:
        rng = np.random.default_rng([self.seed, self.epoch])
        total = len(self) * self.processes * self.size
        if self.sampling.per_subject == 1:
            plan = _shuffled(len(self.subjects), total, rng)
        else:
            plan = self._groups(total // self.sampling.per_subject, rng)
        # A generator, because a resumed Trainer asks for the iterator before it sets the epoch.
        yield from plan.reshape(-1, self.size)[self.rank :: self.processes]

    def _groups(self, count: int, rng: np.random.Generator) -> Int[np.ndarray, "group cycle"]:
        """Subjects take turns, and so do the cycles of each."""
        sizes = np.bincount(self.subjects)
        members = np.split(self.subjects.argsort(kind="stable"), sizes.cumsum()[:-1])
        turns = _shuffled(len(sizes), count, rng)
        each = self.sampling.per_subject
        groups = np.zeros((count, each), int)
        rows_of = np.split(turns.argsort(kind="stable"), np.bincount(turns).cumsum()[:-1])
        for own, rows in zip(members, rows_of, strict=False):  # The last may have had no turn.
            groups[rows] = own[_shuffled(len(own), len(rows) * each, rng)].reshape(-1, each)
        return groups


def _shuffled(size: int, length: int, rng: np.random.Generator) -> Indices:
    """`length` indices below `size`, none repeated before all have come."""
    rounds = np.tile(np.arange(size), (math.ceil(length / size), 1))
    return rng.permuted(rounds, axis=1).ravel()[:length]
