"""Choosing among the people in one file, so that no two of them ever get one name."""

from collections.abc import Sequence

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.names import label_key
from gsi_lightning.skeleton.cleaning import clean
from gsi_lightning.skeleton.cycles import skeleton_strides
from gsi_lightning.skeleton.strides import Strides
from gsi_lightning.skeleton.topology import to_gsi17
from gsi_lightning.sources.recording import Recording

CLEAR_LEAD = 2.5  # A main walker walks so many times as long as anyone else.
MAX_LISTED = 8


def track_of(recording: Recording) -> str:
    """The only person in a file is its first track."""
    return recording.person or "1"


def with_track(recordings: Sequence[Recording], track: str) -> list[Recording]:
    """The walks of the track that the user has chosen."""
    chosen = [each for each in recordings if label_key(track_of(each)) == label_key(track)]
    # A folder of frames may hold several recordings, which go by their names.
    chosen = chosen or [each for each in recordings if each.part == track and not track.isdecimal()]
    if not chosen:
        raise InputError(f"it has no track {track}; choose among {_listed(recordings)}")
    return chosen


def main_walker(recordings: Sequence[Recording], remedy: str) -> tuple[list[Recording], str]:
    """The walks of the one clear main walker, and a note on whom that leaves out, if anyone.

    Without such a walker the file is refused. `remedy` says how to choose a track.
    """
    seconds = dict.fromkeys(map(track_of, recordings), 0.0)
    if len(seconds) < 2:
        return list(recordings), ""
    for each in recordings:
        # A video's passes are all walks, but a pose file also has those who stand around.
        is_video = each.pixels is not None or each.points is None
        seconds[track_of(each)] += _seconds(each) if is_video else _stepping_seconds(each)
    main, runner_up, *_ = sorted(seconds, key=lambda track: -seconds[track])
    others = sum(seconds.values()) - seconds[main]
    if seconds[main] <= max(CLEAR_LEAD * seconds[runner_up], others):
        raise InputError(
            f"it holds {len(seconds)} tracks that may be different people, and no clear main "
            f"walker: {_listed(recordings)}; `gsi render` draws them; {remedy}"
        )
    left_out = [each for each in recordings if track_of(each) != main]
    note = f"took its main walker, track {main}, and left out {_listed(left_out)}"
    return with_track(recordings, main), note


def strides_of(recording: Recording) -> list[Strides]:
    """Those of its skeleton, for each stretch without a long gap."""
    assert recording.points is not None
    hidden = np.zeros(recording.points.shape[:2], bool)
    segments = clean(recording.time, *to_gsi17(recording.points, hidden, recording.layout))
    return [skeleton_strides(segment) for segment in segments]


def _stepping_seconds(recording: Recording) -> float:
    stepping = np.zeros(len(recording.time), bool)
    for strides in strides_of(recording):
        for first, last in np.searchsorted(recording.time, strides.steps):
            stepping[first:last] = True
    return float(np.diff(recording.time)[stepping[:-1]].sum())


def _seconds(recording: Recording) -> float:
    return float(np.ptp(recording.time)) if len(recording.time) else 0


def _listed(recordings: Sequence[Recording]) -> str:
    """Each track with the times at which it is first and last seen."""
    times: dict[str, list[float]] = {}
    for each in recordings:
        times.setdefault(track_of(each), []).extend([*each.time[:1], *each.time[-1:]])
    listed = [
        f"track {track} ({min(own, default=0):.1f} to {max(own, default=0):.1f} s)"
        for track, own in times.items()
    ]
    more = f" and {len(listed) - MAX_LISTED} more" if len(listed) > MAX_LISTED else ""
    return ", ".join(listed[:MAX_LISTED]) + more
