"""Loaders that yield whole batches out of the mapped files, and so need no worker processes.

They are not `DataLoader`s, because Lightning would split one of those among the processes a second
time, and repeat rows to even out their shares.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from gsi_lightning.data.batches import Batch
from gsi_lightning.data.samples import Rows, Windows
from gsi_lightning.data.sampling import Batches, Indices
from gsi_lightning.data.store import Store
from gsi_lightning.data.workers import cores

MAX_BATCHES_AHEAD = 4  # Each has a thread, so that a slow disk serves several at once.


class TrainingLoader:
    """Random batches of some rows, each with its subject's number and a window of its walk."""

    def __init__(
        self, store: Store, rows: Rows, subjects: Indices, sampler: Batches, pinned: bool = False
    ) -> None:
        self.store, self.rows, self.subjects, self.pinned = store, rows, subjects, pinned
        # Lightning looks for both of these names, and tells the first one the epoch.
        self.sampler, self.batch_sampler = sampler, None

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[Batch]:
        return _loaded(self._tasks(), self.store)

    def _tasks(self) -> Iterator[Callable[[], Batch]]:
        store, sampler = self.store, self.sampler
        rng = np.random.default_rng([sampler.seed, sampler.epoch, sampler.rank + 1])
        for chosen in sampler:
            rows, windows = self.rows[chosen], None
            if store.has_sequences:
                windows = sampler.sampling.windows(store.walk_ranges[store.owner[rows]], rng)
            yield partial(self._batch, rows, windows, self.subjects[chosen])

    def _batch(self, rows: Rows, windows: Windows | None, subjects: Indices) -> Batch:
        batch = _read(self.store, rows, windows, self.pinned)
        return batch | {"subject": torch.from_numpy(subjects)}


class ScoringLoader:
    """Given batches of rows, with all of their frames."""

    def __init__(self, store: Store, batches: list[Rows], pinned: bool = False) -> None:
        self.store, self.batches, self.pinned = store, batches, pinned

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Batch]:
        tasks = (partial(_read, self.store, rows, None, self.pinned) for rows in self.batches)
        return _loaded(tasks, self.store)


def _read(store: Store, rows: Rows, windows: Windows | None, pinned: bool) -> Batch:
    cycles = store.tensors(rows, windows)
    if pinned:  # A GPU can then fetch it while it computes.
        cycles = {name: value.pin_memory() for name, value in cycles.items()}  # type: ignore[assignment, attr-defined]
    return Batch(cycles=cycles, index=torch.from_numpy(rows))


def _loaded(tasks: Iterable[Callable[[], Batch]], store: Store) -> Iterator[Batch]:
    """The tasks' results in order. Frames are large enough to be worth reading ahead."""
    if not store.has_sequences:
        yield from (task() for task in tasks)
        return
    ahead = min(MAX_BATCHES_AHEAD, cores())
    with ThreadPoolExecutor(ahead) as threads:
        yield from threads.map(operator.call, tasks, buffersize=ahead)
