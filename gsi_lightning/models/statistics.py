"""What is measured on cycles and not learnt: BatchNorm's statistics, whitening and adaptation."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import cast

import numpy as np
import torch
from torch.nn.modules.batchnorm import _BatchNorm as BatchNorm

from gsi_lightning.data.samples import MAX_BATCH_FRAMES, Rows, Samples, as_cycles
from gsi_lightning.data.store import Store
from gsi_lightning.models.adaptation import Adapter
from gsi_lightning.models.embedder import Embedder, evaluating
from gsi_lightning.rendering.representation import Cycles

MAX_BATCH_NORM_CYCLES = 2048
MAX_BATCH_NORM_WINDOWS, WINDOW = 256, 30
MAX_WHITENING_CYCLES = 20_000
MAX_ADAPTING_CYCLES = 4096


def learning_batch_norms(embedder: Embedder) -> list[str]:
    """The BatchNorm layers that training updates, which leaves out those that a user froze.

    They go by name, because a Trainer that synchronises them replaces the layers themselves.
    """
    return [
        name
        for branch in embedder.trainable
        for name, layer in embedder.backbones[branch].named_modules(prefix=f"backbones.{branch}")
        if isinstance(layer, BatchNorm) and layer.training
    ]


def measure_batch_norms(embedder: Embedder, names: Sequence[str], store: Store, rows: Rows) -> None:
    """Replace the running averages, which lag far behind the weights in a short run."""
    layers = [cast(BatchNorm, embedder.get_submodule(name)) for name in names]
    if not layers:
        return
    momenta = [layer.momentum for layer in layers]
    with evaluating(embedder):
        for layer in layers:
            layer.reset_running_stats()
            layer.momentum = None  # Every batch then counts alike.
            layer.train()
        for cycles in _mixed_batches(store, rows):
            embedder.features(embedder.render(cycles, embedder.trainable))
    for layer, momentum in zip(layers, momenta, strict=True):
        layer.momentum = momentum


def _mixed_batches(store: Store, rows: Rows) -> Iterator[Cycles]:
    """Random rows. Batches of equally long sequences would not be random, so they are cut."""
    if not store.has_sequences:
        yield from map(store.tensors, store.batches(_sample(rows, MAX_BATCH_NORM_CYCLES)))
        return
    chosen = _sample(rows, MAX_BATCH_NORM_WINDOWS)
    for batch in np.array_split(chosen, math.ceil(len(chosen) * WINDOW / MAX_BATCH_FRAMES)):
        yield store.tensors(batch, store.middle_windows(batch, WINDOW))


def fit_whiteners(embedder: Embedder, branches: Sequence[str], store: Store, rows: Rows) -> None:
    """Fit the whitening of some branches to their features of the training cycles."""
    if not branches:
        return
    chosen = store.by_length(np.sort(_sample(rows, MAX_WHITENING_CYCLES)))
    walks = store.owner[chosen]
    _, subjects = np.unique(store.subjects[walks], return_inverse=True)
    groups = torch.from_numpy(subjects), torch.from_numpy(walks)
    batches = defaultdict(list)
    with evaluating(embedder):
        for templates in embedder.rendered_batches(store, chosen, branches):
            for name, features in embedder.features(templates).items():
                batches[name].append(features.flatten(1))
        for name in branches:
            features = torch.cat(batches.pop(name))
            embedder.whiteners[name].fit(features, *groups)  # type: ignore[operator]


def adapted(embedder: Embedder, walks: Sequence[Samples]) -> Embedder:
    """A copy that is adapted to some walks' cycles, in place of any earlier adaptation."""
    rows = [np.flatnonzero(as_cycles(np.zeros(len(each.whole), int), each.whole)) for each in walks]
    # Whole walks are left out, because it takes several cycles of one to show how they vary.
    order = np.random.default_rng(0).permutation(len(walks))
    sizes = np.array([len(rows[at]) for at in order])
    fits = sizes.cumsum() - sizes < MAX_ADAPTING_CYCLES
    owner = torch.from_numpy(np.repeat(order[fits], sizes[fits]))

    copy = deepcopy(embedder)
    copy.adapters.clear()
    copy.config = copy.config.model_copy(update={"adapted": True})
    with evaluating(copy):
        batches = [
            copy.whitened(copy.features(templates))
            for at in order[fits]
            for templates in copy.rendered_batches(walks[at], rows[at])
        ]
    for name, shape in copy.shapes.items():
        features = torch.cat([batch[name].flatten(1).cpu() for batch in batches])
        adapter = Adapter(shape.numel())
        adapter.fit(features, owner)
        copy.adapters[name] = adapter.to(copy.device)
    return copy


def _sample(rows: Rows, limit: int) -> Rows:
    return np.random.default_rng(0).permutation(rows)[:limit]
