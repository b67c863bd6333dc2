"""Telling the bodies in a skeleton file apart by where they are."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from gsi_lightning.skeleton import topology
from gsi_lightning.skeleton.cleaning import without_strays
from gsi_lightning.sources.linking import MAX_ABSENCE, Bodies, Rows, link
from gsi_lightning.sources.recording import Recording, check_limit

MAX_PEOPLE = 1000
MIN_TRACK_SECONDS = 0.5
TRUNK_SHARE = 0.29  # of a person's height
SMOOTH_MOVE, SMOOTH_GROWTH = 0.2, 0.35  # from one frame to the next, as shares of the height
SAME_BUILD = 0.04  # the share by which one person's bones differ between two passes
CLEAR_MAJORITY = 1.5  # times as many frames
# The bones that end in these joints, on either side.
LIMB_ENDS = [topology.ELBOWS, topology.WRISTS, topology.KNEES, topology.ANKLES]
Joints = Float[np.ndarray, "body 17 axis"]


def find_tracks(time: Float[np.ndarray, " body"], joints: Joints) -> list[Rows]:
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
    if _is_smooth(bodies):
        return [walk]

    # The file says that this is one person, so an absence alone does not end their track.
    steps = np.diff(bodies.time, prepend=bodies.time[0]).clip(max=0.9 * MAX_ABSENCE)
    tracks = [rows[track] for track in link(replace(bodies, time=steps.cumsum()))]
    frame_time = np.median(np.diff(walk.time))
    lasting = [track for track in tracks if len(track) * frame_time >= MIN_TRACK_SECONDS]
    if len(tracks) == 1 or not lasting:
        return [walk]
    walkers = _without_intruders(_joined_by_build(lasting, joints))

    left_out = np.setdiff1d(rows, np.concatenate(walkers))
    if len(left_out):
        note = f"{len(left_out)} of its {len(rows)} frames jump to another body, and are left out"
        walk = replace(walk, problem="; ".join(filter(None, [walk.problem, note])))
    if len(walkers) == 1:  # The frames without a trunk are then theirs too.
        walkers = [np.setdiff1d(np.arange(len(walk.time)), left_out)]
    return [_only(walk, own) for own in walkers]


def _measured(time: Float[np.ndarray, " body"], joints: Joints) -> tuple[Bodies, Rows]:
    """The bodies that have a trunk, and their rows. Legs are too often out of view to be used."""
    hips = _mean_of_known(joints[:, topology.HIPS])
    shoulders = _mean_of_known(joints[:, topology.SHOULDERS])
    height = np.linalg.norm(shoulders - hips, axis=-1) / TRUNK_SHARE
    rows = np.flatnonzero(height > 0)
    return Bodies(time[rows], hips[rows], height[rows]), rows


def _mean_of_known(pair: Float[np.ndarray, "body 2 axis"]) -> Float[np.ndarray, "body axis"]:
    return np.where(np.isnan(pair), pair[:, ::-1], pair).mean(axis=1)


def _is_smooth(bodies: Bodies) -> bool:
    """Nearly every file is, and this is far quicker than linking."""
    moves = np.linalg.norm(np.diff(bodies.place, axis=0), axis=1) / bodies.height[1:]
    growth = np.abs(np.diff(np.log(bodies.height)))
    return bool((moves < SMOOTH_MOVE).all() and (growth < SMOOTH_GROWTH).all())


def _joined_by_build(tracks: list[Rows], joints: Joints) -> list[Rows]:
    """A track continues an earlier one, as another pass does, if their bones are equally long."""
    people: list[list[Rows]] = []
    builds = np.zeros((0, len(LIMB_ENDS) + 1))
    for track in tracks:
        build = _build(joints[track])
        is_alike = ~(np.abs(builds - build) > SAME_BUILD * build).any(axis=1)
        have_left = (at for at in np.flatnonzero(is_alike) if people[at][-1][-1] < track[0])
        same = next(have_left, None)
        if same is None:
            people.append([track])
            builds = np.vstack([builds, build])
            check_limit(len(people), MAX_PEOPLE, "people")
        else:
            people[same].append(track)
    return [np.concatenate(own) for own in people]


def _build(joints: Joints) -> Float[np.ndarray, " bone"]:
    """The usual length of the trunk and of each bone of the limbs; NaN for one never seen."""
    bones = np.linalg.norm(joints - joints[:, topology.PARENTS], axis=-1)
    trunk = bones[:, topology.SHOULDER_CENTER] + bones[:, topology.SPINE_CENTER]
    usual = []
    for lengths in [trunk, *(bones[:, ends] for ends in LIMB_ENDS)]:
        known = lengths[~np.isnan(lengths)]
        usual.append(np.median(known) if len(known) else np.nan)
    return np.array(usual)


def _without_intruders(people: list[Rows]) -> list[Rows]:
    """Without those who come between the frames of somebody who has clearly more."""
    first, last, count = np.array([(rows[0], rows[-1], len(rows)) for rows in people]).T
    overlaps = (first[:, None] < last) & (first < last[:, None])
    intrudes = (overlaps & (count >= CLEAR_MAJORITY * count[:, None])).any(axis=1)
    return [rows for rows, is_intruder in zip(people, intrudes, strict=True) if not is_intruder]


def _only(walk: Recording, frames: Rows) -> Recording:
    arrays: dict = {name: array[frames] for name, array in walk.arrays().items()}
    return replace(walk, **arrays)
