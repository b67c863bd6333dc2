"""How uncertain a Rank-1 is, from resampling the test subjects and the seeds."""

from functools import lru_cache

import numpy as np
from jaxtyping import Float

Tallies = Float[np.ndarray, "seed subject 2"]
"""Each subject's hits and probes."""
Interval = tuple[float, float]
RESAMPLES = 2000
Z_95 = 1.96
MIN_PAIRED_SUBJECTS = 5  # Resampling fewer says nothing about a difference.


def rank1_interval(tallies: Tallies) -> Interval:
    """95%, and never narrower than the number of probes allows.

    Resampling alone gives no width at all where every subject scores the same.
    """
    low, high = _middle(_resampled(tallies, seed_stream=1))
    hits, probes = tallies.mean(axis=0).sum(axis=0)
    wilson_low, wilson_high = _wilson(hits / probes, probes)
    return min(low, wilson_low), max(high, wilson_high)


def difference_interval(first: Tallies, second: Tallies) -> Interval:
    """95% for one Rank-1 less another. Both get the same subjects, and their own seeds."""
    return _middle(_resampled(first, seed_stream=1) - _resampled(second, seed_stream=2))


def _resampled(tallies: Tallies, seed_stream: int) -> Float[np.ndarray, " resample"]:
    seed_counts = _draw_counts(tallies.shape[0], seed_stream)
    subject_counts = _draw_counts(tallies.shape[1], stream=0)
    hits = ((seed_counts @ tallies[..., 0]) * subject_counts).sum(axis=1)
    probes = ((seed_counts @ tallies[..., 1]) * subject_counts).sum(axis=1)
    return np.asarray(hits / probes.clip(min=1e-9))


@lru_cache(maxsize=4)  # All intervals of a table draw the same.
def _draw_counts(size: int, stream: int) -> Float[np.ndarray, "resample size"]:
    """How often each of `size` things is drawn in each resample."""
    counts = np.random.default_rng(stream).multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return counts.astype(float)


def _middle(values: Float[np.ndarray, " resample"]) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def _wilson(share: float, count: float) -> Interval:
    """Wilson's interval for a share of `count` independent trials."""
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    variance = max(share * (1 - share), 0) / count + pull / count / 4
    reach = Z_95 * variance**0.5 / (1 + pull)
    return max(0.0, centre - reach), min(1.0, centre + reach)
