"""From the people seen in each frame to one walker's passes."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from gsi_lightning.skeleton.cleaning import clean
from gsi_lightning.skeleton.cycles import skeleton_strides
from gsi_lightning.skeleton.strides import turning_points
from gsi_lightning.skeleton.topology import LAYOUTS, to_gsi17
from gsi_lightning.sources.video.landmarker import Sighting

Track = list[Sighting]
MAX_ABSENCE = 1.0  # seconds; someone who is gone for longer starts a new pass
MIN_PASS = 1.0  # seconds
TURN_BACK = 0.8  # body heights walked the other way that make a new pass


def link(sightings: Sequence[Sighting]) -> list[Track]:
    """Join each sighting to the longest track that could have got there in time."""
    tracks: list[Track] = []
    live: list[Track] = []
    for seen in sorted(sightings, key=lambda seen: (seen.number, -seen.height)):
        live = [track for track in live if seen.time - track[-1].time <= MAX_ABSENCE]
        near = [track for track in live if _could_be(track[-1], seen)]
        if not near:
            live.append([seen])
            tracks.append(live[-1])
            continue
        longest = max(near, key=len)
        if longest[-1].number < seen.number:
            longest.append(seen)
    return tracks


def follow_walker(tracks: Sequence[Track]) -> list[Track]:
    """The tracks, in order, that may be the walker's. Of several at once, the longest seen."""
    walking = _walking(tracks)
    if any(_overlap(*pair) for pair in combinations(walking, 2)):
        return [max(walking, key=len)]
    if not walking:
        return sorted(tracks, key=len)[-1:]
    # The pose model can miss the legs' swing in a whole pass, whose silhouettes still show it.
    for track in tracks:
        is_long = track[-1].time - track[0].time > MIN_PASS and len(track) >= 3
        if is_long and _travels(track) and not any(_overlap(track, own) for own in walking):
            walking.append(track)
    return sorted(walking, key=lambda track: track[0].number)


def find_passes(tracks: Sequence[Track]) -> list[tuple[int, int]]:
    """First and last frame of each pass that shows walking or, failing that, of the longest."""
    passes = [piece for track in tracks for piece in _split_at_turns(track)]
    kept = _walking(passes) or [max(passes, key=len)]
    return [(piece[0].number, piece[-1].number) for piece in kept]


def _could_be(earlier: Sighting, later: Sighting) -> bool:
    """A walker covers at most 1.5 body heights a second, mostly sideways, and grows slowly."""
    seconds = later.time - earlier.time
    across, down = np.abs(later.place - earlier.place) / earlier.height
    growth = abs(np.log(later.height / earlier.height))
    return bool(
        across < 0.3 + 1.5 * seconds and down < 0.2 + 0.3 * seconds and growth < 0.35 + seconds / 4
    )


def _walking(tracks: Sequence[Track]) -> list[Track]:
    """Those who step and get somewhere. On a treadmill or under a panning camera, nobody does."""
    stepping = [track for track in tracks if _steps(track)]
    return [track for track in stepping if _travels(track)] or stepping


def _steps(track: Track) -> bool:
    world = np.stack([seen.world for seen in track])
    joints, hidden = to_gsi17(world, np.zeros(world.shape[:2], bool), LAYOUTS["mediapipe33"])
    segments = clean(np.array([seen.time for seen in track]), joints, hidden)
    return any(len(skeleton_strides(segment).steps) for segment in segments)


def _travels(track: Track) -> bool:
    """Whether someone moves across the image, or grows or shrinks in it."""
    across = np.array([seen.place[0] for seen in track])
    size = np.array([seen.trunk for seen in track])
    thirds = np.log([np.median(third) for third in np.array_split(size, 3)])
    return bool(np.ptp(across) > 1.5 * np.median(size) or np.ptp(thirds) > 0.15)


def _split_at_turns(track: Track) -> list[Track]:
    across = np.array([seen.place[0] for seen in track])
    turns = turning_points(across, TURN_BACK * float(np.median([seen.height for seen in track])))
    # The first and last extremes may be no more than a wobble before or after the walk.
    turns = [
        at for at in turns if min(np.ptp(across[:at]), np.ptp(across[at:])) > np.ptp(across) / 4
    ]
    return [track[start:stop] for start, stop in pairwise([0, *turns, len(track)])]


def _overlap(first: Track, second: Track) -> bool:
    return first[0].number <= second[-1].number and second[0].number <= first[-1].number
