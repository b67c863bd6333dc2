"""From the people seen in each frame to tracks, and to the passes in which they walk."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from gsi_lightning.skeleton.strides import turning_points
from gsi_lightning.sources.linking import Bodies, link
from gsi_lightning.sources.tracks import strides_of
from gsi_lightning.sources.video.sighting import Sighting, Track, to_recording

MIN_PASS = 1.0  # seconds
MIN_SPEED = 0.2  # body heights a second
MIN_UPRIGHT_SHARE = 0.7
TURN_BACK = 0.8  # body heights walked the other way that make a new pass


def link_sightings(sightings: Sequence[Sighting], cuts: Sequence[int] = ()) -> list[Track]:
    """Tracks in the order in which they begin. None goes past a frame that begins a new scene."""
    tracks = []
    in_order = sorted(sightings, key=lambda seen: (seen.number, -seen.height))
    for _, group in groupby(in_order, key=lambda seen: bisect_right(cuts, seen.number)):
        scene = list(group)
        facts = [(seen.time, seen.place, seen.height) for seen in scene]
        bodies = Bodies(*map(np.array, zip(*facts, strict=True)))
        tracks += [[scene[row] for row in rows] for rows in link(bodies)]
    return tracks


def walking(tracks: Sequence[Track], layout: tuple[str, ...]) -> list[Track]:
    """Those who step and get somewhere, in their order or, if nobody does, the longest seen."""
    upright = [track for track in tracks if _is_upright(track)]
    stepping = [track for track in upright if _steps(track, layout)]
    if not stepping:
        return sorted(tracks, key=len)[-1:]
    # On a treadmill or under a panning camera, nobody gets anywhere.
    walkers = [track for track in stepping if _travels(track)] or stepping
    # The pose model can miss the legs' swing in a whole pass, whose silhouettes still show it.
    for track in upright:
        is_long = track[-1].time - track[0].time > MIN_PASS and len(track) >= 3
        if is_long and _travels(track) and not any(overlap(track, own) for own in walkers):
            walkers.append(track)
    return sorted(walkers, key=lambda track: track[0].number)


def one_at_a_time(tracks: Sequence[Track]) -> list[Track]:
    """Of tracks that overlap, the longest."""
    kept: list[Track] = []
    for track in sorted(tracks, key=len, reverse=True):
        if not any(overlap(track, own) for own in kept):
            kept.append(track)
    return kept


def passes_of(track: Track, layout: tuple[str, ...]) -> list[Track]:
    """The stretches between its turns in which it walks."""
    across = np.array([seen.place[0] for seen in track])
    turns = turning_points(across, TURN_BACK * float(np.median([seen.height for seen in track])))
    # The first and last extremes may be no more than a wobble before or after the walk.
    turns = [
        at for at in turns if min(np.ptp(across[:at]), np.ptp(across[at:])) > np.ptp(across) / 4
    ]
    pieces = [track[start:stop] for start, stop in pairwise([0, *turns, len(track)])]
    return walking(pieces, layout) if turns else pieces


def overlap(first: Track, second: Track) -> bool:
    return first[0].number <= second[-1].number and second[0].number <= first[-1].number


def _steps(track: Track, layout: tuple[str, ...]) -> bool:
    """Someone who fidgets on the spot takes single steps too, but no whole stride."""
    times = [seen.time for seen in track]
    found = strides_of(to_recording(times, track, layout, like=track[0]))
    if any(len(strides.spans) for strides in found):
        return True
    covered = np.ptp([seen.place[0] for seen in track]) / track[0].height
    is_brisk = covered > MIN_SPEED * (times[-1] - times[0])
    return bool(is_brisk) and any(len(strides.steps) for strides in found)


def _is_upright(track: Track) -> bool:
    return sum(seen.is_upright for seen in track) >= MIN_UPRIGHT_SHARE * len(track)


def _travels(track: Track) -> bool:
    """Whether someone moves across the image, or grows or shrinks in it."""
    across = np.array([seen.place[0] for seen in track])
    size = np.linalg.norm([seen.trunk for seen in track], axis=1)
    thirds = np.log([np.median(third) for third in np.array_split(size, 3)])
    return bool(np.ptp(across) > 1.5 * np.median(size) or np.ptp(thirds) > 0.15)
