"""python -m benchmarks.size FOLDER

A stand-in of OU-MVLP's size: 10,307 subjects with 28 sequences of random pixels, two frames each.
It is written once, into 5 GB. The embeddings are random too, and as large as GaitBase's.
"""

import pickle
import resource
import sys
from pathlib import Path

import numpy as np
import torch

import gsi_lightning as gsi
from benchmarks.harness import seconds
from gsi_lightning.evaluation.scoring import score

SUBJECTS, VIEWS, FEATURES, PARTS = 10_307, 14, 256, 16
BLOCK = 1024


def write_sequences(root: Path) -> None:
    rng = np.random.default_rng(0)
    for subject, walk, view in np.ndindex(SUBJECTS, 2, VIEWS):
        folder = root / f"{subject + 1:05}" / f"{walk:02}" / f"{15 * view:03}"
        folder.mkdir(parents=True)
        frames = rng.integers(256, size=(2, 64, 44), dtype=np.uint8)
        (folder / "sils.pkl").write_bytes(pickle.dumps(frames))


def bare_products(probes: int, gallery: int) -> float:
    """The seconds for one view's gallery and one part.

    The gallery is taken whole, or in blocks whose products stay in the cache, whichever is faster.
    """
    first, second = torch.randn(probes, FEATURES), torch.randn(gallery, FEATURES)

    def multiply(width: int) -> None:
        for walks in second.split(width):
            out = torch.empty(BLOCK, len(walks))
            for block in first.split(BLOCK):
                torch.mm(block, walks.T, out=out[: len(block)])

    whole = np.median([seconds(lambda: multiply(gallery)) for _ in range(7)])
    in_blocks = np.median([seconds(lambda: multiply(BLOCK)) for _ in range(7)])
    return float(min(whole, in_blocks))


def main(folder: Path) -> None:
    root, built = folder / "sequences", []
    if not root.exists():
        write_sequences(root)

    def start() -> None:
        data = gsi.dataset("ou_mvlp", root=root)
        built[:] = gsi.build(data, experiment="gaitbase", cache_dir=folder / "cache")
        next(iter(built[1].train_dataloader()))

    print(f"First start: {seconds(start):.1f} s", flush=True)
    built.clear()
    print(f"Warm start, to the first batch: {seconds(start):.1f} s", flush=True)

    store, trial = built[1].store, built[1].split.test
    owner = store.owner[store.scored_rows(trial.walks)]
    embeddings = torch.randn(len(owner), FEATURES, PARTS)
    ours = seconds(lambda: score(embeddings, owner, store.labels, trial, "euclidean"))
    bare = VIEWS * PARTS * bare_products(len(trial.probe), len(trial.gallery) // VIEWS)
    print(f"Scoring: {ours:.0f} s, which is {ours / bare:.2f} times its matrix products")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # In kB on Linux.
    print(f"Peak memory: {peak / 1e6:.1f} GB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
