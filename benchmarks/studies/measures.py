"""How far the stride times and step lengths of `gsi export what=cycles` are from the truth."""

from argparse import ArgumentParser, Namespace

import numpy as np

import gsi_lightning as gsi
from gsi_lightning.reporting.cycle_measures import CycleMeasurer
from gsi_lightning.reporting.table import Table
from gsi_lightning.skeleton.topology import ANKLES
from gsi_lightning.sources.synthetic import camera, walker

STRIDES, FPS = 4.5, 30


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--walks", type=int, default=200, help="how many to simulate")
    parser.add_argument("--seed", type=int, default=0)


def run(args: Namespace) -> Table:
    """Only simulated walks have a known truth. Each is seen with noise, from a random view."""
    rng = np.random.default_rng(args.seed)
    time_errors, length_errors = [], []
    for _ in range(args.walks):
        traits = walker.draw_traits(rng, rng)
        truth = walker.simulate(traits, STRIDES, FPS, rng.uniform(0, 2 * np.pi))
        left, right = truth.joints[:, ANKLES, 0].T
        seen, _ = camera.estimate(camera.place(truth.joints, rng.uniform(0, 180)), rng)
        walk = gsi.read_walk(seen, joints="gsi17", fps=FPS)
        cycles = CycleMeasurer().extract(walk.recording).disjoint
        time_errors += list(cycles["stride_time"] - traits["stride_seconds"])
        length_errors += list(cycles["step_length"] - np.ptp(left - right) / 2)

    errors = {"stride time (s)": time_errors, "step length (m)": length_errors}
    rows = [[name, f"{np.percentile(np.abs(own), 95):.3f}"] for name, own in errors.items()]
    title = f"{len(time_errors)} cycles of SYNTHETIC walks"
    return Table("measures", title, ["Measure", "95% are within"], rows)
