"""The unbroken stretches of a recording, each with the strides that it shows."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float

from gsi_lightning.silhouette.frames import normalise, stacked
from gsi_lightning.silhouette.period import silhouette_strides
from gsi_lightning.skeleton import cleaning, topology
from gsi_lightning.skeleton.cycles import skeleton_strides
from gsi_lightning.skeleton.soundness import collapsed_poses
from gsi_lightning.skeleton.strides import Strides, explained, tile
from gsi_lightning.sources.recording import Recording

# Seconds. The walks of KGBD lie between 0.95 and 1.62. Only the user's word can widen this.
LIKELY_STRIDES = (0.75, 1.75)
MIN_TRAVEL = 0.5  # body heights across the image


@dataclass(frozen=True)
class Stretch:
    time: Float[np.ndarray, " frame"]
    strides: Strides
    skeleton: cleaning.Segment | None


def with_silhouettes(recording: Recording) -> Recording:
    """A prepared sequence gets our normalised silhouettes only when its cycles are wanted."""
    if recording.aligned is None or recording.silhouettes is not None:
        return recording
    silhouettes, places = stacked([normalise(frame) for frame in recording.aligned])
    return replace(recording, silhouettes=silhouettes, places=places)


def find_stretches(recording: Recording) -> tuple[list[Stretch], int]:
    """Also returns how many poses were left out because they had collapsed.

    A skeleton times the cycles even for a GEI, so that all representations see the same.
    """
    if recording.points is None or recording.hidden is None:
        assert recording.silhouettes is not None
        seen = frames_with_walker(recording)
        time, frames = recording.time[seen], recording.silhouettes[seen]
        pieces = [(time[run], frames[run]) for run in cleaning.unbroken(time)]
        return [Stretch(time, silhouette_strides(time, frames), None) for time, frames in pieces], 0

    joints, hidden = topology.to_gsi17(recording.points, recording.hidden, recording.layout)
    collapsed = collapsed_poses(recording.time, joints)
    if recording.pixels is not None:
        in_image, _ = topology.to_gsi17(recording.pixels, recording.hidden, recording.layout)
        collapsed |= collapsed_poses(recording.time, in_image)
    joints[collapsed] = np.nan
    segments = cleaning.clean(recording.time, joints, hidden)
    stretches = [Stretch(each.time, _strides_of(each, recording), each) for each in segments]
    return stretches, int(collapsed.sum())


def _strides_of(segment: cleaning.Segment, recording: Recording) -> Strides:
    """Where a video's skeleton misses steps or adds some, its silhouettes may do better."""
    own = skeleton_strides(segment)
    shortest, longest = LIKELY_STRIDES
    is_sound = len(own.spans) and shortest < np.median(np.diff(own.spans)) < longest
    if is_sound or recording.silhouettes is None or recording.places is None:
        return own
    frames = np.searchsorted(recording.time, segment.time)
    frames = frames[~np.isnan(recording.places[frames, 0])]
    if not len(frames):
        return own
    # The outline of someone who stands or jumps moves too, but they get nowhere.
    column, _, height = recording.places[frames].T
    if np.ptp(column) < MIN_TRAVEL * np.median(height):
        return own
    outlined = silhouette_strides(recording.time[frames], recording.silhouettes[frames])
    return outlined if explained(outlined) > explained(own) or not len(own.steps) else own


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
