"""Probes against one gallery: ranks, precision and the distribution of scores."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import normalize

Distance = Literal["cosine", "euclidean"]
Vectors = Float[Tensor, "item feature"]
BINS = 2**16
MAX_PAIRS = 2**22  # held at once
NEVER = 2**31  # the rank of a probe whose subject cannot be found


def walk_vectors(
    cycles: Vectors, owner: Int[np.ndarray, " cycle"], walks: int, distance: Distance = "cosine"
) -> Vectors:
    """The mean of each walk's cycles; zero for a walk without any. Cosine normalises it."""
    index = torch.from_numpy(owner)
    total = cycles.new_zeros(walks, cycles.shape[1])
    if distance == "cosine":
        for some, owners in zip(cycles.split(4096), index.split(4096), strict=True):
            total.index_add_(0, owners, normalize(some))
        return normalize(total, out=total)
    return (
        total.index_add_(0, index, cycles) / index.bincount(minlength=walks).clamp(min=1)[:, None]
    )


@dataclass
class Matches:
    rank: Int[np.ndarray, " probe"]
    """From 1, of the first gallery walk of the right subject. A tie counts against it."""
    precision: Float[np.ndarray, " probe"]
    """Averaged over the right subject's gallery walks."""
    margin: Float[np.ndarray, " probe"]
    """By how much the best wrong walk is more similar than the best right one."""
    impostor: Int[np.ndarray, " probe"]
    histogram: Float[np.ndarray, "2 bin"]
    """Of the similarities, from -1 to 1: same subject, then different subjects."""


def match(
    probes: Vectors,
    probe_subjects: Int[np.ndarray, " probe"],
    gallery: Vectors,
    gallery_subjects: Int[np.ndarray, " walk"],
    distance: Distance,
    verified: Bool[np.ndarray, " probe"],
) -> Matches:
    """All vectors lie within the unit ball. The `verified` probes go into the histogram."""
    count = len(probes)
    found = Matches(
        np.full(count, NEVER),
        np.zeros(count),
        np.zeros(count),
        np.zeros(count, int),
        np.zeros((2, BINS)),
    )
    if not len(gallery):
        return found
    own = _walks_by_subject(gallery_subjects, max(gallery_subjects.max(), probe_subjects.max()) + 1)
    step = max(1, MAX_PAIRS // len(gallery))
    for start in range(0, count, step):
        some = slice(start, start + step)
        similarity = probes[some] @ gallery.T
        if distance == "euclidean":  # 1 - d^2 / 2, which is the cosine on the unit sphere.
            similarity += 1 - (probes[some].square().sum(1, True) + gallery.square().sum(1)) / 2
        impostors = similarity.clamp_(-1, 1).numpy()
        columns = own[probe_subjects[some]]
        rows, slots = np.nonzero(columns >= 0)
        genuine = np.full(columns.shape, -np.inf, np.float32)
        genuine[rows, slots] = impostors[rows, columns[rows, slots]]
        impostors[rows, columns[rows, slots]] = -np.inf
        found.impostor[some] = impostors.argmax(axis=1)
        impostors.sort(axis=1)
        genuine = -np.sort(-genuine, axis=1)

        behind = torch.searchsorted(torch.from_numpy(impostors), torch.from_numpy(genuine)).numpy()
        place, exists = np.arange(1, genuine.shape[1] + 1), genuine > -np.inf
        ranks = len(gallery) - behind + place
        found.rank[some] = np.where(exists[:, 0], ranks[:, 0], NEVER)
        found.precision[some] = (exists * place / ranks).sum(1) / exists.sum(1).clip(min=1)
        found.margin[some] = impostors[:, -1].clip(min=-1) - genuine[:, 0].clip(min=-1)
        for counts, scores in zip(found.histogram, (genuine, impostors), strict=True):
            counts += torch.from_numpy(scores[verified[some]]).histc(BINS, -1, 1).numpy()
    return found


def error_rates(
    histogram: Float[np.ndarray, "2 bin"],
) -> tuple[Float[np.ndarray, " threshold"], Float[np.ndarray, " threshold"]]:
    """The shares of impostors and of genuine pairs that pass, as the threshold falls."""
    passing = np.pad(histogram[:, ::-1].cumsum(axis=1), [(0, 0), (1, 0)])
    genuine, impostors = passing / passing[:, -1:]
    return impostors, genuine


def _walks_by_subject(subjects: Int[np.ndarray, " walk"], count: int) -> np.ndarray:
    """A row of gallery indices for each subject, padded with -1."""
    sizes = np.bincount(subjects, minlength=count)
    table = np.full((count, sizes.max()), -1)
    table[np.arange(sizes.max()) < sizes[:, None]] = subjects.argsort(kind="stable")
    return table
