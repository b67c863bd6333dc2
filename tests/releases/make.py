"""Stores this release's fixtures, from synthetic data: `python -m tests.releases.make VERSION`."""

import contextlib
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from gsi_lightning import Gallery, load_model, read_walk
from gsi_lightning.data.cache import write_entry
from gsi_lightning.sources.synthetic import camera
from tests.helpers import QUICK, QUIET, SMALL_DATA, as_table, run, skeleton, stroll

FUSED = [
    *("experiment=hybrid", "backbone.features=8", "backbone.width=2"),
    "representation.joint_time.backbone.features=8",
    "representation=[limb_templates,joint_time,body_measures,profile_measures,head_outline,cadence]",
    "video_only=[]",
    # The whitening grows with the square of a branch's features, and fixtures should be small.
    *("representation.head_outline.rows=[0,16]", "representation.head_outline.width=16"),
    "representation.profile_measures.levels=1",
]
MODELS = {
    "geinet": ["canvas=[36,24]", "radius=2", "backbone.features=8", *QUICK],
    "fused": [*FUSED, *QUICK],
    "gaitbase": [
        *("experiment=gaitbase_small", "backbone.width=2", "backbone.features=4"),
        *("trainer.max_steps=4", "trainer.accelerator=cpu"),
    ],
}
DATA = [*SMALL_DATA, "data.subjects=25", "validation=true"]


def store_walk(release):
    """One walk with a skeleton and silhouettes, as a cache entry."""
    Path("walk.csv").write_text(as_table(skeleton(strides=1.6)))
    walk = read_walk("walk.csv")
    masks = camera.film(stroll(strides=1.6), 90, False, False)
    walk = replace(walk, recording=replace(walk.recording, silhouettes=masks))
    write_entry(release / "cache_entry.npz", "fingerprint", [walk.recording])
    return walk


def store_gallery(path, model, walk):
    """It is made elsewhere and copied, so that no lock file lies among the fixtures."""
    Gallery(path.name, model).enroll("ann", walk)
    shutil.copy(path.name, path)


if __name__ == "__main__":
    release = Path(__file__).parent.absolute() / sys.argv[1]
    release.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        walk = store_walk(release)
        store_gallery(release / "builtin_gallery.npz", None, walk)
        for name, args in MODELS.items():
            run("train", Path(name), *args, *DATA, *QUIET)
            shutil.copy(Path(name, "checkpoints", "best.ckpt"), release / f"{name}.ckpt")
            store_gallery(release / f"{name}_gallery.npz", load_model(name), walk)
        shutil.copy(Path("geinet", "run.json"), release)
