"""Noticing a wrong frame rate or slow motion, by strides that nobody takes."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from gsi_lightning.data.stretches import (
    LIKELY_STRIDES,
    Stretch,
    find_stretches,
    frames_with_walker,
    stride_seconds,
)
from gsi_lightning.errors import InputError
from gsi_lightning.skeleton.strides import USUAL_STRIDE
from gsi_lightning.sources.recording import Recording

# The fastest comes first, because in slow motion a pose estimator's jitter looks like steps.
OTHER_SPEEDS = (8, 4, 2, 0.5, 0.25)
COMMON_RATES = (10, 15, 20, 25, 30, 50, 60, 100, 120, 200, 240)
MIN_STRIDES = 3  # likely ones, which show the right timing however long the recording is
AS_MUCH = 0.9
MIN_COVERAGE = 0.4  # of the time in view that strides fill in a walk that is timed rightly


def check_pace(recording: Recording, stretches: list[Stretch]) -> None:
    """Refuse a walk whose strides are unlikely, unless its rate or speed was stated."""
    has_steps = any(len(stretch.strides.steps) for stretch in stretches)
    if recording.time_basis == "stated" and has_steps:
        return
    durations = _stride_seconds_at_any_speed(recording, stretches)
    if not len(durations) or _are_likely(durations):
        return

    stride = float(np.median(durations))
    factor = stride / USUAL_STRIDE
    rate = 1 / float(np.median(np.diff(recording.time)).clip(min=1e-6))
    likely_rate = min(COMMON_RATES, key=lambda each: abs(np.log(each / rate / factor)))
    speed = 2.0 ** round(np.log2(factor))
    problem = f"its steps are too {'slow' if factor > 1 else 'quick'}, at {stride:.1f} s a stride"
    if recording.time_basis == "guess":
        raise InputError(
            f"{problem}, if it has the {rate:.0f} frames a second that were assumed; set its true "
            f"rate, perhaps data.fps={likely_rate}"
        )
    if recording.time_basis == "stated":
        raise InputError(f"{problem}, under the data.fps or data.speed that is set; correct that")
    raise InputError(
        f"{problem}; if it is in {'slow' if factor > 1 else 'fast'} motion or its times are wrong, "
        f"say by how much, perhaps data.speed={speed:g}, and if this is the true pace, set "
        "data.speed=1"
    )


def _stride_seconds_at_any_speed(
    recording: Recording, stretches: list[Stretch]
) -> Float[np.ndarray, " stride"]:
    """In the recording's own seconds. Strides far from the usual show only at another speed."""
    durations = stride_seconds(stretches)
    time = recording.time[frames_with_walker(recording)]
    enough = MIN_COVERAGE * np.ptp(time) if len(time) else 0
    # A long recording may be mostly standing and turning, whose rhythm looks like slow strides.
    is_covered = durations.sum() > enough
    if _are_likely(durations) and (is_covered or len(durations) >= MIN_STRIDES):
        return durations
    if is_covered and recording.points is None:  # A silhouette repeats after any number of strides.
        return durations
    # In slow motion, a skeleton's single steps can pass for slow strides. The true ones are then
    # twice as long, and fill as much time.
    to_beat = max(enough, (2 if _are_likely(durations) else AS_MUCH) * durations.sum())
    longest = 2.5 * np.median(durations) if is_covered else np.inf
    is_plausible_video = recording.pixels is not None and _are_likely(durations)
    for speed in OTHER_SPEEDS:
        retimed, _ = find_stretches(replace(recording, time=recording.time / speed))
        found = stride_seconds(retimed)
        # Jittery steps look like quick strides too, above all in a video's skeleton.
        if speed < 1 and (len(found) < 2 or is_plausible_video):
            continue
        if _are_likely(found) and found.sum() * speed > to_beat and found[0] * speed < longest:
            return found * speed
    return durations


def _are_likely(durations: Float[np.ndarray, " stride"]) -> bool:
    """A slow walker takes some unlikely strides, but a wrong rate makes nearly all of them so."""
    if not len(durations):
        return False
    quick, slow = np.percentile(durations, [30, 70])
    return bool(quick <= LIKELY_STRIDES[1] and slow >= LIKELY_STRIDES[0])
