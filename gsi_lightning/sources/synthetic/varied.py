"""The varied simulated dataset, on which the built-in model is trained."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from gsi_lightning.sources.recording import Reader, Recording
from gsi_lightning.sources.source import Clip, Label, Request, Source
from gsi_lightning.sources.synthetic import estimators, figure, masks
from gsi_lightning.sources.synthetic.outfits import Outfit
from gsi_lightning.sources.synthetic.people import Movement, Person
from gsi_lightning.sources.synthetic.viewpoint import Viewpoint

# Each person's walks: as usual, before a camera that has moved, in other clothes, and with a bag.
WALKS = ("nm-01", "nm-02", "nm-03", "vw-01", "vw-02", "cl-01", "cl-02", "bg-01")
FPS, STRIDES = 25, 1.9
DEPTH_SENSORS = 0.75  # The share of the people whose 3D skeletons come from one.
REVISION = 1  # Raise it whenever a walk would come out differently, so that caches are remade.


class VariedSimulator(Reader):
    """Reads a walk that exists only as a name, such as `001_nm-01`."""

    seed: int
    dimensions: Literal[2, 3]
    silhouettes: bool
    revision: int = REVISION

    cached = reads_files = False

    def read(self, path: Path) -> list[Recording]:
        subject, walk = path.name.split("_")
        identity = [self.seed, int(subject)]
        of_subject = np.random.default_rng([*identity, 1])
        of_sensor = np.random.default_rng([*identity, 2])
        of_walk = np.random.default_rng([*identity, 3 + WALKS.index(walk)])

        person = Person.draw(of_subject)
        outfit = dressed(Outfit.draw(of_subject), walk, of_walk)
        viewpoint = Viewpoint.draw(of_subject).varied(of_walk, moved=walk.startswith("vw"))
        motion = person.walk(of_walk, STRIDES, FPS, carrying=outfit.bag in ("hand", "shoulder"))

        if self.dimensions == 2:
            seen = estimators.flat_pose(motion, outfit, viewpoint, of_sensor, of_walk)
        elif of_sensor.random() < DEPTH_SENSORS:
            seen = estimators.depth_sensor(motion, viewpoint, of_sensor, of_walk)
        else:
            seen = estimators.lifted_pose(motion, outfit, viewpoint, of_walk)
        return [recorded(motion, seen, outfit, viewpoint, of_walk, self.silhouettes)]


class Varied(Source):
    """Simulated people with varied bodies, clothes, bags, cameras and errors of measurement."""

    root: None = None
    """It stays empty, because the simulator reads no files."""
    subjects: int = Field(100, ge=4, le=100_000)
    """The number of people."""
    seed: int = Field(0, ge=0)
    """The simulator's seed. Each seed gives other people."""
    dimensions: Literal[2, 3] = 3
    """Whether it gives 2D poses or 3D skeletons."""

    synthetic = True

    def clips(self, request: Request) -> list[Clip]:
        reader = VariedSimulator(
            seed=self.seed, dimensions=self.dimensions, silhouettes="silhouette" in request.needs
        )
        labels = [
            Label(f"{subject:03}", walk, condition=walk[:2])
            for subject in range(1, self.subjects + 1)
            for walk in WALKS
        ]
        return [Clip(Path(f"{label.subject}_{label.walk}"), reader, label) for label in labels]


def recorded(
    motion: Movement,
    seen: estimators.Estimated,
    outfit: Outfit,
    viewpoint: Viewpoint,
    rng: np.random.Generator,
    silhouettes: bool,
) -> Recording:
    """The poses that were `seen` and, if they are wanted, the silhouettes of the true motion."""
    packed = places = None
    if silhouettes:
        packed, places = masks.film(motion, figure.parts_of(motion, outfit), viewpoint, rng)
    points = seen.points.astype(np.float32)
    return Recording(
        motion.time, points, seen.layout, seen.hidden, silhouettes=packed, places=places
    )


def dressed(usual: Outfit, walk: str, rng: np.random.Generator) -> Outfit:
    """What someone with these usual clothes wears and carries in the walk of that name."""
    if walk == "cl-01":
        return usual.with_coat(rng)
    if walk == "cl-02":
        changed = usual.changed(rng)
        return changed.with_coat(rng) if rng.random() < 0.5 else changed
    return usual.with_bag(rng) if walk.startswith("bg") else usual
