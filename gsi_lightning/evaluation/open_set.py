"""Scores for a gallery that strangers visit, and for galleries of other sizes."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from gsi_lightning.evaluation.scores import Detail

STRANGER_RATES = np.logspace(-3, 0, 31).round(6)
REPORTED_RATES = {"tpir1": 0.01, "tpir10": 0.1}
GALLERY_SIZES = [first * 10**power for power in range(6) for first in (2, 5, 10)]
SIZE_METRIC = "rank1_among"
ROUNDING = 1e-9  # Ten weights of 0.01 must not count as more than 0.1.
OpenSetCurve = list[tuple[float, float]]
"""Each of `STRANGER_RATES`, with the share of enrolled people's probes that are named rightly."""
SizeCurve = list[tuple[int, float]]
"""Numbers of enrolled people, in rising order, each with its Rank-1."""


def thresholds_for_strangers(
    scores: Float[np.ndarray, " stranger"], weights: Float[np.ndarray, " stranger"]
) -> Float[np.ndarray, " rate"]:
    """For each of `STRANGER_RATES`, the lowest score that no greater share of strangers exceed."""
    order = np.argsort(-scores)
    share_named = np.cumsum(weights[order]) / weights.sum()
    allowed = np.searchsorted(share_named, STRANGER_RATES + ROUNDING)
    return np.append(scores[order], -np.inf)[allowed]


def share_above(
    thresholds: Float[np.ndarray, " rate"],
    scores: Float[np.ndarray, " probe"],
    weights: Float[np.ndarray, " probe"],
) -> Float[np.ndarray, " rate"]:
    """The share of probes whose score exceeds each threshold. The thresholds must fall."""
    first_exceeded = np.searchsorted(-thresholds, -scores, side="right")
    newly_named = np.bincount(first_exceeded, weights, minlength=len(thresholds) + 1)
    return np.cumsum(newly_named[:-1]) / weights.sum()


def gallery_sizes(people: int) -> list[int]:
    """The round numbers below so many people, and then that number."""
    return [size for size in GALLERY_SIZES if size < people] + [people]


def chance_of_first_place(
    rivals: Int[np.ndarray, " probe"], people: int, size: int
) -> Float[np.ndarray, " probe"]:
    """How likely each probe is to be ranked first if only `size` of the `people` are enrolled.

    Its own subject stays, and the others are drawn at random. It is first if all of its `rivals`
    are among those who are left out. This gives the exact mean over all such galleries.
    """
    others = people - 1
    left_out = max(people - size, 0)
    earlier_rivals = np.arange(others)
    next_is_left_out = (left_out - earlier_rivals).clip(min=0) / (others - earlier_rivals)
    by_number_of_rivals = np.cumprod(np.append(1.0, next_is_left_out))
    return by_number_of_rivals[rivals]


def mean_open_set(curves: Sequence[OpenSetCurve]) -> OpenSetCurve:
    shares = [[named for _, named in curve] for curve in curves if curve]
    if not shares:
        return []
    return list(zip(STRANGER_RATES.tolist(), np.mean(shares, axis=0).tolist(), strict=True))


def mean_size_curve(curves: Sequence[SizeCurve]) -> SizeCurve:
    """At the sizes of the largest gallery. Beyond its own size, a smaller one is taken whole."""
    curves = [curve for curve in curves if curve]
    if not curves:
        return []
    sizes = gallery_sizes(max(curve[-1][0] for curve in curves))
    values = [np.interp(sizes, *np.transpose(curve)) for curve in curves]
    return list(zip(sizes, np.mean(values, axis=0).tolist(), strict=True))


def open_set_metrics(detail: Detail, unit: str) -> dict[str, float]:
    """The points of the two curves that go into `metrics.json`."""
    metrics = {}
    if detail.open_set:
        named_at = dict(detail.open_set)
        for name, rate in REPORTED_RATES.items():
            metrics[f"{name}/{unit}"] = named_at[rate]
    for size, rank1 in detail.by_gallery_size:
        if size in GALLERY_SIZES:
            metrics[f"{SIZE_METRIC}{size}/{unit}"] = rank1
    return metrics
