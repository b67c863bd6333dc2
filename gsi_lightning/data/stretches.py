"""The unbroken stretches of a recording, each with the strides that it shows."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from gsi_lightning.silhouette.cycles import silhouette_strides
from gsi_lightning.skeleton import cleaning, topology
from gsi_lightning.skeleton.cycles import skeleton_strides
from gsi_lightning.skeleton.strides import Strides, tile
from gsi_lightning.sources.recording import Recording


@dataclass(frozen=True)
class Stretch:
    time: Float[np.ndarray, " frame"]
    strides: Strides
    skeleton: cleaning.Segment | None


def find_stretches(recording: Recording) -> list[Stretch]:
    """A skeleton times the cycles even for a GEI, so that all representations see the same."""
    if recording.points is not None and recording.hidden is not None:
        body = topology.to_gsi17(recording.points, recording.hidden, recording.layout)
        segments = cleaning.clean(recording.time, *body)
        return [Stretch(each.time, skeleton_strides(each), each) for each in segments]
    assert recording.silhouettes is not None
    seen = frames_with_walker(recording)
    time, frames = recording.time[seen], recording.silhouettes[seen]
    return [
        Stretch(time[run], silhouette_strides(time[run], frames[run]), None)
        for run in cleaning.unbroken(time)
    ]


def stride_seconds(stretches: list[Stretch]) -> Float[np.ndarray, " stride"]:
    """The duration of each whole stride that overlaps no other."""
    durations = [np.zeros(0)]
    for stretch in stretches:
        spans, disjoint = tile(stretch.strides.spans)
        durations.append(np.diff(spans[disjoint]).ravel())
    return np.concatenate(durations)


def frames_with_walker(recording: Recording) -> Bool[np.ndarray, " frame"]:
    if recording.points is not None:
        return ~np.isnan(recording.points[..., 0]).all(axis=1)
    assert recording.silhouettes is not None
    return np.asarray(recording.silhouettes.any(axis=(1, 2)))
