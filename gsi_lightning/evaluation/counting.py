"""Ranks and histograms. Sorting would take longer than computing the similarities does."""

import numpy as np
from jaxtyping import Bool, Float, Int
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


@njit(cache=True, nogil=True)
def count_subjects_at_least(
    scores: Float[np.ndarray, "probe walk"],
    subjects: Int[np.ndarray, " walk"],
    rows: Int[np.ndarray, " row"],
    thresholds: Float[np.ndarray, " row"],
) -> Int[np.ndarray, " row"]:
    """In some rows, how many subjects have a walk whose score reaches the row's threshold."""
    counts = np.zeros(len(rows), np.int64)
    reached = np.zeros(subjects.max() + 1, np.bool_)
    for at, threshold in enumerate(thresholds):
        row = scores[rows[at]]
        reached[:] = False
        for walk in range(len(row)):
            reached[subjects[walk]] |= row[walk] >= threshold
        counts[at] = reached.sum()
    return counts


@njit(cache=True, nogil=True, error_model="numpy")
def add_to_histogram(
    scores: Float[np.ndarray, "probe walk"],
    counted: Bool[np.ndarray, " probe"],
    lowest: np.float32,
    highest: np.float32,
    bins: Float[np.ndarray, " bin"],
) -> None:
    """Add the scores of the `counted` rows to equal bins. Those out of range are left out."""
    count = np.float32(len(bins))
    for probe in np.flatnonzero(counted):
        for score in scores[probe]:
            if lowest <= score <= highest:
                place = (score - lowest) * count / (highest - lowest)
                bins[min(int(place), len(bins) - 1)] += 1
