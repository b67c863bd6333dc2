"""The strides in a sequence of silhouettes, from the period of the walk as a whole.

No single measure of the legs peaks at every step in every view. But from any side the legs look
the same again after a stride, and least alike after a quarter of one.
"""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from jaxtyping import Float

from gsi_lightning.silhouette.frames import HEIGHT, Packed, coarse
from gsi_lightning.skeleton.strides import STEP_SECONDS, Strides, Trace, smooth

RATE = 25  # Hz; the frames are resampled to it
NOISE_SECONDS, TREND_SECONDS = 0.04, 0.32  # Faster and slower changes are not the legs' swing.
MAX_PIECE_SECONDS = 8  # A longer walk is timed in pieces, since its pace may change.
MIN_MOTION = 0.012  # root mean square change of the legs' cells, which run from 0 to 1
STANDING = 0.3  # of the walk's own motion
MIN_RHYTHM = 0.2  # the score below which a period is chance
# Over these ranges of seconds, a duration goes from likely to unlikely one step, and from unlikely
# to likely two strides.
ONE_STEP, TWO_STRIDES = (0.6, 0.8), (1.25, 1.5)
STEP_PENALTY = 0.15
MIN_PAIRS = 8  # A lag that only so many pairs of frames show counts half.
PERIODS = np.arange(2 * STEP_SECONDS[0], 2 * STEP_SECONDS[1], 0.005)  # those that are tried
LAGS = np.arange(2 * STEP_SECONDS[1] * RATE + 1, dtype=int)  # in samples
Motion = Float[np.ndarray, "sample row column"]


def silhouette_strides(time: Float[np.ndarray, " frame"], packed: Packed) -> Strides:
    """Strides that start half a stride apart. Motion that cannot be timed gives only steps."""
    grid = np.arange(time[0], time[-1] + 1e-6, 1 / RATE)
    motion = _leg_motion(packed, np.interp(grid, time, np.arange(len(time))))
    spans, steps = [np.zeros((0, 2))], [np.zeros((0, 2))]
    likeness = np.full(len(grid), np.nan)
    for piece in _moving_pieces(motion):
        start, seconds = grid[piece.start], (piece.stop - piece.start) / RATE
        period = _period(motion[piece])
        if period and period <= seconds:
            spare = seconds % period
            edges = np.arange(start + spare / 2, start + seconds + 1e-6, period / 2)
            spans.append(np.stack([edges[:-2], edges[2:]], axis=1))
        likeness[piece] = _likeness_to_one(motion[piece])
        edges = np.linspace(start, start + seconds, math.ceil(seconds / STEP_SECONDS[1]) + 1)
        steps.append(np.stack([edges[:-1], edges[1:]], axis=1))
    trace = Trace("likeness of the legs to one moment", grid, likeness)
    return Strides(np.concatenate(spans), np.concatenate(steps), trace)


def _likeness_to_one(motion: Motion) -> Float[np.ndarray, " sample"]:
    """The correlation with the middle sample. The period comes from that of all pairs."""
    flat = _of_unit_length(motion).reshape(len(motion), -1)
    return flat @ flat[len(flat) // 2]


def _leg_motion(packed: Packed, place: Float[np.ndarray, " sample"]) -> Motion:
    """How the lower half of the body differs from its running mean, at fractional frames."""
    from scipy.ndimage import gaussian_filter1d

    # The lowest rows are left out, because a shadow at the feet swings to a beat of its own.
    legs = coarse(packed[:, HEIGHT // 2 : HEIGHT * 9 // 10])
    before = place.astype(int)
    after = np.minimum(before + 1, len(legs) - 1)
    weight = (place - before).astype(np.float32)[:, None, None]
    legs = legs[before] + weight * (legs[after] - legs[before])
    trend = gaussian_filter1d(legs, TREND_SECONDS * RATE, axis=0)
    return gaussian_filter1d(legs, NOISE_SECONDS * RATE, axis=0) - trend


def _moving_pieces(motion: Motion) -> list[slice]:
    """The runs of samples in which the person does not stand, cut to a length that has one pace."""
    amount = smooth(np.sqrt(np.square(motion).mean(axis=(1, 2))), 0.2 * RATE)
    moving = amount > max(MIN_MOTION, STANDING * np.percentile(amount, 95))
    changes = np.flatnonzero(np.diff(moving, prepend=False, append=False))
    pieces = []
    for start, stop in changes.reshape(-1, 2):
        count = math.ceil((stop - start) / RATE / MAX_PIECE_SECONDS)
        edges = np.linspace(start, stop, count + 1).round().astype(int)
        pieces += [slice(first, last) for first, last in pairwise(edges)]
    return pieces


def _period(motion: Motion) -> float | None:
    """The duration of a stride in seconds, or None if no duration fits."""
    row_sums = _of_unit_length(motion.sum(axis=2, keepdims=True))
    motion = _of_unit_length(motion)
    same = _likeness(motion, motion)
    mirrored = _likeness(motion, motion[:, :, ::-1])
    by_rows = _likeness(row_sums, row_sums)

    # A quarter of a stride before or after the legs are apart, they are together. That is unlike
    # in every way, which does not hold for a quarter of one step or of two strides.
    quarters = [(likeness[0] + likeness[2]) / 2 for likeness in (same, mirrored, by_rows)]
    # Halfway through two strides the legs are alike both as they are and mirrored. From the side
    # that is nearly so for one stride too, so it counts only against durations that may be two.
    doubled = np.minimum(same[1], mirrored[1]).clip(min=0)
    may_be_two = np.interp(PERIODS, TWO_STRIDES, [0, 1])
    rhythm = same[3] - np.max(quarters, axis=0) - may_be_two * doubled / 2
    # From the side a single step repeats too, and hardly anybody's stride is that short.
    rhythm -= STEP_PENALTY * np.interp(PERIODS, ONE_STEP, [1, 0])

    is_peak = (rhythm[1:-1] >= rhythm[:-2]) & (rhythm[1:-1] >= rhythm[2:])
    peaks = np.where(is_peak, rhythm[1:-1], 0)
    return float(PERIODS[peaks.argmax() + 1]) if peaks.max() > MIN_RHYTHM else None


def _of_unit_length(motion: Motion) -> Motion:
    """A broken frame then counts no more than another. Frames with little motion count less."""
    lengths = np.linalg.norm(motion, axis=(1, 2), keepdims=True)
    return motion / np.maximum(lengths, np.median(lengths) + 1e-9)


def _likeness(earlier: Motion, later: Motion) -> Float[np.ndarray, "4 period"]:
    """The mean correlation of frames that are one to four quarters of a period apart."""
    count = len(earlier)
    pairs = earlier.reshape(count, -1) @ later.reshape(count, -1).T
    totals = np.array([pairs.trace(lag) for lag in LAGS.tolist()])
    by_lag = totals / ((count - LAGS).clip(min=0) + MIN_PAIRS)
    return _weights_of_lags() @ by_lag


@cache
def _weights_of_lags() -> Float[np.ndarray, "4 period lag"]:
    """They interpolate between lags by a spline. A straight line would peak on a frame."""
    from scipy.interpolate import CubicSpline

    quarters = np.arange(1, 5)[:, None] * PERIODS / 4
    return CubicSpline(LAGS, np.eye(len(LAGS)))(quarters * RATE)
