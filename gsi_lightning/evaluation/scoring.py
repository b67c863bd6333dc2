"""One evaluator for every gallery-probe protocol."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int
from torch.nn.functional import normalize

from gsi_lightning.data.protocol import Trial, WalkIndices
from gsi_lightning.evaluation.grid import Grid
from gsi_lightning.evaluation.matching import NEVER, Matches, match
from gsi_lightning.evaluation.scores import Confusion, Scores
from gsi_lightning.evaluation.summary import Summary
from gsi_lightning.models.distances import Distance, Embeddings, Vectors, by_part, walk_vectors
from gsi_lightning.sources.source import Label

MAX_CONFUSIONS = 6


def score(
    embeddings: Embeddings,
    owner: Int[np.ndarray, " cycle"],
    labels: Sequence[Label | None],
    trial: Trial,
    distance: Distance = "cosine",
) -> Scores:
    """Score the embeddings of cycles. `owner` and `trial` hold indices into `labels`."""
    cycles = by_part(embeddings)
    if distance == "euclidean":
        cycles = _into_unit_ball(cycles)

    # Most labels may be of training walks, so only the walks that have cycles get a vector.
    has_cycles = np.bincount(owner, minlength=len(labels)) > 0
    row_of_walk = has_cycles.cumsum() - 1
    walks = walk_vectors(cycles, row_of_walk[owner], has_cycles.sum(), distance)
    grid = Grid.of(labels, trial.gallery[has_cycles[trial.gallery]], trial.probe)
    galleries = [walks[row_of_walk[enrolled]] for enrolled in grid.galleries]

    probe_walks = trial.probe[has_cycles[trial.probe]]
    missed_walks = trial.probe[~has_cycles[trial.probe]]
    by_walk = _search(grid, walks[row_of_walk[probe_walks]], probe_walks, galleries, distance)
    del walks  # On a large dataset, its memory is needed for the next step.

    probe_cycles = np.flatnonzero(np.isin(owner, trial.probe))
    probes = cycles[probe_cycles]
    if distance == "cosine":
        normalize(probes, dim=2, out=probes)
    by_cycle = _search(grid, probes, owner[probe_cycles], galleries, distance)

    walk_summary = Summary(grid, by_walk, np.concatenate([probe_walks, missed_walks]))
    cycle_summary = Summary(grid, by_cycle, owner[probe_cycles])
    return Scores(
        metrics=walk_summary.metrics("walk") | cycle_summary.metrics("cycle"),
        conditions=grid.conditions,
        gallery_views=grid.gallery_views,
        probe_views=grid.probe_views,
        details={"walk": walk_summary.detail(), "cycle": cycle_summary.detail()},
        confusions=_worst_confusions(grid, by_walk, probe_walks),
        missed=[str(labels[at]) for at in missed_walks],
    )


def _into_unit_ball(vectors: Vectors) -> Vectors:
    """Shift and scale all vectors alike, which keeps the order of their distances."""
    centred = vectors - vectors.mean(dim=0)
    longest = centred.norm(dim=2).max()
    return centred.div_(longest.clamp(min=1e-30))


def _search(
    grid: Grid,
    probes: Vectors,
    owner: Int[np.ndarray, " probe"],
    galleries: list[Vectors],
    distance: Distance,
) -> list[Matches]:
    """Match the probes with each view's gallery on its own."""
    subjects = grid.subject[owner]
    matches = []
    for view, gallery in enumerate(galleries):
        enrolled = grid.subject[grid.galleries[view]]
        in_headline = grid.headline_pairs[view, grid.view[owner]]
        matches.append(match(probes, subjects, gallery, enrolled, distance, in_headline))
    return matches


def _worst_confusions(grid: Grid, matches: list[Matches], probes: WalkIndices) -> list[Confusion]:
    """The mistakes with the widest margins, at most one for each subject."""
    margins = np.array([np.where(each.rank < NEVER, each.margin, 0) for each in matches])
    worst: dict[int, Confusion] = {}
    for probe in np.argsort(-margins.max(axis=0), kind="stable"):
        view = int(margins[:, probe].argmax())
        if margins[view, probe] <= 0 or len(worst) == MAX_CONFUSIONS:
            break
        subject = grid.subject[probes[probe]]
        enrolled = grid.galleries[view]
        wrong = enrolled[matches[view].impostor[probe]]
        own = enrolled[grid.subject[enrolled] == subject][0]
        worst.setdefault(subject, Confusion(probe=probes[probe], mistaken_for=wrong, own=own))
    return list(worst.values())
