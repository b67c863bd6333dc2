"""Whether CASIA-A's silhouettes give the same stride duration from every view."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict

import numpy as np

import gsi_lightning as gsi
from benchmarks.studies.walks import read_subjects
from gsi_lightning.reporting.table import Table

SIDE_VIEW = 0  # degrees
TOLERANCE = 0.2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="CASIA-A's folder")


def run(args: Namespace) -> Table:
    dataset = gsi.dataset("casia_a", root=args.root)
    walks = read_subjects(dataset, training=True).walks | read_subjects(dataset).walks
    seconds = {label: stride_seconds(walk) for label, walk in walks.items()}

    # The dataset has no true durations. The side view shows the legs best, so it stands in.
    from_the_side = defaultdict(list)
    for label, own in seconds.items():
        if int(label.view) == SIDE_VIEW:
            from_the_side[label.subject].append(own)

    agreeing = defaultdict(list)
    for label, own in seconds.items():
        usual = np.nanmedian(from_the_side[label.subject])
        agreeing[int(label.view)].append(abs(own / usual - 1) <= TOLERANCE)

    rows = [[f"{view}°", str(len(own)), str(sum(own))] for view, own in sorted(agreeing.items())]
    header = ["View", "Walks", f"Within {TOLERANCE:.0%} of the person's median from the side"]
    return Table("strides", "Stride durations on CASIA-A", header, rows)


def stride_seconds(walk: gsi.Walk) -> float:
    """NaN for a walk without a whole cycle, which then agrees with nothing."""
    try:
        return float(np.median(walk.cycles()["seconds"].numpy()))
    except gsi.InputError:
        return np.nan
