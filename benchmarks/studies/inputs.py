"""Taking one part of a video's walk, to see what the built-in model makes of that part alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import gsi_lightning as gsi
from benchmarks.studies.walks import Subjects, Walks
from gsi_lightning.recognition import builtin
from gsi_lightning.skeleton.topology import LAYOUTS, standard_name
from gsi_lightning.sources.recording import Recording


def masks(video: Recording) -> Recording:
    return replace(video, points=None, hidden=None, pixels=None, confidence=None, layout=())


def landmarks_3d(video: Recording) -> Recording:
    return replace(video, silhouettes=None, places=None, pixels=None)


def landmarks_2d(video: Recording) -> Recording:
    upright = video.pixels * np.array([1, -1], np.float32)  # An image's rows count downwards.
    return replace(landmarks_3d(video), points=upright)


def coco_landmarks(video: Recording) -> Recording:
    """Only the 17 joints that most other pose estimators give."""
    poses = landmarks_2d(video)
    layout = tuple(map(standard_name, LAYOUTS["coco17"]))
    kept = [poses.layout.index(name) for name in layout]
    points, hidden = poses.points[:, kept], poses.hidden[:, kept]
    return replace(poses, points=points, hidden=hidden, layout=layout, confidence=None)


WHOLE = "whole"
PARTS: dict[str, Callable[[Recording], Recording]] = {
    WHOLE: lambda recording: recording,
    "masks": masks,
    "2d": landmarks_2d,
    "coco": coco_landmarks,
    "3d": landmarks_3d,
}


def with_part(subjects: Subjects, part: str) -> Subjects:
    """The same walks, each reduced to one of `PARTS`."""
    if part != WHOLE and kind_of(subjects) != "videos":
        raise gsi.InputError(f"only videos have the part {part}")
    return Subjects(_reduced(subjects.gallery, part), _reduced(subjects.probes, part))


def kind_of(subjects: Subjects) -> str:
    """Which of the built-in model's inputs these walks are."""
    recordings = (walk.recording for walk in subjects.walks.values())
    return builtin.input_of(next(each for each in recordings if len(each.time)))


def _reduced(walks: Walks, part: str) -> Walks:
    reduced = {}
    for label, walk in walks.items():
        has_frames = len(walk.recording.time) > 0
        reduced[label] = gsi.Walk(walk.name, PARTS[part](walk.recording)) if has_frames else walk
    return reduced
