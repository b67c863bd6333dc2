"""Probes against one gallery: ranks, precision and the distribution of scores."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from torch import Tensor

from gsi_lightning.models.distances import Distance, Vectors, similarities

BINS = 2**16
MAX_PAIRS = 2**22  # held in memory at once
MIN_COMPILED_PAIRS = 2**16  # Fewer are quick anyway, and torch is more exact for a handful.
NEVER = 2**31  # the rank of a probe whose subject is not in the gallery
Histogram = Float[np.ndarray, "2 bin"]
"""Of similarities, from the lowest: pairs of one subject, and then pairs of different subjects."""


class OwnWalks:
    """Which gallery walks are of each probe's subject. Those under its camera may be ignored."""

    def __init__(
        self,
        probe_subjects: Int[np.ndarray, " probe"],
        gallery_subjects: Int[np.ndarray, " walk"],
        cameras: tuple[Int[np.ndarray, " probe"], Int[np.ndarray, " walk"]] | None = None,
    ) -> None:
        self.probe_subjects, self.cameras = probe_subjects, cameras
        self.gallery_subjects = gallery_subjects
        sizes = np.bincount(gallery_subjects, minlength=probe_subjects.max(initial=0) + 1)
        self.has_one_walk_each = sizes.max() <= 1
        self.by_subject = np.full((len(sizes), sizes.max()), -1)
        filled = np.arange(sizes.max()) < sizes[:, None]
        self.by_subject[filled] = gallery_subjects.argsort(kind="stable")

    def of(self, some: slice) -> tuple[Int[np.ndarray, "probe own"], Bool[np.ndarray, "probe own"]]:
        """Places in the gallery, padded with -1, and which of them count as matches."""
        places = self.by_subject[self.probe_subjects[some]]
        if self.cameras is None:
            return places, places >= 0
        of_probes, of_gallery = self.cameras
        return places, (places >= 0) & (of_gallery[places] != of_probes[some, None])


@dataclass
class Matches:
    rank: Int[np.ndarray, " probe"]
    """From 1, of the first gallery walk of the right subject. A tie counts against it."""
    precision: Float[np.ndarray, " probe"]
    """Averaged over the right subject's gallery walks."""
    inverse_penalty: Float[np.ndarray, " probe"]
    """The number of the right subject's gallery walks, over the rank of the last of them."""
    rivals: Int[np.ndarray, " probe"]
    """How many other people come before the right one, if that one is in the gallery."""
    own_score: Float[np.ndarray, " probe"]
    impostor_score: Float[np.ndarray, " probe"]
    """The similarities of the best right walk and the best wrong one, or -inf if there is none."""
    impostor: Int[np.ndarray, " probe"]
    """The best wrong walk's place in the gallery."""
    histogram: Histogram

    @property
    def margin(self) -> Float[np.ndarray, " probe"]:
        """By how much the best wrong walk is more similar than the best right one."""
        return self.impostor_score.clip(min=-2) - self.own_score.clip(min=-2)


