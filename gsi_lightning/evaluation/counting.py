"""Ranks without sorting, which would take longer than computing the similarities does."""

import numpy as np
from jaxtyping import Float, Int
from numba import njit


@njit(cache=True, nogil=True)
def count_at_least(
    scores: Float[np.ndarray, "probe walk"], thresholds: Float[np.ndarray, "probe own"]
) -> Int[np.ndarray, "probe own"]:
    """How many scores in each row reach each of its thresholds. One of -inf is passed over."""
    counts = np.zeros(thresholds.shape, np.int64)
    for probe in range(len(scores)):
        row = scores[probe]
        for own, threshold in enumerate(thresholds[probe]):
            if threshold == -np.inf:
                continue
            count = np.int32(0)
            for walk in range(len(row)):
                count = np.int32(count + (row[walk] >= threshold))
            counts[probe, own] = count
    return counts
