"""The simulated dataset: CASIA-B's subjects, walks and views, with no download."""

from pathlib import Path

import numpy as np
from pydantic import Field

from gsi_lightning.skeleton.topology import JOINTS
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.recording import Reader, Recording
from gsi_lightning.sources.source import Clip, Label, Request, Source
from gsi_lightning.sources.synthetic import camera, walker

WALKS = (*(f"nm-0{number}" for number in range(1, 7)), "bg-01", "bg-02", "cl-01", "cl-02")
FPS, STRIDES = 25, 2.4


class Simulator(Reader):
    """Reads a walk that exists only as a name, such as `001_nm-01_090`."""

    seed: int
    silhouettes: bool

    cached = reads_files = False

    def read(self, path: Path) -> list[Recording]:
        subject, walk, view = path.name.split("_")
        coat, bag = walk.startswith("cl"), walk.startswith("bg")
        # As in CASIA-B, all the views show the same walk.
        identity = [self.seed, int(subject), 1 + WALKS.index(walk), 1 + int(view)]
        of_subject, of_walk, of_view = (np.random.default_rng(identity[:n]) for n in (2, 3, 4))
        traits = walker.draw_traits(of_subject, of_walk)
        motion = walker.simulate(traits, STRIDES, FPS, of_view.uniform(0, 2 * np.pi), bag)
        angle = int(view) + of_walk.normal(0, 3)
        points, hidden = camera.estimate(camera.place(motion.joints, angle), of_view, coat)
        masks = camera.film(motion, angle, coat, bag) if self.silhouettes else None
        return [Recording(motion.time, points, JOINTS, hidden, silhouettes=masks)]


class Synthetic(Source):
    """Simulated people, with the walks and views of CASIA-B."""

    root: None = None
    """It stays empty, because the simulator reads no files."""
    subjects: int = Field(124, ge=4, le=100_000)
    """The number of people."""
    seed: int = Field(0, ge=0)
    """The simulator's seed. Each seed gives other people."""

    synthetic = True

    def clips(self, request: Request) -> list[Clip]:
        reader = Simulator(seed=self.seed, silhouettes="silhouette" in request.needs)
        labels = (
            Label(f"{subject:03}", walk, f"{view:03}", walk[:2])
            for subject in range(1, self.subjects + 1)
            for walk in WALKS
            for view in range(0, 181, 18)
        )
        return [Clip(Path("_".join(label[:3])), reader, label) for label in labels]

    def conventions(self) -> Conventions:
        return Conventions(joints="gsi17", fps=FPS)
