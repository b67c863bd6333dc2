"""Whether a clip that shows two people is ever enrolled as one person's."""

import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np
from jaxtyping import Bool

import gsi_lightning as gsi
from benchmarks.studies import videos
from benchmarks.studies.videos import FPS, Image, Pass
from gsi_lightning.reporting.table import Table

OUTCOMES = REFUSED, ONE, MIXED = "Refused", "Only one is enrolled", "Both are enrolled as one"


@dataclass(frozen=True)
class Joined:
    """A video of two people. The first is seen before a time, or to the left of a line."""

    images: list[Image]
    first_until: float = np.inf
    """In seconds."""
    first_left_of: float = np.inf
    """In units of the picture's height, as a recording's `pixels` are."""


def in_turn(first: list[Image], second: list[Image], rng: np.random.Generator) -> Joined:
    return Joined(first + second, first_until=(len(first) - 0.5) / FPS)


def across_a_cut(first: list[Image], second: list[Image], rng: np.random.Generator) -> Joined:
    """The video jumps from the middle of one pass to the middle of the other."""
    end = int(len(first) * rng.uniform(0.55, 0.75))
    start = int(len(second) * rng.uniform(0.25, 0.45))
    return in_turn(first[:end], second[start:], rng)


def side_by_side(first: list[Image], second: list[Image], rng: np.random.Generator) -> Joined:
    """The second pass begins during the first. Each picture stands still outside its pass."""
    delay = int(rng.integers(len(first)))
    images = []
    for number in range(max(len(first), delay + len(second))):
        left = first[min(number, len(first) - 1)]
        right = second[np.clip(number - delay, 0, len(second) - 1)]
        images.append(np.hstack([left, right]))
    height, width, _ = first[0].shape
    return Joined(images, first_left_of=width / height)


JOINS: dict[str, Callable[[list[Image], list[Image], np.random.Generator], Joined]] = {
    "in turn": in_turn,
    "across a cut": across_a_cut,
    "side by side": side_by_side,
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="KTH's folder")
    parser.add_argument("--clips", type=int, default=20, help="for each way of joining two passes")
    parser.add_argument("--seed", type=int, default=0)


def run(args: Namespace) -> Table:
    rng = np.random.default_rng(args.seed)
    passes = videos.passes_in(videos.held_out_clips(args.root))
    pairs = [pair for pair in permutations(passes, 2) if _can_be_confused(*pair)]
    rows = []
    for name, join in JOINS.items():
        counts = Counter()
        for at in rng.choice(len(pairs), args.clips, replace=False):
            first, second = pairs[at]
            counts[outcome_of(join(first.images(), second.images(), rng))] += 1
        rows.append([name, str(args.clips), *(str(counts[each]) for each in OUTCOMES)])
    title = "Clips of two of KTH's subjects 13 to 25"
    return Table("two_people", title, ["They walk", "Clips", *OUTCOMES], rows)


def outcome_of(joined: Joined) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "joined.mp4")
        videos.write_video(path, joined.images)
        walks = videos.enrolled_walks(path)
    if not walks:
        return REFUSED
    shows_first = np.concatenate([_shows_first(walk, joined) for walk in walks])
    return ONE if shows_first.all() or not shows_first.any() else MIXED


def _can_be_confused(first: Pass, second: Pass) -> bool:
    """Two people in one scenario. In two, the background would give the change away."""
    one, other = first.clip.label, second.clip.label
    return one.subject != other.subject and one.condition == other.condition


def _shows_first(walk: gsi.Walk, joined: Joined) -> Bool[np.ndarray, " frame"]:
    """For each frame in which the walker was found, whether it is the first person."""
    recording = walk.recording
    hip_x = recording.pixels[:, recording.layout.index("left_hip"), 0]
    is_first = (recording.time < joined.first_until) & (hip_x < joined.first_left_of)
    return is_first[~np.isnan(hip_x)]
