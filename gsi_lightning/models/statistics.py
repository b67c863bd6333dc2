"""What is measured on cycles and not learnt: BatchNorm's statistics, whitening and adaptation."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from jaxtyping import Int
from torch.nn.modules.batchnorm import _BatchNorm as BatchNorm

from gsi_lightning.data.store import Store
from gsi_lightning.models.adaptation import Adapter
from gsi_lightning.models.embedder import Embedder, evaluating

MAX_BATCH_NORM_CYCLES = 2048
MAX_WHITENING_CYCLES = 20_000
MAX_ADAPTING_CYCLES = 4096


def learning_batch_norms(embedder: Embedder) -> list[BatchNorm]:
    """The BatchNorm layers that training updates, which leaves out those that a user froze."""
    layers = (layer for name in embedder.trainable for layer in embedder.backbones[name].modules())
    return [layer for layer in layers if isinstance(layer, BatchNorm) and layer.training]


def measure_batch_norms(
    embedder: Embedder,
    layers: Sequence[BatchNorm],
    store: Store,
    cycles: Int[np.ndarray, " cycle"],
) -> None:
    """Replace the running averages, which lag far behind the weights in a short run."""
    if not layers:
        return
    momenta = [layer.momentum for layer in layers]
    chosen = _sample(cycles, MAX_BATCH_NORM_CYCLES)
    with evaluating(embedder):
        for layer in layers:
            layer.reset_running_stats()
            layer.momentum = None  # Every batch then counts alike.
            layer.train()
        for templates in embedder.rendered_batches(store.cycles, chosen, embedder.trainable):
            embedder.features(templates)
    for layer, momentum in zip(layers, momenta, strict=True):
        layer.momentum = momentum


def fit_whiteners(
    embedder: Embedder, branches: Sequence[str], store: Store, cycles: Int[np.ndarray, " cycle"]
) -> None:
    """Fit the whitening of some branches to their features of the training cycles."""
    if not branches:
        return
    chosen = np.sort(_sample(cycles, MAX_WHITENING_CYCLES))
    walks = store.owner[chosen]
    _, subjects = np.unique(store.subjects[walks], return_inverse=True)
    groups = torch.from_numpy(subjects), torch.from_numpy(walks)
    batches = defaultdict(list)
    with evaluating(embedder):
        for templates in embedder.rendered_batches(store.cycles, chosen, branches):
            for name, features in embedder.features(templates).items():
                batches[name].append(features.flatten(1))
        for name in branches:
            features = torch.cat(batches.pop(name))
            embedder.whiteners[name].fit(features, *groups)  # type: ignore[operator]


def adapted(embedder: Embedder, walks: Sequence[np.ndarray]) -> Embedder:
    """A copy that is adapted to some walks' stored cycles, in place of any earlier adaptation."""
    # Whole walks are left out, because it takes several cycles of one to show how they vary.
    order = np.random.default_rng(0).permutation(len(walks))
    sizes = np.array([len(walks[at]) for at in order])
    fits = sizes.cumsum() - sizes < MAX_ADAPTING_CYCLES
    records = np.concatenate([walks[at] for at in order[fits]])
    owner = torch.from_numpy(np.repeat(order[fits], sizes[fits]))

    copy = deepcopy(embedder)
    copy.adapters.clear()
    copy.config = copy.config.model_copy(update={"adapted": True})
    with evaluating(copy):
        templates = copy.rendered_batches(records, np.arange(len(records)))
        batches = [copy.whitened(copy.features(batch)) for batch in templates]
    for name, shape in copy.shapes.items():
        features = torch.cat([batch[name].flatten(1).cpu() for batch in batches])
        adapter = Adapter(shape.numel())
        adapter.fit(features, owner)
        copy.adapters[name] = adapter.to(copy.device)
    return copy


def _sample(cycles: Int[np.ndarray, " cycle"], limit: int) -> Int[np.ndarray, " chosen"]:
    return np.random.default_rng(0).permutation(cycles)[:limit]
