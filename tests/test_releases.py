"""What users stored with any release must open whole in this one."""

import shutil
from pathlib import Path

import pytest

from gsi_lightning import Gallery, Walk, load_model
from gsi_lightning.data.cache import read_entry
from tests.helpers import QUIET, run

CHECKPOINTS = sorted(Path(__file__).parent.glob("releases/*/*.ckpt"))


@pytest.mark.parametrize("path", CHECKPOINTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_walk_model_and_gallery_still_agree(path, tmp_path):
    _, (recording,) = read_entry(path.with_name("cache_entry.npz"))
    gallery = Gallery(
        shutil.copy(path.with_name(f"{path.stem}_gallery.npz"), "."), load_model(path)
    )
    answer = gallery.identify(Walk("stored", recording))
    assert answer.person == "ann"
    assert answer.ranking[0].similarity == pytest.approx(1, abs=1e-4)
    assert gallery.enroll("ann", Walk("again", recording)) == 0
    assert run("evaluate", tmp_path / "run", f"checkpoint={path}", *QUIET)["probes/walk"] == 60
