"""Whether a model still knows KGBD's people when the probes come in another camera's axes."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

import gsi_lightning as gsi
from benchmarks.studies.galleries import embed_all, identify_all, is_named_rightly
from benchmarks.studies.rates import percent
from benchmarks.studies.walks import Walks, read_subjects
from gsi_lightning.reporting.table import Table
from gsi_lightning.skeleton.topology import JOINTS

Points = Float[np.ndarray, "frame joint 3"]
FPS = 30


@dataclass(frozen=True)
class Camera:
    description: str
    move: Callable[[Points], Points]
    settings: dict[str, str] = field(default_factory=dict)
    """What a user would tell the reader about such files."""
    centred: bool = False
    """Whether the files have the hips at the origin, which hides where the camera stood."""


def rotated(points: Points, axis: str, degrees: float) -> Points:
    return points @ Rotation.from_euler(axis, degrees, degrees=True).as_matrix().T


def with_negated_z(points: Points) -> Points:
    return points * [1, 1, -1]


CAMERAS = [
    Camera("unchanged", np.copy),
    Camera("pitched by +15°", partial(rotated, axis="x", degrees=15)),
    Camera("pitched by -15°", partial(rotated, axis="x", degrees=-15)),
    Camera("turned by 180° about the camera", partial(rotated, axis="y", degrees=180)),
    Camera("z negated", with_negated_z),
    Camera("z up, read with up=z", partial(rotated, axis="x", degrees=90), {"up": "z"}),
    Camera("centred, z negated", with_negated_z, centred=True),
    Camera("centred, z negated, read with away=-z", with_negated_z, {"away": "-z"}, centred=True),
]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="KGBD's folder")
    parser.add_argument("--model", required=True, help="a run or a checkpoint")


def run(args: Namespace) -> Table:
    model = gsi.load_model(args.model)
    subjects = read_subjects(gsi.dataset("kgbd", root=args.root))
    gallery = embed_all(model, subjects.gallery)
    rows = []
    for camera in CAMERAS:
        probes = embed_all(model, as_seen_by(camera, subjects.probes, model))
        # Without adapting, the first row is the score that `gsi evaluate` gives.
        answers = identify_all(model, gallery, probes, adapt=False, closed_set=True)
        hits = [is_named_rightly(label, answers) for label in subjects.probes]
        rows.append([camera.description, str(len(hits) - len(probes)), percent(hits)])
    title = f"{len(subjects.probes)} probes against the unchanged gallery"
    return Table("cameras", title, ["The probes are", "Refused", "Rank-1 per walk (%)"], rows)


def as_seen_by(camera: Camera, walks: Walks, model: gsi.Model) -> Walks:
    """The moved joints go through the reader again, since it is what finds the camera's side."""
    seen = {}
    for label, walk in walks.items():
        points, layout = walk.recording.points, walk.recording.layout
        if camera.centred:
            points = points - points[:, [layout.index("hip_center")]]
        joints = [name if name in JOINTS else "skip" for name in layout]
        moved = camera.move(points)
        seen[label] = model.read_walk(moved, joints=joints, fps=FPS, **camera.settings)
    return seen
