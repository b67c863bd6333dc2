"""Embedding and scoring, on one core."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch.nn.functional import normalize

from benchmarks.harness import Inputs, Result, race
from gsi_lightning.data.trials import Trial
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.sources.source import Label
from gsi_lightning.sources.synthetic.dataset import WALKS

SUBJECTS, VIEWS, RANKS = 50, 11, 5


def embedding(inputs: Inputs, experiment: str, count: int) -> Callable[[], object]:
    """A call that embeds the dataset's first cycles, drawing included."""
    module, datamodule = inputs.build(experiment=experiment)
    rows = np.flatnonzero(~datamodule.store.whole)[:count]
    return partial(module.embedder.eval().embed, datamodule.store, rows)


def embed(inputs: Inputs, count: int = 512) -> Result:
    ours, plain = embedding(inputs, "gsi_plus", count), embedding(inputs, "gaitgraph2", count)
    torch.set_num_threads(1)
    fast, slow = race(ours, plain, rounds=3)
    return Result(count / fast, count / slow, "cycles", "our own GaitGraph2 on the same cycles")


def casia_b(inputs: Inputs) -> Result:
    """Random embeddings, labelled like CASIA-B's test set."""
    torch.set_num_threads(1)
    labels = [
        Label(str(subject), walk, str(view), walk[:2])
        for view in range(VIEWS)
        for subject in range(SUBJECTS)
        for walk in WALKS
    ]
    names, walk, _, condition, _ = np.array(labels).T
    subject, enrolled = torch.from_numpy(names.astype(int)), np.isin(walk, WALKS[:4])
    gallery, probe = np.flatnonzero(enrolled), np.flatnonzero(~enrolled)
    vectors = torch.randn(len(labels), 1024)

    def plain() -> list[torch.Tensor]:
        unit = normalize(vectors)
        scores = (unit[probe] @ unit[gallery].T).view(len(probe), VIEWS, -1)
        nearest = scores.topk(RANKS).indices
        named = subject[gallery[: scores.shape[2]]][nearest]  # Every view has the same subjects.
        hits = (named == subject[probe, None, None]).cummax(dim=2).values.float()
        by_condition = (hits[condition[probe] == name] for name in set(condition))
        return [own.view(VIEWS, -1, VIEWS, RANKS).mean(dim=1) for own in by_condition]

    ours = partial(score, vectors, np.arange(len(labels)), labels, Trial(gallery, probe))
    fast, slow = race(ours, plain, rounds=9)
    remark = "one product and topk for Rank-1 to 5; ours adds mAP, EER and the open-set curves"
    return Result(1 / fast, 1 / slow, "protocols", remark)


CASES = {"embed/gsi_plus": embed, "score/casia_b": casia_b}
