"""What follows gradient descent: whitening on the training walks, then validation."""

from typing import Any

import numpy as np
import torch

from gsi_lightning.data.protocol import Split
from gsi_lightning.data.store import Store
from gsi_lightning.evaluation.matching import Distance, walk_vectors
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.models.calibration import Calibration
from gsi_lightning.models.embedder import Embedder

MAX_WHITENING_CYCLES = 20_000


def finish(embedder: Embedder, store: Store, split: Split, distance: Distance) -> dict[str, Any]:
    """Fit the whiteners. Returns the checkpoint metadata's `validation` and `calibration`."""
    if embedder.whiteners:
        cycles = np.flatnonzero(np.isin(store.owner, split.train))
        cycles = np.sort(np.random.default_rng(0).permutation(cycles)[:MAX_WHITENING_CYCLES])
        _, subjects = np.unique(store.subjects[store.owner[cycles]], return_inverse=True)
        features = embedder.features_of(store.cycles, cycles)
        for name, whitener in embedder.whiteners.items():
            whitener.fit(features[name], torch.from_numpy(subjects))  # type: ignore[operator]
    if not (trial := split.validation):
        return {}
    cycles = store.scored_cycles(trial.walks)
    vectors, owner = embedder.embed(store.cycles, cycles), store.owner[cycles]
    facts: dict[str, Any] = {
        "validation": score(vectors, owner, store.labels, trial, distance).metrics
    }
    if not split.closed:  # People whom it was trained on look less alike than strangers do.
        walks, place = np.unique(owner, return_inverse=True)
        means = walk_vectors(vectors, place, len(walks))
        facts["calibration"] = Calibration.fit(means, store.subjects[walks])
    return facts
