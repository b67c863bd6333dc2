"""From each probe's rank to the metrics, view matrices and curves of a protocol."""

from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int

from gsi_lightning.evaluation import open_set
from gsi_lightning.evaluation.grid import Grid, ViewPairs
from gsi_lightning.evaluation.matching import NEVER, Matches, error_rates
from gsi_lightning.evaluation.scores import Detail, SubjectTallies

CMC_RANKS = 20
REPORTED_RANKS = (1, 5, 10, 20)
ROC_RATES = np.logspace(-4, 0, 41)
PairWeights = Float[np.ndarray, "gallery_view probe"]


class Summary:
    """The results of one kind of probe against every gallery view.

    Args:
        grid: The protocol's cells.
        matches: One for each gallery view.
        owner: Each probe's walk. It may end in walks that were not matched, which are misses.
    """

    def __init__(
        self, grid: Grid, matches: list[Matches], owner: Int[np.ndarray, " probe"]
    ) -> None:
        self.grid = grid
        self.subject = grid.subject[owner]
        self.condition = grid.condition[owner]
        self.view = grid.view[owner]

        misses = [(0, 0), (0, len(owner) - len(matches[0].rank))]
        self.rank = np.pad([each.rank for each in matches], misses, constant_values=NEVER)
        self.precision = np.pad([each.precision for each in matches], misses)
        self.inverse_penalty = np.pad([each.inverse_penalty for each in matches], misses)
        self.rivals = np.pad([each.rivals for each in matches], misses)
        self.own_score = np.pad([each.own_score for each in matches], misses)
        self.impostor_score = np.pad(
            [each.impostor_score for each in matches], misses, constant_values=-np.inf
        )
        self.was_matched = np.arange(len(owner)) < len(matches[0].rank)
        self.histogram = np.sum([each.histogram for each in matches], axis=0)

        self.everyone = np.ones(len(owner), bool)
        self.cell_sizes = self._count_by_cell(self.everyone)
        self.headline = self._weights(grid.headline_pairs, self.everyone)

    def metrics(self, unit: str) -> dict[str, float | int]:
        """The entries of `metrics.json`, for probes that are walks or cycles."""
        values = {f"rank{rank}": self.rank <= rank for rank in REPORTED_RANKS}
        values |= {"map": self.precision, "minp": self.inverse_penalty}
        metrics: dict[str, float | int] = {}
        for condition, among in self._conditions().items():
            metrics[f"probes/{unit}{condition}"] = int(among.sum())
            weights = self._weights(self.grid.headline_pairs, among)
            if weights.any() or not condition:
                for name, own in values.items():
                    metrics[f"{name}/{unit}{condition}"] = _mean(own, weights)
            for views, pairs in self._view_means().items():
                weights = self._weights(pairs, among)
                if weights.any():
                    metrics[f"rank1/{unit}{condition}{views}"] = _mean(values["rank1"], weights)
        if self._has_both_kinds_of_pair():
            false_accepts, true_accepts = error_rates(self.histogram)
            # The two errors are equal where the two rates of acceptance add up to 1.
            equal_error = np.interp(1, false_accepts + true_accepts, false_accepts)
            metrics[f"eer/{unit}"] = float(equal_error)
        return metrics | open_set.open_set_metrics(self.detail, unit)

    @cached_property
    def detail(self) -> Detail:
        return Detail(
            matrices=self._view_matrices(),
            cmc=self._cmc(),
            roc=self._roc(),
            subjects=self._tallies(self.headline, self.everyone),
            subjects_by_condition=self._tallies_by_condition(),
            open_set=self._open_set(),
            by_gallery_size=self._by_gallery_size(),
        )

    def _conditions(self) -> dict[str, Bool[np.ndarray, " probe"]]:
        """The probes of all conditions and of each, by what that adds to a metric's name."""
        named = {
            f"/{name}": self.condition == at for at, name in enumerate(self.grid.conditions) if name
        }
        return {"": self.everyone} | named

    def _view_means(self) -> dict[str, ViewPairs]:
        """The pairs of views of each further mean, by what that adds to a metric's name."""
        grid = self.grid
        if grid.all_pairs.size == 1:
            return {}
        return {
            "/same_view": grid.all_pairs & ~grid.cross_view_pairs,
            "/cross_view": grid.cross_view_pairs,
            "/all_views": grid.all_pairs,
        }

    def _weights(self, pairs: ViewPairs, among: Bool[np.ndarray, " probe"]) -> PairWeights:
        """How much each probe counts against each gallery view. The weights add up to 1.

        With one gallery view, all probes count alike. With several, all conditions do, and so do
        the cells of each condition.
        """
        weights = (pairs[:, self.view] & among).astype(float)
        if len(self.grid.gallery_views) > 1:
            has_probes = self.cell_sizes > 0  # (condition, probe view)
            cells_of_condition = (pairs & has_probes[:, None]).sum(axis=(1, 2))
            probes_in_cell = self.cell_sizes[self.condition, self.view]
            weights /= probes_in_cell * cells_of_condition[self.condition].clip(min=1)
        return weights / (weights.sum() or 1)

    def _count_by_cell(
        self, counted: Bool[np.ndarray, " probe"]
    ) -> Int[np.ndarray, "condition probe_view"]:
        counts = np.zeros((len(self.grid.conditions), len(self.grid.probe_views)), int)
        np.add.at(counts, (self.condition[counted], self.view[counted]), 1)
        return counts

    def _view_matrices(self) -> dict[str, list[list[float | None]]]:
        hits = np.stack([self._count_by_cell(ranks == 1) for ranks in self.rank], axis=1)
        sizes = self.cell_sizes[:, None]  # (condition, 1, probe view)
        filled = (sizes > 0) & self.grid.all_pairs
        matrices = np.where(filled, hits / sizes.clip(min=1), np.array(None))
        return dict(zip(self.grid.conditions, matrices.tolist(), strict=True))

    def _cmc(self) -> list[float]:
        """A person takes one place in the ranking, however many gallery walks they have."""
        close = (self.rank < NEVER) & (self.rivals < CMC_RANKS)
        shares = np.bincount(self.rivals[close], self.headline[close], minlength=CMC_RANKS)
        return np.cumsum(shares).round(12).tolist()

    def _has_both_kinds_of_pair(self) -> bool:
        return bool(self.histogram.any(axis=1).all())

    def _roc(self) -> list[tuple[float, float]]:
        if not self._has_both_kinds_of_pair():
            return []
        true_accepts = np.interp(ROC_RATES, *error_rates(self.histogram))
        return list(zip(ROC_RATES.tolist(), true_accepts.tolist(), strict=True))

    def _open_set(self) -> open_set.OpenSetCurve:
        """Each probe also plays a stranger, whose best score is that of the best wrong walk."""
        counts = self.headline > 0
        strangers = counts & (self.impostor_score > -np.inf)
        enrolled = counts & self._is_enrolled()
        if not strangers.any() or not enrolled.any():
            return []
        thresholds = open_set.thresholds_for_strangers(
            self.impostor_score[strangers], self.headline[strangers]
        )
        score_if_first = np.where(self.rank == 1, self.own_score, -np.inf)
        named = open_set.share_above(thresholds, score_if_first[enrolled], self.headline[enrolled])
        return list(zip(open_set.STRANGER_RATES.tolist(), named.round(12).tolist(), strict=True))

    def _is_enrolled(self) -> Bool[np.ndarray, "gallery_view probe"]:
        """Whether a right answer exists. A walk without a cycle has no rank that would tell."""
        grid = self.grid
        in_gallery = [np.isin(self.subject, grid.subject[walks]) for walks in grid.galleries]
        return np.where(self.was_matched, self.rank < NEVER, in_gallery)

    def _by_gallery_size(self) -> open_set.SizeCurve:
        people = [len(np.unique(self.grid.subject[walks])) for walks in self.grid.galleries]
        if max(people) < 2:
            return []
        sizes = open_set.gallery_sizes(max(people))
        rank1 = np.zeros(len(sizes))
        for view, count in enumerate(people):
            ranked = self.rank[view] < NEVER
            rivals, weights = self.rivals[view, ranked], self.headline[view, ranked]
            for at, size in enumerate(sizes):
                rank1[at] += weights @ open_set.chance_of_first_place(rivals, count, size)
        return list(zip(sizes, rank1.round(12).tolist(), strict=True))

    def _tallies_by_condition(self) -> dict[str, SubjectTallies]:
        """For each Rank-1 to which a report gives an interval, but for the headline."""
        views = {"": self.grid.headline_pairs}
        if len(self.grid.gallery_views) > 1:
            views["/same_view"] = self._view_means()["/same_view"]
        return {
            condition + name: self._tallies(self._weights(pairs, among), among)
            for condition, among in self._conditions().items()
            for name, pairs in views.items()
            if condition + name
        }

    def _tallies(self, weights: PairWeights, among: Bool[np.ndarray, " probe"]) -> SubjectTallies:
        weights = weights * among.sum()
        probes = np.bincount(self.subject, weights.sum(axis=0))
        hits = np.bincount(self.subject, (weights * (self.rank == 1)).sum(axis=0))
        return {self.grid.subjects[at]: (hits[at], probes[at]) for at in np.flatnonzero(probes)}


def _mean(values: np.ndarray, weights: PairWeights) -> float:
    """Rounded, so that weights that add up to nearly 1 give exactly 1."""
    return float((weights * values).sum().round(12))
