"""Whether a walker who fills little of a 1080p frame gives as many cycles as one who fills it."""

import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import gsi_lightning as gsi
from benchmarks.studies import videos
from benchmarks.studies.videos import Image
from gsi_lightning.reporting.table import Table

HEIGHT, WIDTH = 1080, 1920
WALKER_HEIGHTS = 120, 300  # pixels


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="KTH's folder")
    parser.add_argument("--clips", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)


def run(args: Namespace) -> Table:
    rng = np.random.default_rng(args.seed)
    passes = videos.passes_in(videos.held_out_clips(args.root))
    alone, placed = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pass.mp4")
        for at in rng.choice(len(passes), args.clips, replace=False):
            images = passes[at].images()
            videos.write_video(path, images)
            walks = videos.enrolled_walks(path)
            if not walks:  # The walker's height is then unknown.
                continue
            alone.append(whole_cycles(walks))

            own_height = np.nanmedian(walks[0].recording.places[:, 2])
            zoom = rng.uniform(*WALKER_HEIGHTS) / own_height
            videos.write_video(path, in_large_frame(images, zoom, rng))
            placed.append(whole_cycles(videos.enrolled_walks(path)))

    rows = []
    for name, cycles in {"alone": alone, "in a 1080p frame": placed}.items():
        rows.append([name, str(len(cycles)), str(np.count_nonzero(cycles)), str(sum(cycles))])
    header = ["Each pass is", "Passes", "Passes with a whole cycle", "Whole cycles"]
    title = f"Those of {args.clips} passes of KTH's subjects 13 to 25 that can be enrolled alone"
    return Table("small_walkers", title, header, rows)


def in_large_frame(images: list[Image], zoom: float, rng: np.random.Generator) -> Iterator[Image]:
    """The enlarged images, at a random place on a plain background of their own brightness."""
    height, width = (int(side * zoom) for side in images[0].shape[:2])
    top = rng.integers(HEIGHT - height + 1)
    left = rng.integers(WIDTH - width + 1)
    frame = np.full((HEIGHT, WIDTH, 3), images[0].mean(), np.uint8)
    for image in images:
        enlarged = cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC)
        frame[top : top + height, left : left + width] = enlarged
        yield frame.copy()


def whole_cycles(walks: list[gsi.Walk]) -> int:
    count = 0
    for walk in walks:
        try:
            count += len(walk.cycles()["seconds"])
        except gsi.InputError:  # It has steps, but no whole cycle.
            continue
    return count
