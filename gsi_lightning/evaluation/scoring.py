"""One evaluator for every gallery-probe protocol."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from natsort import natsorted
from torch.nn.functional import normalize

from gsi_lightning.data.protocol import Trial
from gsi_lightning.evaluation.matching import (
    NEVER,
    Distance,
    Matches,
    Vectors,
    error_rates,
    match,
    walk_vectors,
)
from gsi_lightning.evaluation.scores import Confusion, Detail, Scores
from gsi_lightning.sources.source import Label

CMC_RANKS = 20
ROC_RATES = np.logspace(-4, 0, 41)
MAX_CONFUSIONS = 6


def score(
    cycles: Vectors,
    owner: Int[np.ndarray, " cycle"],
    labels: Sequence[Label | None],
    trial: Trial,
    distance: Distance = "cosine",
) -> Scores:
    """Score the embeddings of cycles. `owner` and `trial` hold indices into `labels`."""
    if distance == "euclidean":
        cycles = cycles - cycles.mean(dim=0)
        cycles /= cycles.norm(dim=1).max().clamp(min=1e-30)
    usable = np.bincount(owner, minlength=len(labels)) > 0
    row = usable.cumsum() - 1  # Most labels may be of training walks, which get no vector.
    walks = walk_vectors(cycles, row[owner], usable.sum(), distance)
    grid = _Grid.of(labels, trial.gallery[usable[trial.gallery]], trial.probe)
    galleries = [walks[row[enrolled]] for enrolled in grid.galleries]

    found, lost = trial.probe[usable[trial.probe]], trial.probe[~usable[trial.probe]]
    probing = np.flatnonzero(np.isin(owner, trial.probe)).tolist()
    by_walk = grid.search(walks[row[found]], found, galleries, distance)
    del walks
    probes = cycles[probing]
    if distance == "cosine":
        normalize(probes, out=probes)
    by_cycle = grid.search(probes, owner[probing], galleries, distance)
    walk_metrics, walk_detail = _summarise("walk", grid, by_walk, np.concatenate([found, lost]))
    cycle_metrics, cycle_detail = _summarise("cycle", grid, by_cycle, owner[probing])
    return Scores(
        metrics=walk_metrics | cycle_metrics,
        conditions=grid.conditions,
        gallery_views=grid.gallery_views,
        probe_views=grid.probe_views,
        details={"walk": walk_detail, "cycle": cycle_detail},
        confusions=_worst_confusions(grid, by_walk, found),
        missed=[str(labels[at]) for at in lost],
    )


@dataclass(frozen=True)
class _Grid:
    """The cells of a protocol: condition x gallery view x probe view."""

    subjects: list[str]
    conditions: list[str]
    gallery_views: list[str]
    probe_views: list[str]
    subject: Int[np.ndarray, " walk"]
    condition: Int[np.ndarray, " walk"]
    view: Int[np.ndarray, " walk"]
    galleries: list[Int[np.ndarray, " enrolled"]]

    @classmethod
    def of(cls, labels: Sequence[Label | None], gallery: np.ndarray, probe: np.ndarray) -> "_Grid":
        subject, _, view, condition, _ = np.array(
            [label or Label("", "") for label in labels], object
        ).T
        enrolled = set(condition[gallery])
        conditions = natsorted(set(condition[probe]), key=lambda name: (name not in enrolled, name))
        subjects = natsorted(set(subject[gallery]) | set(subject[probe]))
        gallery_views, probe_views = natsorted(set(view[gallery])), natsorted(set(view[probe]))
        return cls(
            subjects,
            conditions,
            gallery_views,
            probe_views,
            _codes(subject, subjects),
            _codes(condition, conditions),
            _codes(view, probe_views),
            [gallery[view[gallery] == name] for name in gallery_views],
        )

    @property
    def crossing(self) -> np.ndarray:
        """Which (gallery view, probe view) pairs differ."""
        return np.array(self.gallery_views)[:, None] != np.array(self.probe_views)

    @property
    def headline(self) -> np.ndarray:
        """The pairs that the headline figures cover."""
        return self.crossing if len(self.gallery_views) > 1 else np.ones_like(self.crossing)

    def search(
        self, probes: Vectors, owner: np.ndarray, galleries: list[Vectors], distance: Distance
    ) -> list[Matches]:
        """Match the probes with each view's gallery on its own."""
        return [
            match(
                probes,
                self.subject[owner],
                gallery,
                self.subject[enrolled],
                distance,
                counted[self.view[owner]],
            )
            for gallery, enrolled, counted in zip(
                galleries, self.galleries, self.headline, strict=True
            )
        ]


