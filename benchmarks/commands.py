"""python -m benchmarks.commands [NAME] [--data FOLDER]

Times commands and Python calls with their default settings, on a small input and on a large one.
Each command is a new process, so its time includes its imports. The walks are not in the cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import gsi_lightning as gsi
from benchmarks.harness import DATA_HELP, DEFAULT_DATA, Inputs, Unavailable, race, seconds
from gsi_lightning.recognition import builtin
from gsi_lightning.skeleton.topology import to_gsi17
from gsi_lightning.sources.video.landmarker import MediaPipe

Timings = Iterator[tuple[str, float]]
"""What was done, and the seconds that it took."""


def command(inputs: Inputs, *args: object) -> float:
    """The seconds that `gsi` takes for these arguments."""
    line = [sys.executable, "-m", "gsi_lightning", *map(str, args)]
    environment = os.environ | {"GSI_CACHE_DIR": str(inputs.scratch / "cache")}
    start = time.perf_counter()
    ended = subprocess.run(
        line, cwd=inputs.scratch, env=environment, capture_output=True, text=True
    )
    if ended.returncode:
        raise RuntimeError(f"gsi {args[0]} failed: {ended.stderr}")
    return time.perf_counter() - start


def recognising(
    inputs: Inputs, kind: str, walks: Sequence[tuple[str, Path]], *settings: str
) -> Timings:
    """The built-in model on one of these people's walks, and on all of them."""

    def run(*args: object) -> float:
        return command(inputs, *args, *settings)

    gallery, paths = f"gallery={kind}.npz", [path for _, path in walks]
    named = [arg for person, path in walks for arg in (f"person={person}", path)]
    yield "enroll, 1 walk", run("enroll", gallery, *named[:2])
    yield f"enroll, {len(walks)} walks", run("enroll", gallery, *named)
    yield "identify, 1 walk", run("identify", gallery, paths[0])
    yield f"identify, {len(walks)} walks", run("identify", gallery, *paths)
    yield "identify and explain, 1 walk", run("identify", gallery, paths[0], f"explain={kind}")
    yield "render, 1 walk", run("render", paths[0], f"out={kind}_pictures")


def skeletons(inputs: Inputs) -> Timings:
    files = sorted(inputs.kgbd.rglob("Person*/*.txt"))
    yield from recognising(inputs, "skeletons", [(file.parent.name, file) for file in files])
    explain = "identify", "gallery=skeletons.npz", *files[:10], "explain=ten"
    yield "identify and explain, 10 walks", command(inputs, *explain)
    checkpoint = f"checkpoint={builtin.path_of(builtin.SKELETONS)}"
    for some in (files[:10], files):
        yield f"adapt, {len(some)} walks", command(inputs, "adapt", checkpoint, *some)


def silhouettes(inputs: Inputs) -> Timings:
    folders = sorted(inputs.casia_a.glob("*/*_*"))
    walks = [(folder.parent.name, folder) for folder in folders]
    yield from recognising(inputs, "silhouettes", walks, "data.fps=25")


def videos(inputs: Inputs) -> Timings:
    MediaPipe().fetch()
    bundle = MediaPipe(cache_dir=inputs.scratch / "cache").bundle
    bundle.parent.mkdir(parents=True, exist_ok=True)
    MediaPipe().bundle.copy(bundle)
    clips = [clip for clip in inputs.kth if "_d1" in clip.name][:11]
    yield from recognising(inputs, "videos", [(clip.stem, clip) for clip in clips[:10]])
    explain = "identify", "gallery=videos.npz", clips[10], "explain=new"
    yield "identify and explain, 1 walk that is not enrolled", command(inputs, *explain)


def datasets(inputs: Inputs) -> Timings:
    run = partial(command, inputs)
    yield "--help", run("--help")
    kgbd = "data=kgbd", f"data.root={inputs.kgbd}"
    yield "export what=cycles, KGBD", run("export", "what=cycles", *kgbd)
    yield "the same again, from the cache", run("export", "what=cycles", *kgbd)
    gei_plus = "train", "experiment=gei_plus"
    yield "train gei_plus, CASIA-A", run(*gei_plus, "data=casia_a", f"data.root={inputs.casia_a}")


def python(inputs: Inputs) -> Timings:
    """In a process that has done its imports."""
    file = min(inputs.kgbd.rglob("Person*/*.txt"))
    recording = gsi.read_walk(file).recording
    one_walk, _ = to_gsi17(recording.points, recording.hidden, recording.layout)
    yield "read_walks, 1 KGBD file", *race(partial(gsi.read_walks, file))
    model = builtin.load("3D skeletons")
    for repeats in (1, 10, 100):
        joints = np.concatenate([one_walk] * repeats)
        read = partial(gsi.read_walk, joints, joints="gsi17", fps=30)
        embed = partial(lambda read: model.embed(read()), read)
        yield f"read_walk and embed, {len(joints):,} frames", *race(embed, rounds=1)

    probe, rng = model.embed_walk(file), np.random.default_rng(0)
    for people in (100, 10_000):
        vectors = rng.normal(probe.vector, 0.01, (people, len(probe.vector))).astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        walks = [
            (str(at), replace(probe, content=str(at), source="", vector=vector))
            for at, vector in enumerate(vectors)
        ]
        gallery = gsi.Gallery(inputs.scratch / f"{people}.npz", model)
        gallery.enroll_all(walks[1:])
        name, identify = f"Gallery of {people:,} people", partial(gallery.identify, probe)
        yield f"{name}, enroll", seconds(partial(gallery.enroll_all, walks[:1]))
        yield f"{name}, first identify", seconds(identify)
        yield f"{name}, later identify", *race(identify)


GROUPS: list[Callable[[Inputs], Timings]] = [skeletons, silhouettes, videos, datasets, python]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("name", nargs="?", choices=[group.__name__ for group in GROUPS])
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, help=DATA_HELP)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(options.data.absolute(), Path(scratch))
        for group in GROUPS:
            if options.name not in (None, group.__name__):
                continue
            try:
                for name, taken in group(inputs):
                    print(f"{group.__name__}: {name}: {taken:.3g} s", flush=True)
            except Unavailable as reason:
                print(f"{group.__name__}: skipped, because {reason}")


if __name__ == "__main__":
    main()
