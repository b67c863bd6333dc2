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

MODELS = {
    "geinet": ["canvas=[36,24]", "radius=2", "backbone.features=8"],
    "fused": [
        "experiment=hybrid",
        "representation=[gsi_lines,gei,limb_templates,joint_time,body_measures]",
        *("canvas=[36,24]", "backbone.features=8", "backbone.width=2"),
        "representation.joint_time.backbone.features=8",
    ],
}

if __name__ == "__main__":
    release = Path(__file__).parent.absolute() / sys.argv[1]
    release.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("walk.csv").write_text(as_table(skeleton(strides=1.6)))
        walk = read_walk("walk.csv")
        masks = camera.film(stroll(strides=1.6), 90, False, False)
        walk = replace(walk, recording=replace(walk.recording, silhouettes=masks))
        write_entry(release / "cache_entry.npz", "fingerprint", [walk.recording])
        for name, args in MODELS.items():
            run(
                "train",
                Path(name),
                *args,
                *QUICK,
                *QUIET,
                *SMALL_DATA,
                "data.subjects=25",
                "validation=true",
            )
            shutil.copy(Path(name, "checkpoints", "best.ckpt"), release / f"{name}.ckpt")
            Gallery(gallery := Path(f"{name}_gallery.npz"), load_model(name)).enroll("ann", walk)
            shutil.copy(gallery, release)