def match(
    probes: Vectors,
    gallery: Vectors,
    own: OwnWalks,
    distance: Distance,
    in_histogram: Bool[np.ndarray, " probe"],
    thinning: int = 1,
) -> Matches:
    """Compare every probe with every gallery walk. No vector may be longer than 1.

    Only one in `thinning` of the pairs of different subjects goes into the histogram.
    """
    count = len(probes)
    matches = Matches(
        rank=np.full(count, NEVER),
        precision=np.zeros(count),
        inverse_penalty=np.zeros(count),
        rivals=np.zeros(count, int),
        own_score=np.full(count, -np.inf, np.float32),
        impostor_score=np.full(count, -np.inf, np.float32),
        impostor=np.zeros(count, int),
        histogram=np.zeros((2, BINS)),
    )
    if not len(gallery):
        return matches
    step = max(1, MAX_PAIRS // len(gallery))
    for number, start in enumerate(range(0, count, step)):
        some = slice(start, start + step)
        impostors = compare(probes[some], gallery, distance).numpy()
        genuine = _take_own(impostors, *own.of(some))
        genuine = -np.sort(-genuine, axis=1)  # best first
        ranks = _ranks(genuine, impostors)
        matches.rank[some], matches.precision[some], matches.inverse_penalty[some] = ranks

        best = matches.impostor[some] = impostors.argmax(axis=1)
        matches.impostor_score[some] = impostors[np.arange(len(best)), best]
        matches.own_score[some] = genuine[:, 0]
        matches.rivals[some] = _rivals(matches.rank[some], genuine[:, 0], impostors, own)

        thinned = impostors[:, number % min(thinning, len(gallery)) :: thinning]
        _count(genuine, in_histogram[some], distance, matches.histogram[0])
        _count(thinned, in_histogram[some], distance, matches.histogram[1])
    return matches


def compare(
    probes: Vectors, gallery: Vectors, distance: Distance
) -> Float[Tensor, "probe gallery"]:
    """The same as `similarities`, but faster for many pairs."""
    if distance == "cosine" or len(probes) * len(gallery) < MIN_COMPILED_PAIRS:
        return similarities(probes, gallery, distance)
    from gsi_lightning.evaluation.comparing import euclidean_similarities

    return euclidean_similarities(probes, gallery)


def error_rates(
    histogram: Histogram,
) -> tuple[Float[np.ndarray, " threshold"], Float[np.ndarray, " threshold"]]:
    """The shares of impostors and of genuine pairs that pass, as the threshold falls."""
    passing = histogram[:, ::-1].cumsum(axis=1)
    passing = np.pad(passing, [(0, 0), (1, 0)])  # Nothing passes the highest threshold.
    genuine, impostors = passing / passing[:, -1:]
    return impostors, genuine


def _take_own(
    scores: Float[np.ndarray, "probe walk"],
    places: Int[np.ndarray, "probe own"],
    counted: Bool[np.ndarray, "probe own"],
) -> Float[np.ndarray, "probe own"]:
    """Move the scores of each probe's own walks out of `scores`. Empty places hold -inf."""
    genuine = np.where(counted, np.take_along_axis(scores, places, axis=1), -np.inf)
    rows, slots = np.nonzero(places >= 0)
    scores[rows, places[rows, slots]] = -np.inf
    return genuine


def _ranks(
    genuine: Float[np.ndarray, "probe own"], impostors: Float[np.ndarray, "probe walk"]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each probe's first rank, precision and inverse penalty. The genuine scores must fall."""
    from gsi_lightning.evaluation.counting import count_at_least

    genuine_so_far = np.arange(1, genuine.shape[1] + 1)
    ranks = count_at_least(impostors, genuine) + genuine_so_far
    exists = genuine > -np.inf
    counts = exists.sum(axis=1)
    precisions = exists * genuine_so_far / ranks
    first_rank = np.where(counts > 0, ranks[:, 0], NEVER)
    at_last = precisions[np.arange(len(counts)), counts - 1]
    return first_rank, precisions.sum(axis=1) / counts.clip(min=1), at_last


def _rivals(
    rank: Int[np.ndarray, " probe"],
    own_score: Float[np.ndarray, " probe"],
    impostors: Float[np.ndarray, "probe walk"],
    own: OwnWalks,
) -> Int[np.ndarray, " probe"]:
    """A rank counts the walks that come before the right one, and this counts their subjects."""
    from gsi_lightning.evaluation.counting import count_subjects_at_least

    rivals = np.where(rank < NEVER, rank - 1, 0)
    if not own.has_one_walk_each:
        rows = np.flatnonzero(rivals > 1)
        subjects = own.gallery_subjects
        rivals[rows] = count_subjects_at_least(impostors, subjects, rows, own_score[rows])
    return rivals


def _count(
    scores: Float[np.ndarray, "probe walk"],
    counted: Bool[np.ndarray, " probe"],
    distance: Distance,
    bins: Float[np.ndarray, " bin"],
) -> None:
    from gsi_lightning.evaluation.counting import add_to_histogram

    # Within the unit ball, distances run from 0 to 2. The margin is for errors of rounding.
    middle = 0 if distance == "cosine" else -1
    lowest, highest = np.float32(middle - 1.0001), np.float32(middle + 1.0001)
    add_to_histogram(np.ascontiguousarray(scores), counted, lowest, highest, bins)
