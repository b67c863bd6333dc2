"""Telling the bodies in a skeleton file apart by where they are."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from gsi_lightning.skeleton import topology
from gsi_lightning.skeleton.cleaning import without_strays
from gsi_lightning.skeleton.soundness import SECONDS, running_median
from gsi_lightning.sources.linking import MAX_ABSENCE, Bodies, BodyRows, link
from gsi_lightning.sources.recording import Recording

MIN_TRACK_SECONDS = 0.5
# A second body gets a walk of its own if it is seen so long, and in such a share of the frames.
MIN_WALK_SECONDS, MIN_WALK_SHARE = 2, 0.2
TRUNK_SHARE = 0.29  # of a person's height
SMOOTH_MOVES = (0.3, 0.2, 0.3)  # body heights from one frame to the next, along each axis
LINK_SECONDS = 0.25
SAME_BUILD = 0.03  # the share by which one person's bones differ between two passes
CLEAR_MAJORITY = 1.5  # times as many frames
# The bones that end in these joints, on either side.
LIMB_ENDS = [topology.ELBOWS, topology.WRISTS, topology.KNEES, topology.ANKLES]
TrackedJoints = Float[np.ndarray, "body 17 axis"]
Build = Float[np.ndarray, "bone 2"]


def find_tracks(time: Float[np.ndarray, " body"], joints: TrackedJoints) -> list[BodyRows]:
    """The rows of each track, from bodies whose second axis is the vertical one."""
    bodies, rows = _measured(time, joints)
    return [rows[track] for track in link(bodies)]


def split_at_jumps(walk: Recording) -> list[Recording]:
    """A file with one body a frame may hold whoever the estimator happened to list first.

    Somebody who only interrupts the walker is left out, and anybody else gets a walk of their own.
    """
    if walk.points is None or walk.hidden is None or len(walk.time) < 2:
        return [walk]
    joints = without_strays(topology.to_gsi17(walk.points, walk.hidden, walk.layout)[0])
    bodies, rows = _measured(walk.time, joints)
    # The file says that this is one person, so no collapsed pose or absence ends a track.
    bodies = replace(bodies, height=running_median(bodies.time, bodies.height, SECONDS))
    jumps = _jumps(bodies)
    if not len(jumps):
        return [walk]
    tracks = [rows[track] for track in _linked_around(jumps, bodies)]
    frame_time = np.median(np.diff(walk.time)).clip(min=1e-6)
    min_frames = max(MIN_WALK_SECONDS / frame_time, MIN_WALK_SHARE * len(rows))
    walkers = _walkers(tracks, joints, min_frames)

    in_tracks = np.concatenate(tracks)
    left_out = np.setdiff1d(in_tracks, np.concatenate(walkers))
    # A depth sensor often misplaces its one body for a moment, which aligning the hips undoes.
    is_slip = joints.shape[-1] == 3 and len(left_out) * frame_time < MIN_TRACK_SECONDS
    if len(walkers) == 1 and (is_slip or not len(left_out)):
        return [walk]
    if len(left_out):
        note = f"{len(left_out)} of its {len(rows)} frames jump to another body, and are left out"
        walk = replace(walk, problem="; ".join(filter(None, [walk.problem, note])))
    if len(walkers) == 1:  # The frames without a trunk are then theirs too.
        walkers = [np.setdiff1d(np.arange(len(walk.time)), left_out)]
    return [_only(walk, own) for own in walkers]


def _measured(time: Float[np.ndarray, " body"], joints: TrackedJoints) -> tuple[Bodies, BodyRows]:
    """The bodies that have a trunk, and their rows. Legs are too often out of view to be used."""
    hips = _mean_of_known(joints[:, topology.HIPS])
    shoulders = _mean_of_known(joints[:, topology.SHOULDERS])
    height = np.linalg.norm(shoulders - hips, axis=-1) / TRUNK_SHARE
    rows = np.flatnonzero(height > 0)
    return Bodies(time[rows], hips[rows], height[rows]), rows


def _mean_of_known(pair: Float[np.ndarray, "body 2 axis"]) -> Float[np.ndarray, "body axis"]:
    return np.where(np.isnan(pair), pair[:, ::-1], pair).mean(axis=1)


def _jumps(bodies: Bodies) -> BodyRows:
    """The rows whose body is far from that of the row before."""
    moves = np.abs(np.diff(bodies.place, axis=0)) / bodies.height[1:, None]
    return np.flatnonzero((moves > SMOOTH_MOVES[: moves.shape[1]]).any(axis=1)) + 1


def _linked_around(jumps: BodyRows, bodies: Bodies) -> list[BodyRows]:
    """Tracks from one body a frame. Between the jumps, a few frames a second are enough to link."""
    steps = np.diff(bodies.time, prepend=bodies.time[0])
    time = steps.clip(max=0.9 * MAX_ABSENCE).cumsum()
    breaks = np.union1d(jumps, np.flatnonzero(steps > LINK_SECONDS))
    _, regular = np.unique(time // LINK_SECONDS, return_index=True)
    linked = np.unique(np.concatenate([regular, breaks - 1, breaks]))
    # Each linked row stands for the rows up to the next one.
    stands_for = np.split(np.arange(len(time)), linked[1:])
    tracks = link(Bodies(time[linked], bodies.place[linked], bodies.height[linked]))
    return [np.concatenate([stands_for[at] for at in track]) for track in tracks]


def _walkers(tracks: list[BodyRows], joints: TrackedJoints, min_frames: float) -> list[BodyRows]:
    """The frames of each person, in order of appearance, without those of passing intruders.

    Sensors skip frames, so a jump alone does not show another person. It does if the two bodies
    take turns, or if their bones differ.
    """
    people: list[list[BodyRows]] = []
    builds: list[Build] = []
    longest_around = np.zeros(len(joints), int)  # the length of a track that spans each frame
    for track in sorted(tracks, key=len, reverse=True):
        interrupted = np.median(longest_around[track])
        if interrupted >= CLEAR_MAJORITY * len(track):
            continue
        span = longest_around[track[0] : track[-1] + 1]
        span[span == 0] = len(track)

        build = _build(joints[track])
        alike = (own for own, other in zip(people, builds, strict=True) if _are_alike(build, other))
        same = None if interrupted else next(alike, None)
        if same is not None:
            same.append(track)
        elif len(track) >= min_frames or not people:
            people.append([track])
            builds.append(build)
    return sorted((np.sort(np.concatenate(own)) for own in people), key=lambda rows: rows[0])


def _build(joints: TrackedJoints) -> Build:
    """The range in which the trunk's length mostly lies, and that of each bone of the limbs."""
    bones = np.linalg.norm(joints - joints[:, topology.PARENTS], axis=-1)
    trunk = bones[:, topology.SHOULDER_CENTER] + bones[:, topology.SPINE_CENTER]
    ranges = []
    for lengths in [trunk, *(bones[:, ends].mean(axis=1) for ends in LIMB_ENDS)]:
        known = lengths[~np.isnan(lengths)]
        ranges.append(np.percentile(known, [10, 90]) if len(known) else [0, np.inf])
    return np.array(ranges)


def _are_alike(first: Build, second: Build) -> bool:
    """By ranges and not by means, so that noisy poses must differ by more than clean ones."""
    shortest = np.maximum(first[:, 0], second[:, 0])
    longest = np.minimum(first[:, 1], second[:, 1])
    noise = np.maximum(np.ptp(first, axis=1), np.ptp(second, axis=1))
    return bool((shortest - longest <= SAME_BUILD * longest + noise / 2).all())


def _only(walk: Recording, frames: BodyRows) -> Recording:
    arrays: dict = {name: array[frames] for name, array in walk.arrays().items()}
    return replace(walk, **arrays)
