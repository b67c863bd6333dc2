"""The dataset of `make train`: varied simulated people, filmed by cameras at fixed angles."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from gsi_lightning.sources.recording import Reader, Recording
from gsi_lightning.sources.source import Clip, Label, Request, Source
from gsi_lightning.sources.synthetic import estimators
from gsi_lightning.sources.synthetic.outfits import Outfit
from gsi_lightning.sources.synthetic.people import MEAN, TRAITS, Movement, Person
from gsi_lightning.sources.synthetic.varied import FPS, STRIDES, dressed, recorded
from gsi_lightning.sources.synthetic.viewpoint import Viewpoint

WALKS = ("nm-01", "nm-02", "nm-03", "nm-04", "bg-01", "cl-01", "cl-02")
VIEWS = (0, 45, 90, 135, 180)
PITCH, DISTANCE = 5, 6  # degrees and metres
GUESSED = 0.8  # The share of what is unseen that a pose estimator takes from the average walker.


class DemoSimulator(Reader):
    """Reads a walk that exists only as a name, such as `001_nm-01_090`."""

    seed: int
    silhouettes: bool

    cached = reads_files = False

    def read(self, path: Path) -> list[Recording]:
        subject, walk, view = path.name.split("_")
        # All cameras film the same walk, and each makes errors of its own.
        identity = [self.seed, int(subject), 100 + WALKS.index(walk), 1 + int(view)]
        of_subject, of_walk, of_view = (np.random.default_rng(identity[:n]) for n in (2, 3, 4))

        person = Person.draw(of_subject)
        outfit = dressed(Outfit.draw(of_subject), walk, of_walk)
        viewpoint = Viewpoint(int(view) + of_walk.normal(0, 3), PITCH, 0, DISTANCE)
        carrying = outfit.bag in ("hand", "shoulder")
        # With the same random numbers, the two walk in step.
        average = _average_like(person).walk(deepcopy(of_walk), STRIDES, FPS, carrying=False)
        motion = person.walk(of_walk, STRIDES, FPS, carrying)
        guessed = _partly_guessed(motion, average, viewpoint, in_coat=walk.startswith("cl"))
        seen = estimators.lifted_pose(guessed, outfit, viewpoint, of_view)
        return [recorded(motion, seen, outfit, viewpoint, of_view, self.silhouettes)]


class Demo(Source):
    """Simulated people whose poses have the errors of a pose estimator, in five views."""

    root: None = None
    subjects: int = Field(90, ge=4, le=100_000)
    """How many people are simulated."""
    seed: int = Field(0, ge=0)
    """Each seed gives other people."""

    synthetic = True

    def clips(self, request: Request) -> list[Clip]:
        reader = DemoSimulator(seed=self.seed, silhouettes="silhouette" in request.needs)
        labels = [
            Label(f"{subject:03}", walk, f"{view:03}", walk[:2])
            for subject in range(1, self.subjects + 1)
            for walk in WALKS
            for view in VIEWS
        ]
        return [Clip(Path("_".join(label[:3])), reader, label) for label in labels]


def _average_like(person: Person) -> Person:
    """Someone of the same height and pace, who is average in everything else."""
    is_kept = np.isin(list(TRAITS), ["height", "stride_seconds"])
    return Person(np.where(is_kept, person.traits, MEAN), np.zeros_like(person.habits))


def _partly_guessed(
    motion: Movement, average: Movement, viewpoint: Viewpoint, in_coat: bool
) -> Movement:
    """What a pose estimator cannot see, it takes from the average walker.

    That is the depth, which is why another view costs accuracy, and the joints under a coat.
    """
    forward = viewpoint.rotation[:, 2]
    to_average = average.points - motion.points
    shift = GUESSED * (to_average @ forward)[..., None] * forward
    if in_coat:
        shift[:, estimators.COVERED] = GUESSED * to_average[:, estimators.COVERED]
    return replace(motion, points=motion.points + shift)