def _codes(values: np.ndarray, names: list[str]) -> np.ndarray:
    number = {name: at for at, name in enumerate(names)}
    return np.array([number.get(value, -1) for value in values])


def _summarise(
    unit: str, grid: _Grid, matches: list[Matches], owner: Int[np.ndarray, " probe"]
) -> tuple[dict[str, float | int], Detail]:
    """`owner` may end in walks that were not matched, which are misses."""
    padding = [(0, 0), (0, len(owner) - len(matches[0].rank))]
    rank = np.pad([each.rank for each in matches], padding, constant_values=NEVER)
    precision = np.pad([each.precision for each in matches], padding)
    condition, view = grid.condition[owner], grid.view[owner]
    shape = len(grid.conditions), len(grid.probe_views)
    cell = np.ravel_multi_index((condition, view), shape)
    sizes = np.bincount(cell, minlength=np.prod(shape)).reshape(shape)
    hits = np.stack([np.bincount(cell, row == 1, sizes.size).reshape(shape) for row in rank], 1)

    def weights(pairs: np.ndarray, among: np.ndarray) -> Float[np.ndarray, "gallery probe"]:
        """With several gallery views, cells weigh alike, and so do conditions; else probes do."""
        weight = 1.0 * pairs[:, view] * among
        if len(grid.gallery_views) > 1:
            cells = (pairs * (sizes > 0)[:, None]).sum(axis=(1, 2))
            weight /= sizes[condition, view] * cells[condition].clip(min=1)
        return weight / (weight.sum() or 1)

    everyone = np.ones(len(owner), bool)
    weight = weights(grid.headline, everyone)
    cmc = [float(weight[rank <= k].sum().round(12)) for k in range(1, CMC_RANKS + 1)]
    metrics: dict[str, float | int] = {
        f"rank1/{unit}": cmc[0],
        f"rank5/{unit}": cmc[4],
        f"map/{unit}": float((weight * precision).sum().round(12)),
        f"probes/{unit}": len(owner),
    }
    groups = {f"/{name}": condition == at for at, name in enumerate(grid.conditions) if name}
    metrics |= {f"probes/{unit}{group}": int(among.sum()) for group, among in groups.items()}
    parts = {"": grid.headline}
    if len(grid.gallery_views) > 1 or len(grid.probe_views) > 1:
        both = np.ones_like(grid.crossing)
        parts |= {"/same_view": ~grid.crossing, "/cross_view": grid.crossing, "/all_views": both}
    for group, among in ({"": everyone} | groups).items():
        for part, pairs in parts.items():
            if (share := weights(pairs, among)).any():
                metrics[f"rank1/{unit}{group}{part}"] = float(share[rank == 1].sum().round(12))

    roc = []
    if (histogram := sum(each.histogram for each in matches)).any(axis=1).all():  # type: ignore[union-attr]
        false, true = error_rates(np.asarray(histogram))
        metrics[f"eer/{unit}"] = float(np.interp(1, false + true, false))
        roc = [(rate, float(np.interp(rate, false, true))) for rate in ROC_RATES.tolist()]
    right, asked = (
        np.bincount(grid.subject[owner], w.sum(0) * len(owner))
        for w in (weight * (rank == 1), weight)
    )
    matrices = np.where(sizes[:, None] > 0, hits / sizes[:, None].clip(min=1), np.array(None))
    return metrics, Detail(
        matrices=dict(zip(grid.conditions, matrices.tolist(), strict=True)),
        cmc=cmc,
        roc=roc,
        subjects={grid.subjects[at]: (right[at], asked[at]) for at in np.flatnonzero(asked)},
    )


def _worst_confusions(grid: _Grid, matches: list[Matches], probes: np.ndarray) -> list[Confusion]:
    """The widest wrong margins, one for each subject."""
    margin = np.array([np.where(each.rank < NEVER, each.margin, 0) for each in matches])
    worst: dict[int, Confusion] = {}
    for probe in np.argsort(-margin.max(axis=0), kind="stable"):
        view = int(margin[:, probe].argmax())
        if margin[view, probe] <= 0 or len(worst) == MAX_CONFUSIONS:
            break
        subject, enrolled = grid.subject[probes[probe]], grid.galleries[view]
        wrong, own = (
            enrolled[matches[view].impostor[probe]],
            enrolled[grid.subject[enrolled] == subject],
        )
        worst.setdefault(subject, Confusion(probe=probes[probe], mistaken_for=wrong, own=own[0]))
    return list(worst.values())
