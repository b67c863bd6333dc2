"""The bodies that a pose estimator found, and the steps that make walks of them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from jaxtyping import Float, Int

from gsi_lightning.errors import InputError
from gsi_lightning.skeleton import topology
from gsi_lightning.skeleton.cleaning import mark_missing
from gsi_lightning.sources.formats import people
from gsi_lightning.sources.formats.conventions import MAX_COORDINATE, ROTATIONS, Conventions
from gsi_lightning.sources.formats.timing import Timeline
from gsi_lightning.sources.formats.tracks import MIN_TRACK_SECONDS, find_tracks
from gsi_lightning.sources.linking import BodyRows
from gsi_lightning.sources.recording import MAX_FRAMES, Recording, check_limit

NOBODY = "it holds no poses; check that the estimator found the walker"
MAX_BODIES_IN_A_FRAME = 200
MIN_JOINT_SCORE = 0.05
MIN_BODY_SCORE = 0.2  # which the best tenth of a body's joints must reach
# What 2D estimators write without naming it, by the number of joints.
USUAL_LAYOUTS = {
    17: "coco17",
    18: "coco18",
    25: "body25",
    26: "halpe26",
    33: "mediapipe33",
    133: "coco133",
    136: "halpe136",
}


@dataclass(frozen=True)
class Detections:
    """Every body in every frame of one recording, in the file's own axes and unit."""

    timeline: Timeline
    frame: Int[np.ndarray, " body"]
    """Each body's place in the timeline."""
    ids: list[str]
    """Empty for a body that the file gives none."""
    points: Float[np.ndarray, "body joint axis"]
    scores: Float[np.ndarray, "body joint"] | None
    layout: tuple[str, ...]

    def walks(self, conventions: Conventions) -> list[Recording]:
        """One for each person: by the file's ids, or else by following the bodies."""
        check_limit(len(self.timeline.seconds), MAX_FRAMES, "frames")
        check_limit(int(np.bincount(self.frame).max()), MAX_BODIES_IN_A_FRAME, "people in a frame")
        points = np.where(np.abs(self.points) < MAX_COORDINATE, self.points, np.nan)
        if self.scores is not None:
            points = without_guesses(points, self.scores)
        sound = replace(self, points=mark_missing(points))

        tracks = sound._tracks_by_id()
        if tracks:
            kept = sound._lasting(tracks)
            return people.with_ids(
                {who: partial(sound._walk, tracks[who], conventions) for who in kept}
            )
        tracks = {str(at): rows for at, rows in enumerate(sound._linked_tracks(conventions))}
        if not tracks:
            raise InputError("none of its poses has hips and shoulders; the body must be in view")
        return people.numbered(
            [partial(sound._walk, tracks[who], conventions) for who in sound._lasting(tracks)]
        )

    def _tracks_by_id(self) -> dict[str, BodyRows]:
        """Empty if the ids cannot be trusted. A tracker leaves a few bodies without one."""
        rows: dict[str, list[int]] = {}
        for row in np.argsort(self.frame, kind="stable").tolist():
            rows.setdefault(self.ids[row], []).append(row)
        if len(rows.pop("", [])) > len(self.ids) / 2:
            return {}
        is_repeated = any((np.diff(self.frame[own]) == 0).any() for own in rows.values())
        return {} if is_repeated else {who: np.array(own) for who, own in rows.items()}

    def _linked_tracks(self, conventions: Conventions) -> list[BodyRows]:
        joints, _ = topology.to_gsi17(self.points, np.isnan(self.points[..., 0]), self.layout)
        if joints.shape[-1] == 3:
            order, _ = ROTATIONS[conventions.up or "y"]
            joints = joints[..., order]
        elif conventions.image_size and not (np.abs(joints) > 2).any():
            joints = joints * conventions.image_size
        return find_tracks(self.timeline.seconds[self.frame], joints)

    def _lasting(self, tracks: dict[str, BodyRows]) -> list[str]:
        """Ghosts go before any check, since a check that they fail would list them as people."""
        seconds = self.timeline.seconds
        frame_time = np.median(np.diff(seconds)) if len(seconds) > 1 else 0
        lasting = [
            who for who, rows in tracks.items() if len(rows) * frame_time >= MIN_TRACK_SECONDS
        ]
        return lasting or [max(tracks, key=lambda who: len(tracks[who]))]

    def _walk(self, rows: BodyRows, conventions: Conventions) -> Recording:
        timeline = Timeline(self.timeline.seconds[self.frame[rows]], self.timeline.basis)
        scores = None if self.scores is None else self.scores[rows]
        return conventions.recording(self.points[rows], self.layout, timeline, scores)


def walks_of_each(
    recordings: dict[str, Detections], conventions: Conventions, problem: str = ""
) -> list[Recording]:
    """The walks of a file or folder, in which several recordings go by their names."""
    if not recordings:
        raise InputError(problem or NOBODY)
    found = []
    for name, detections in recordings.items():
        try:
            walks = detections.walks(conventions)
        except InputError as error:
            walks = [Recording(np.zeros(0), problem=str(error))]
        for walk in walks:
            walk = replace(walk, problem="; ".join(filter(None, [walk.problem, problem])))
            if len(recordings) > 1:
                # The first person in one recording need not be the first in another.
                person = f"{name}:{walk.person}" if len(walks) > 1 else ""
                walk = replace(walk, person=person, part=person or name)
            found.append(walk)
    return people.finished(found)


def frame_timeline(
    numbers: list[int], conventions: Conventions
) -> tuple[Timeline, Int[np.ndarray, " body"]]:
    """The times of the frames, and each body's frame, from each body's frame number."""
    distinct, frame = np.unique(np.array(numbers, float), return_inverse=True)
    if len(distinct) > 1 and np.median(np.diff(distinct)) > 10:  # Images may be named by a clock.
        return conventions.from_clock(distinct), frame
    return conventions.from_numbers(distinct), frame


def unnamed_layout(
    joints: int, conventions: Conventions, usual: str | None = None
) -> tuple[str, ...]:
    """That of `data.joints` if it has so many joints, and else the one that estimators write."""
    if conventions.joints is not None and len(conventions.layout()) == joints:
        return conventions.layout()
    usual = usual or USUAL_LAYOUTS.get(joints)
    if usual is None:
        raise InputError(
            f"its poses have {joints} joints, which no known model gives; list all of them in "
            "order with data.joints"
        )
    return topology.LAYOUTS[usual]


def without_guesses(
    points: Float[np.ndarray, "body joint axis"], scores: Float[np.ndarray, "body joint"]
) -> Float[np.ndarray, "body joint axis"]:
    """A copy with NaN for what an estimator placed without having seen it."""
    if not (scores > 0).any():  # The scores were never filled in.
        return points
    is_unseen_body = np.quantile(np.nan_to_num(scores), 0.9, axis=1) < MIN_BODY_SCORE
    is_guess = (scores < MIN_JOINT_SCORE) | is_unseen_body[:, None]
    return np.where(is_guess[..., None], np.nan, points)
