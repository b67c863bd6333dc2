"""Strides in any signal that peaks once a step, such as the distance between the ankles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

RATE = 60  # Hz; signals are resampled to it, so nothing depends on the frame rate
SMOOTHING = 0.06  # seconds
STRIDE_SMOOTHING = 0.16  # seconds; it keeps the rhythm of strides and damps that of steps
STEP_SECONDS = (0.27, 1.25)
USUAL_STRIDE = 1.1  # seconds
MAX_STEP_RATIO = 1.6  # ratio between the durations of a stride's two steps


@dataclass(frozen=True)
class StepSignal:
    values: Float[np.ndarray, " frame"]
    min_swing: float
    """A smaller rise or fall is noise."""
    name: str = ""
    """What it measures, for a picture's axis."""


@dataclass(frozen=True)
class Trace:
    """The signal in which strides were looked for, as it was after smoothing."""

    name: str
    time: Float[np.ndarray, " sample"]
    values: Float[np.ndarray, " sample"]


@dataclass(frozen=True)
class Strides:
    spans: Float[np.ndarray, "stride 2"]
    """Start and end in seconds, for a stride from each peak and each trough."""
    steps: Float[np.ndarray, "step 2"]
    """Likewise for single steps, which a walk can show even without a whole stride."""
    trace: Trace


def find_strides(time: Float[np.ndarray, " frame"], signals: Sequence[StepSignal]) -> Strides:
    """The strides of the first signal, unless a later one explains clearly more of the walk."""
    best = _strides(time, signals[0])
    for other in (_strides(time, signal) for signal in signals[1:]):
        if explained(other) > 1.4 * explained(best):
            best = other
    return best


def rectified(time: Float[np.ndarray, " frame"], values: Float[np.ndarray, " frame"]) -> np.ndarray:
    """Turns a signal that swings once a stride, around any level, into one that peaks each step."""
    swing = smooth(values, STRIDE_SMOOTHING * len(time) / max(time[-1] - time[0], 1))
    return np.abs(swing - swing.mean())


def tile(spans: Float[np.ndarray, "stride 2"]) -> tuple[np.ndarray, Bool[np.ndarray, " kept"]]:
    """Keep strides that do not overlap and, for training, those that straddle two of them.

    Returns the kept spans, and which of them belong to the set that does not overlap.
    """
    kept, disjoint = [], []
    end = middle = -np.inf
    for start, stop in spans.tolist():
        if start >= end:
            end, middle = stop, start + 0.4 * (stop - start)
            disjoint.append(True)
        elif start >= middle:
            middle = np.inf
            disjoint.append(False)
        else:
            continue
        kept.append((start, stop))
    return np.array(kept).reshape(-1, 2), np.array(disjoint, bool)


def smooth(values: Float[np.ndarray, " sample"], sigma: float) -> np.ndarray:
    """A Gaussian blur, `sigma` samples wide, that repeats the first and last value."""
    reach = int(3 * sigma) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    padded = values.take(np.arange(-reach, len(values) + reach), mode="clip")
    return np.convolve(padded, kernel / kernel.sum(), "valid")


def explained(strides: Strides) -> float:
    """Seconds covered. A wrong signal gives halves or doubles of strides, which count little."""
    spans, disjoint = tile(strides.spans)
    seconds = np.diff(spans[disjoint])
    octaves_off = np.log2(seconds / USUAL_STRIDE)
    likelihood = np.exp(-((octaves_off / 0.7) ** 2))
    return float((seconds * likelihood).sum())


def _strides(time: np.ndarray, signal: StepSignal) -> Strides:
    grid = np.arange(time[0], time[-1] + 1e-9, 1 / RATE)
    values = smooth(np.interp(grid, time, signal.values), SMOOTHING * RATE)
    ordered = np.sort(values)
    spread = ordered[int(0.95 * len(values))] - ordered[int(0.05 * len(values))]
    turns = grid[turning_points(values, max(signal.min_swing, 0.25 * spread))]
    steps = turns[2:] - turns[:-2]
    sound = (steps >= STEP_SECONDS[0]) & (steps <= STEP_SECONDS[1])
    first, second = steps[:-2], steps[2:]
    even = np.maximum(first, second) < MAX_STEP_RATIO * np.minimum(first, second)
    spans = np.stack([turns[:-4], turns[4:]], axis=1)
    step_spans = np.stack([turns[:-2], turns[2:]], axis=1)
    trace = Trace(signal.name, grid, values)
    return Strides(spans[sound[:-2] & sound[2:] & even], step_spans[sound], trace)


def turning_points(values: np.ndarray, swing: float) -> list[int]:
    """Alternating peaks and troughs, each at least `swing` from the next."""
    rising = values[1:] > values[:-1]
    candidates = (np.flatnonzero(rising[1:] != rising[:-1]) + 1).tolist()
    level = values.tolist()
    points: list[int] = []
    low = high = direction = 0
    for at in [*candidates, len(level) - 1]:
        low = at if level[at] < level[low] else low
        high = at if level[at] > level[high] else high
        if direction <= 0 and level[at] - level[low] >= swing:
            points.append(low)
            direction, high = 1, at
        elif direction >= 0 and level[high] - level[at] >= swing:
            points.append(high)
            direction, low = -1, at
    if direction:
        points.append(high if direction > 0 else low)
    # The ends of the recording are no turning points: the motion may go on beyond them.
    return [at for at in points if 0 < at < len(level) - 1]
