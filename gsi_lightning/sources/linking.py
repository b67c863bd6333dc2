"""Following bodies from frame to frame, in a video or in a pose file that gives them no ids."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

MAX_ABSENCE = 1.0  # seconds; someone who is gone for longer starts a new track
SAME_PLACE = 0.08  # body heights; two bodies so near in one frame are one that was found twice
VELOCITY_FRAMES = 8
BodyRows = Int[np.ndarray, " body"]


@dataclass(frozen=True)
class Bodies:
    """Every body of every frame. Those of one frame have the same time."""

    time: Float[np.ndarray, " body"]
    place: Float[np.ndarray, "body axis"]
    """Of the hips: across, vertically and perhaps in depth."""
    height: Float[np.ndarray, " body"]
    """In the same unit, which may be any."""


def link(bodies: Bodies) -> list[BodyRows]:
    """The rows of each track, in the order in which the tracks begin.

    A track ends where no body could be the same one, such as at a jump to another person.
    """
    order = np.argsort(bodies.time, kind="stable")
    frames = np.split(order, np.flatnonzero(np.diff(bodies.time[order])) + 1)
    tracks: list[list[int]] = []
    live: list[list[int]] = []
    for frame in frames if len(order) else []:
        now = bodies.time[frame[0]]
        live = [track for track in live if now - bodies.time[track[-1]] <= MAX_ABSENCE]
        taken = []
        for track, row in _pairs(bodies, live, frame):
            track.append(row)
            taken.append(row)
        for row in frame.tolist():
            apart = np.linalg.norm(bodies.place[taken] - bodies.place[row], axis=1)
            if not (apart <= SAME_PLACE * bodies.height[row]).any():
                taken.append(row)
                live.append([row])
                tracks.append(live[-1])
    return [np.array(track) for track in tracks]


def _pairs(bodies: Bodies, tracks: list[list[int]], frame: BodyRows) -> list[tuple[list[int], int]]:
    """Tracks with the bodies of a frame that continue them, at the least total surprise."""
    if not tracks:
        return []
    last = np.array([track[-1] for track in tracks])
    earlier = np.array([track[-VELOCITY_FRAMES:][0] for track in tracks])
    seconds = bodies.time[frame[0]] - bodies.time[last]
    span = (bodies.time[last] - bodies.time[earlier]).clip(min=0.1)
    # People who cross each other are told apart by keeping their directions.
    expected = bodies.place[last] + (bodies.place[last] - bodies.place[earlier]) * (
        seconds / span
    ).reshape(-1, 1)
    miss = np.linalg.norm(bodies.place[frame] - expected[:, None], axis=2)
    growth = np.abs(np.log(bodies.height[frame] / bodies.height[last, None]))
    # Of two tracks that fit alike, the longer and the more recent one goes on.
    doubt = 0.2 * seconds + 0.2 / np.array([len(track) for track in tracks])
    cost = miss / bodies.height[last, None] + growth + doubt[:, None]

    possible = _could_be(bodies, last, frame, growth)
    from scipy.optimize import linear_sum_assignment  # It is slow to import, and seldom needed.

    chosen = zip(*linear_sum_assignment(np.where(possible, cost, 1e6)), strict=True)
    return [(tracks[track], int(frame[body])) for track, body in chosen if possible[track, body]]


def _could_be(
    bodies: Bodies, last: BodyRows, frame: BodyRows, growth: Float[np.ndarray, "track body"]
) -> Bool[np.ndarray, "track body"]:
    """A walker covers at most 1.5 body heights a second, mostly sideways, and grows slowly."""
    seconds = bodies.time[frame] - bodies.time[last, None]
    moved = (bodies.place[frame] - bodies.place[last, None]) / bodies.height[last, None, None]
    level = np.linalg.norm(np.delete(moved, 1, axis=2), axis=2)
    return (
        (level < 0.3 + 1.5 * seconds)
        & (np.abs(moved[..., 1]) < 0.2 + 0.3 * seconds)
        & (growth < 0.35 + seconds / 4)
    )
