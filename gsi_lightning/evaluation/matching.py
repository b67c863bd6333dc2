"""Probes against one gallery: ranks, precision and the distribution of scores."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float, Int

from gsi_lightning.models.distances import Distance, Vectors, similarities

BINS = 2**16
MAX_PAIRS = 2**22  # held in memory at once
NEVER = 2**31  # the rank of a probe whose subject is not in the gallery
Histogram = Float[np.ndarray, "2 bin"]
"""Of similarities from -1 to 1: pairs of one subject, and then pairs of different subjects."""


@dataclass
class Matches:
    rank: Int[np.ndarray, " probe"]
    """From 1, of the first gallery walk of the right subject. A tie counts against it."""
    precision: Float[np.ndarray, " probe"]
    """Averaged over the right subject's gallery walks."""
    margin: Float[np.ndarray, " probe"]
    """By how much the best wrong walk is more similar than the best right one."""
    impostor: Int[np.ndarray, " probe"]
    """The best wrong walk's place in the gallery."""
    histogram: Histogram


def match(
    probes: Vectors,
    probe_subjects: Int[np.ndarray, " probe"],
    gallery: Vectors,
    gallery_subjects: Int[np.ndarray, " walk"],
    distance: Distance,
    in_histogram: Bool[np.ndarray, " probe"],
) -> Matches:
    """Compare every probe with every gallery walk. No vector may be longer than 1."""
    count = len(probes)
    matches = Matches(
        rank=np.full(count, NEVER),
        precision=np.zeros(count),
        margin=np.zeros(count),
        impostor=np.zeros(count, int),
        histogram=np.zeros((2, BINS)),
    )
    if not len(gallery):
        return matches
    subjects = max(gallery_subjects.max(), probe_subjects.max()) + 1
    own_walks = _walks_by_subject(gallery_subjects, subjects)
    step = max(1, MAX_PAIRS // len(gallery))
    for start in range(0, count, step):
        some = slice(start, start + step)
        scores = _bounded_similarities(probes[some], gallery, distance)
        genuine, impostors = _separate(scores, own_walks[probe_subjects[some]])
        matches.impostor[some] = impostors.argmax(axis=1)

        impostors.sort(axis=1)  # worst first, for the binary search
        genuine = -np.sort(-genuine, axis=1)  # best first
        matches.rank[some], matches.precision[some] = _rank_and_precision(genuine, impostors)
        best_impostor, best_genuine = impostors[:, -1], genuine[:, 0]
        matches.margin[some] = best_impostor.clip(min=-1) - best_genuine.clip(min=-1)

        matches.histogram[0] += _count(genuine[in_histogram[some]])
        matches.histogram[1] += _count(impostors[in_histogram[some]])
    return matches


def error_rates(
    histogram: Histogram,
) -> tuple[Float[np.ndarray, " threshold"], Float[np.ndarray, " threshold"]]:
    """The shares of impostors and of genuine pairs that pass, as the threshold falls."""
    passing = histogram[:, ::-1].cumsum(axis=1)
    passing = np.pad(passing, [(0, 0), (1, 0)])  # Nothing passes the highest threshold.
    genuine, impostors = passing / passing[:, -1:]
    return impostors, genuine


def _walks_by_subject(
    subjects: Int[np.ndarray, " walk"], count: int
) -> Int[np.ndarray, "subject own"]:
    """A row of gallery indices for each subject, padded with -1."""
    sizes = np.bincount(subjects, minlength=count)
    table = np.full((count, sizes.max()), -1)
    filled = np.arange(sizes.max()) < sizes[:, None]
    table[filled] = subjects.argsort(kind="stable")
    return table


def _bounded_similarities(
    probes: Vectors, gallery: Vectors, distance: Distance
) -> Float[np.ndarray, "probe walk"]:
    scores = similarities(probes, gallery, distance)
    if distance == "euclidean":
        scores += 1  # Within the unit ball, distances run from 0 to 2.
    return scores.clamp_(-1, 1).numpy()


def _separate(
    scores: Float[np.ndarray, "probe walk"], own_walks: Int[np.ndarray, "probe own"]
) -> tuple[Float[np.ndarray, "probe own"], Float[np.ndarray, "probe walk"]]:
    """Move the scores of each probe's own walks out of `scores`. Empty places hold -inf."""
    rows, slots = np.nonzero(own_walks >= 0)
    columns = own_walks[rows, slots]
    genuine = np.full(own_walks.shape, -np.inf, np.float32)
    genuine[rows, slots] = scores[rows, columns]
    scores[rows, columns] = -np.inf
    return genuine, scores


def _rank_and_precision(
    genuine: Float[np.ndarray, "probe own"], impostors: Float[np.ndarray, "probe walk"]
) -> tuple[Int[np.ndarray, " probe"], Float[np.ndarray, " probe"]]:
    """From genuine scores in falling order, and impostors' in rising order."""
    beaten = torch.searchsorted(torch.from_numpy(impostors), torch.from_numpy(genuine)).numpy()
    impostors_ahead = impostors.shape[1] - beaten
    genuine_so_far = np.arange(1, genuine.shape[1] + 1)
    ranks = impostors_ahead + genuine_so_far

    exists = genuine > -np.inf
    first_rank = np.where(exists[:, 0], ranks[:, 0], NEVER)
    precisions = exists * genuine_so_far / ranks
    return first_rank, precisions.sum(axis=1) / exists.sum(axis=1).clip(min=1)


def _count(scores: np.ndarray) -> Float[np.ndarray, " bin"]:
    return torch.from_numpy(scores).histc(BINS, -1, 1).numpy()
