"""GREW's submission, which ranks the gallery for the probes whose subjects are secret."""

from collections.abc import Sequence

import numpy as np

from gsi_lightning.data.trials import Trial
from gsi_lightning.evaluation.matching import MAX_PAIRS, compare
from gsi_lightning.evaluation.vectors import Embedded
from gsi_lightning.sources.source import Label

RANKS = 20
HEADER = ["videoId", *(f"rank{rank}" for rank in range(1, RANKS + 1))]


def rank_secret_probes(
    embedded: Embedded, labels: Sequence[Label | None], trial: Trial
) -> dict[str, list[str]]:
    """By each probe's id, the subjects of the nearest among all the other test walks."""
    if not len(trial.secret):
        return {}
    known = np.union1d(trial.gallery, trial.probe)
    known = known[embedded.usable[known]]
    gallery, ranks = embedded.of_walks(known), min(RANKS, len(known))
    # The server wants a row for every probe, so one that could not be read gets the first walks.
    nearest = np.tile(np.arange(ranks), (len(trial.secret), 1))
    read = np.flatnonzero(embedded.usable[trial.secret])
    for some in np.array_split(read, len(read) * len(known) // MAX_PAIRS + 1):
        probes = embedded.of_walks(trial.secret[some])
        nearest[some] = compare(probes, gallery, embedded.distance).topk(ranks).indices.numpy()

    subjects = np.array([_number(label.subject) if label else "" for label in labels], object)
    ids = [label.view for label in map(labels.__getitem__, trial.secret) if label]
    return dict(zip(ids, subjects[known[nearest]].tolist(), strict=True))


def _number(subject: str) -> str:
    """The server knows subjects without their leading zeros."""
    return str(int(subject)) if subject.isdecimal() else subject
