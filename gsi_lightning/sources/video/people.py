"""Which tracks of a video are one person's, judged by how they look.

The limits are in the units of `appearance.difference`, and were chosen on KTH's subjects 1 to 12.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import combinations, groupby, pairwise

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.signal import find_peaks

from gsi_lightning.sources.video.appearance import Look, difference, usual_look
from gsi_lightning.sources.video.sighting import Sighting, Track
from gsi_lightning.sources.video.tracking import overlap

SAME_WAY = 15.0
OTHER_WAY = 27.0  # Someone who walks back shows their other side, in another light.
ACROSS_A_CUT = 7.0
ANOTHER_BODY = 42.0  # within one track
ANOTHER_BODY_IN_DOUBT = 25.0
MOMENT = 8  # sightings; up to twice as many are compared with those that follow
NEAR = 0.4  # body heights within which two people may be mistaken for each other
LOST_FOR = 0.25  # seconds
NEVER = 1e9  # No average makes up for it.


def frames_with_people_close_together(sightings: Sequence[Sighting]) -> set[int]:
    in_order = sorted(sightings, key=lambda seen: seen.number)
    return {
        number
        for number, frame in groupby(in_order, key=lambda seen: seen.number)
        if any(first.is_at(second, NEAR) for first, second in combinations(frame, 2))
    }


def split_where_the_body_changes(track: Track, crowded: set[int]) -> list[Track]:
    """The estimator may jump to another person, above all in `crowded` frames or after a gap."""
    whole = [at for at, seen in enumerate(track) if seen.in_frame]
    looks = np.array([track[at].look for at in whole])
    shares = np.zeros(len(whole))  # of the limit, between each sighting and the one before it
    for place in range(MOMENT, len(whole) - MOMENT + 1):
        before = usual_look(looks[max(0, place - 2 * MOMENT) : place])
        after = usual_look(looks[place : place + 2 * MOMENT])
        last, seen = track[whole[place - 1]], track[whole[place]]
        in_doubt = seen.number in crowded or seen.time - last.time > LOST_FOR
        limit = ANOTHER_BODY_IN_DOUBT if in_doubt else ANOTHER_BODY
        shares[place] = difference(before, after) / limit
    peaks, _ = find_peaks(shares, height=1, distance=2 * MOMENT)
    edges = [0, *(whole[peak] for peak in peaks), len(track)]
    return [track[start:stop] for start, stop in pairwise(edges)]


def number_people(tracks: Sequence[Track], cuts: Sequence[int]) -> list[int]:
    """Each track's person, from 1 in the order in which they appear.

    Two groups of tracks are joined if they look alike on average, and are never seen together.
    """
    if len(tracks) == 1:
        return [1]
    looks = [_look_of(track) for track in tracks]
    shares = []  # of the limit, for each pair
    for first, second in combinations(range(len(tracks)), 2):
        limit = _limit(tracks[first], tracks[second], cuts)
        share = float(difference(looks[first], looks[second])) / limit
        shares.append(NEVER if overlap(tracks[first], tracks[second]) else share)
    groups = fcluster(linkage(shares, "average"), 1, "distance").tolist()
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups), 1)}
    return [numbers[group] for group in groups]


def _limit(first: Track, second: Track, cuts: Sequence[int]) -> float:
    """How unlike two tracks may look, and still be taken for one person's."""
    if bisect_right(cuts, first[0].number) != bisect_right(cuts, second[0].number):
        return ACROSS_A_CUT
    ways = [track[-1].place - track[0].place for track in (first, second)]
    return SAME_WAY if np.dot(*ways) > 0 else OTHER_WAY


def _look_of(track: Track) -> Look:
    whole = [seen for seen in track if seen.in_frame] or track
    return usual_look(np.array([seen.look for seen in whole]))
