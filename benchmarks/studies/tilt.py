"""How much of a KGBD walker's sideways tilt comes from the way the camera stood."""

from argparse import ArgumentParser, Namespace

import numpy as np
from jaxtyping import Float

import gsi_lightning as gsi
from benchmarks.studies.walks import read_subjects
from gsi_lightning.reporting.table import Table
from gsi_lightning.skeleton.topology import ANKLES, SHOULDER_CENTER


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="KGBD's folder")


def run(args: Namespace) -> Table:
    walks = read_subjects(gsi.dataset("kgbd", root=args.root), training=True).walks.values()
    tilts = np.array([sideways_tilt(walk) for walk in walks])
    floors = np.array([floor_place(walk) for walk in walks])
    header = ["Walks", "Deviation of the tilt (°)", "Its variance explained by the floor (%)"]
    row = [str(len(tilts)), f"{tilts.std():.1f}", f"{100 * explained_share(floors, tilts):.1f}"]
    return Table("tilt", "The sideways tilt of KGBD's training subjects", header, [row])


def sideways_tilt(walk: gsi.Walk) -> float:
    """By how many degrees the line from the ankles to the shoulders leans away from the camera."""
    joints = walk.cycles(tilt="keep", partial=True)["joints"].numpy()
    ankles = joints[:, :, ANKLES].mean(axis=2)
    _, up, away = (joints[:, :, SHOULDER_CENTER] - ankles).mean(axis=(0, 1))
    return float(np.degrees(np.arctan2(away, up)))


def floor_place(walk: gsi.Walk) -> Float[np.ndarray, " 2"]:
    """The ankles' usual height and depth in the camera's axes. These say nothing of the person."""
    points, layout = walk.recording.points, walk.recording.layout
    ankles = points[:, [layout.index("left_ankle"), layout.index("right_ankle")]]
    _, height, depth = np.nanmedian(ankles, axis=(0, 1))
    return np.array([height, depth])


def explained_share(
    causes: Float[np.ndarray, "walk cause"], effect: Float[np.ndarray, " walk"]
) -> float:
    """The R² of a linear fit."""
    terms = np.column_stack([causes, np.ones(len(causes))])
    weights, *_ = np.linalg.lstsq(terms, effect)
    return float(1 - np.var(effect - terms @ weights) / np.var(effect))
