"""One evaluator for every gallery-probe protocol."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Int

from gsi_lightning.data.trials import Trial, WalkIndices
from gsi_lightning.evaluation.conditions import joined, with_pooled
from gsi_lightning.evaluation.facts import facts_of
from gsi_lightning.evaluation.grid import Grid
from gsi_lightning.evaluation.matching import NEVER, Matches, match
from gsi_lightning.evaluation.scores import MAX_CONFUSIONS, Confusion, Scores
from gsi_lightning.evaluation.submission import rank_secret_probes
from gsi_lightning.evaluation.summary import Summary
from gsi_lightning.evaluation.vectors import Embedded
from gsi_lightning.models.distances import Distance, Embeddings, Vectors
from gsi_lightning.sources.source import Label

MAX_COUNTED_PAIRS = 2**24  # Of more, a sample gives the ROC curve and the equal error rate.
WalkLabels = Sequence[Label | None]


def score(
    embeddings: Embeddings,
    owner: Int[np.ndarray, " row"],
    labels: WalkLabels,
    trial: Trial,
    distance: Distance = "cosine",
    whole: Bool[np.ndarray, " row"] | None = None,
) -> Scores:
    """Score the embeddings of cycles and of any `whole` walks.

    `owner` and `trial` hold indices into `labels`.
    """
    whole = np.zeros(len(owner), bool) if whole is None else whole
    embedded = Embedded(embeddings, owner, whole, len(labels), distance)
    gallery = trial.gallery[embedded.usable[trial.gallery]]
    scores = _score(embedded, labels, trial, Grid.of(labels, gallery, trial.probe, trial.matching))
    if trial.matching.galleries == "both":
        pooling = trial.matching.model_copy(update={"galleries": "pooled"})
        grid = Grid.of(labels, gallery, trial.probe, pooling)
        pooled = _score(embedded, labels, _with_true_matches(trial, grid), grid)
        scores = with_pooled(scores, pooled)
    submission = rank_secret_probes(embedded, labels, trial)
    facts = facts_of(labels, trial, gallery)
    return scores.model_copy(update={"submission": submission, "facts": facts})


def _score(embedded: Embedded, labels: WalkLabels, trial: Trial, grid: Grid) -> Scores:
    if not trial.conditions:
        return _score_probes(embedded, labels, grid, trial.probe)
    parts = {
        name: _score_probes(embedded, labels, grid.for_condition(name, part.gallery), part.probe)
        for name, part in trial.conditions.items()
    }
    return joined(parts)


def _with_true_matches(trial: Trial, grid: Grid) -> Trial:
    """Re-identification leaves out the probes that have no true match in the pooled gallery."""
    enrolled = np.intersect1d(grid.galleries[0], trial.gallery)
    _, is_match = grid.own_walks(trial.probe, enrolled).of(slice(None))
    # If no probe has one, all stay, and all are misses.
    probe = trial.probe[is_match.any(axis=1)] if is_match.any() else trial.probe
    conditions = {name: _with_true_matches(part, grid) for name, part in trial.conditions.items()}
    return replace(trial, probe=probe, conditions=conditions)


def _score_probes(embedded: Embedded, labels: WalkLabels, grid: Grid, probe: WalkIndices) -> Scores:
    walks, missed = probe[embedded.usable[probe]], probe[~embedded.usable[probe]]
    by_walk = _search(embedded, grid, embedded.of_walks(walks), walks, "walk")
    walk_summary = Summary(grid, by_walk, np.concatenate([walks, missed]))

    # Where each walk is one row, as in most benchmarks, a second search would find the same.
    owner, by_cycle = walks, by_walk
    if not embedded.is_one_row[np.concatenate([walks, *grid.galleries])].all():
        rows = embedded.rows_of(walks, "cycle")
        owner = embedded.owner[rows]
        by_cycle = _search(embedded, grid, embedded.of_rows(rows), owner, "cycle")
    cycle_summary = Summary(grid, by_cycle, owner)
    return Scores(
        metrics=walk_summary.metrics("walk") | cycle_summary.metrics("cycle"),
        conditions=grid.conditions,
        gallery_views=grid.gallery_views,
        probe_views=grid.probe_views,
        details={"walk": walk_summary.detail, "cycle": cycle_summary.detail},
        confusions=_worst_confusions(grid, by_walk, walks),
        missed=[str(labels[at]) for at in missed],
    )


def _search(
    embedded: Embedded, grid: Grid, probes: Vectors, owner: Int[np.ndarray, " probe"], unit: str
) -> list[Matches]:
    """Match the probes with each view's gallery on its own, which is made of the same `unit`."""
    thinning = len(probes) * sum(map(len, grid.galleries)) // MAX_COUNTED_PAIRS + 1
    matches = []
    for view, enrolled in enumerate(grid.galleries):
        gallery, own = embedded.of_walks(enrolled, unit), grid.own_walks(owner, enrolled)
        in_headline = grid.headline_pairs[view, grid.view[owner]]
        matches.append(match(probes, gallery, own, embedded.distance, in_headline, thinning))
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
