"""When and where a video shows a walker. With that, a picture needs no pose estimator."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from gsi_lightning.sources.recording import Recording

Span = Float[np.ndarray, " 2"]
"""A cycle's start and end in seconds from its walk's start. Zeros stand for the whole walk."""


class Spot(NamedTuple):
    time: float
    left: float
    top: float
    right: float
    bottom: float
    """These four bound the joints, in units of the frame's height."""
    person: str
    """As in its `Recording`."""


def spot_of(recording: Recording, span: Span) -> Spot | None:
    """The walker in the middle of a cycle. Only a video's walk has one."""
    time, pixels = recording.time, recording.pixels
    if pixels is None:
        return None
    seen = np.flatnonzero(~np.isnan(pixels).all(axis=(1, 2)))
    if not len(seen):
        return None
    middle = time[0] + span.mean() if span.any() else np.median(time)
    nearest = seen[np.abs(time[seen] - middle).argmin()]
    left, top = np.nanmin(pixels[nearest], axis=0).tolist()
    right, bottom = np.nanmax(pixels[nearest], axis=0).tolist()
    return Spot(float(time[nearest]), left, top, right, bottom, recording.person)
