"""When each frame was taken: by what the user states, by the file's clock, or by a guess."""

from typing import Annotated, NamedTuple

import numpy as np
from jaxtyping import Float
from pydantic import Field

from gsi_lightning.errors import InputError
from gsi_lightning.settings import Settings
from gsi_lightning.sources.recording import TimeBasis

Rate = Annotated[float, Field(ge=5, le=2000)]
TICKS_PER_SECOND = (1, 1e3, 1e6, 1e7, 1e9)  # Windows and the Kinect count in steps of 100 ns.
TYPICAL_RATE = 45  # frames a second; between the 15 and the 120 of most recordings


class Timeline(NamedTuple):
    seconds: Float[np.ndarray, " frame"]
    basis: TimeBasis


class Timing(Settings):
    fps: Rate | None = None
    """The true frame rate, which overrules a file's own times."""
    speed: float | None = Field(None, ge=0.05, le=64)
    """How many times faster the walk was than the file shows it, such as 4 for slow motion."""
    default_fps: Rate = 30
    """The frame rate that is assumed for a file without times, unless `fps` is set."""

    def timing(self) -> Timing:
        """These settings alone, for a reader that has no use for the others."""
        return Timing(**self.model_dump(include=set(Timing.model_fields)))

    def basis(self, otherwise: TimeBasis) -> TimeBasis:
        return "stated" if self.fps or self.speed else otherwise

    def from_count(self, frames: int, own_fps: float | None = None) -> Timeline:
        return self.from_numbers(np.arange(frames), own_fps)

    def from_numbers(
        self, numbers: Float[np.ndarray, " frame"], own_fps: float | None = None
    ) -> Timeline:
        """From frame numbers, and the rate that the file gives, if any."""
        if not np.isfinite(numbers).all() or (np.diff(numbers) < 0).any():
            raise InputError("its frame numbers do not increase; keep one walk in a file")
        if len(numbers) > 1 and np.median(np.diff(numbers)) == 0:
            raise InputError("it gives its frames several times; keep one walker in a file")
        rate = (self.fps or own_fps or self.default_fps) * (self.speed or 1)
        return Timeline((numbers - numbers[:1]) / rate, self.basis("clock" if own_fps else "guess"))

    def from_clock(
        self, stamps: Float[np.ndarray, " frame"], ticks_per_second: float | None = None
    ) -> Timeline:
        """From a time for each frame, in seconds or any finer unit."""
        if len(stamps) < 2:
            return self.from_count(len(stamps))
        if not is_increasing(stamps):
            if not self.fps:
                raise InputError("its times do not increase; set data.fps to ignore them")
            return self.from_count(len(stamps))
        stamps = _evened_out(stamps - stamps[0])
        steps = np.diff(stamps)
        step = np.median(steps)
        if step == 1 and ticks_per_second in (None, 1):  # It counts frames, whatever it is called.
            return self.from_numbers(stamps)
        if self.fps:  # The clock then tells only where frames were dropped.
            frames = (steps / step).round().clip(min=1)
            return self.from_numbers(np.concatenate([[0], frames.cumsum()]))
        unit = ticks_per_second or _likeliest_unit(step)
        return Timeline(stamps / unit / (self.speed or 1), self.basis("clock"))


REAL_TIME = Timing(speed=1)
"""For a dataset whose files are known to show walks at their true pace."""


def is_increasing(stamps: Float[np.ndarray, " frame"]) -> bool:
    return bool(np.isfinite(stamps).all() and (np.diff(stamps) >= 0).all() and np.ptp(stamps) > 0)


def _evened_out(stamps: Float[np.ndarray, " frame"]) -> Float[np.ndarray, " frame"]:
    """A clock that is coarser than the frames still gives their rate, between its ticks."""
    ticks = np.flatnonzero(np.diff(stamps)) + 1
    if len(ticks) > 0.9 * (len(stamps) - 1):
        return stamps
    if len(ticks) < 2:
        ticks = np.array([0, len(stamps) - 1])
    first, last = ticks[0], ticks[-1]
    return np.arange(len(stamps)) * (stamps[last] - stamps[first]) / (last - first)


def _likeliest_unit(step: float) -> float:
    return min(TICKS_PER_SECOND, key=lambda unit: abs(np.log(unit / step / TYPICAL_RATE)))
