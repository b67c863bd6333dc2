"""What users stored with any release must open whole in this one."""

import json
import os
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
import torch
from scipy.spatial.transform import Rotation

from gsi_lightning import Gallery, Walk, load_model, report
from gsi_lightning.data.cache import read_entry
from gsi_lightning.recognition import gallery_file
from tests.helpers import CHECKOUT, GSI, QUICK, QUIET, TINY, run, skeleton
from tests.test_docs import assert_commands_compose, run_tutorial_and_api, write_extension

RELEASES = Path(__file__).parent / "releases"
CHECKPOINTS = sorted(RELEASES.glob("*/*.ckpt"))


def release_of(path):
    return path.parent.name


@pytest.mark.parametrize("path", CHECKPOINTS, ids=lambda path: f"{release_of(path)}-{path.stem}")
def test_a_stored_walk_model_and_gallery_still_agree(path, tmp_path):
    _, (recording,) = read_entry(path.with_name("cache_entry.npz"))
    model = load_model(path)
    gallery = Gallery(shutil.copy(path.with_name(f"{path.stem}_gallery.npz"), "."), model)
    answer = gallery.identify(Walk("stored", recording))
    assert answer.person == "ann"
    of_identical = {"cosine": 1, "euclidean": 0}[model.metadata.distance]
    assert answer.ranking[0].similarity == pytest.approx(of_identical, abs=1e-4)
    assert gallery.enroll("ann", Walk("again", recording)) == 0
    assert run("evaluate", tmp_path / "run", f"checkpoint={path}", *QUIET)["probes/walk"] == 60


@pytest.mark.parametrize("path", sorted(RELEASES.glob("*/builtin_gallery.npz")), ids=release_of)
def test_a_stored_gallery_of_the_built_in_model_still_knows_its_walk(path):
    _, (recording,) = read_entry(path.with_name("cache_entry.npz"))
    (best,) = Gallery(shutil.copy(path, ".")).identify(Walk("stored", recording)).ranking
    assert (best.person, best.similarity) == ("ann", pytest.approx(1, abs=1e-4))


@pytest.mark.parametrize("path", sorted(RELEASES.glob("*/run.json")), ids=release_of)
def test_a_stored_run_still_gives_a_report(path):
    answer, *_ = report([path.parent], "report")
    rank1 = json.loads(path.read_text())["scores"]["metrics"]["rank1/walk"]
    assert answer.rows[0][answer.header.index("All")].startswith(f"{100 * rank1:.1f} (")


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    """The source and the manual of 0.1.0, out of git's history."""
    archive = tmp_path_factory.mktemp("release") / "0.1.0.tar"
    command = ["git", "archive", "-o", archive, "f2cbc80"]
    if not shutil.which("git") or subprocess.run(command, cwd=CHECKOUT).returncode:
        pytest.skip("this checkout lacks the history of release 0.1.0")
    with tarfile.open(archive) as files:
        files.extractall(archive.parent, filter="data")
    return archive.parent


def test_the_tutorial_and_the_api_examples_of_the_first_release_run(first_release):
    run_tutorial_and_api(first_release / "docs")


@pytest.mark.slow
def test_classes_added_inside_the_package_as_the_first_release_taught(first_release, tmp_path):
    page = first_release / "docs" / "development.md"
    for folder in ("gsi_lightning", "conf"):
        shutil.copytree(CHECKOUT / folder, folder)
    (args,) = write_extension(page)
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    for command in ([*args, *QUICK, "hydra.run.dir=run"], ["evaluate", "checkpoint=run"]):
        output = subprocess.check_output([*GSI, *command, *QUIET], env=env, text=True)
        assert "Scores on lab" in output


def test_every_command_of_the_first_release_still_composes(first_release):
    for page in [first_release / "README.md", *first_release.glob("docs/*.md")]:
        if page.stem != "development":
            assert_commands_compose(page)


@pytest.mark.slow
def test_a_run_that_the_first_release_began_goes_on(first_release, tmp_path, capsys):
    args = [*TINY, "validation=true", "trainer.patience=60", "trainer.max_epochs=60"]
    env = os.environ | {"PYTHONPATH": str(first_release), "GSI_CACHE_DIR": str(tmp_path / "cache")}
    # That release was made for a Python whose argparse still took Hydra's help texts.
    unchecked = "import argparse; argparse.ArgumentParser._check_help = lambda *_: None"
    (first_release / "sitecustomize.py").write_text(unchecked)
    process = subprocess.Popen([*GSI, "train", *args, "hydra.run.dir=run"], env=env)
    while not Path("run/checkpoints/last.ckpt").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    begun = torch.load("run/checkpoints/last.ckpt", weights_only=True)
    assert begun["gsi_lightning"]["format"] == 1

    metrics = run("train", tmp_path / "run", *args)
    assert "Resuming" in capsys.readouterr().err
    metadata = load_model("run").metadata
    assert (metadata.model.tilt, len(metadata.history)) == ("keep", 60)
    assert metadata.history[0] == begun["callbacks"]["Supervisor"]["history"][0]
    assert run("train", tmp_path / "run", *args) == metrics


def test_a_gallery_of_format_1_is_written_back_whole():
    release = RELEASES / "0.1.0"
    path = Path(shutil.copy(release / "geinet_gallery.npz", "."))
    (before,) = gallery_file.read(path).entries
    model = load_model(release / "geinet.ckpt")
    Gallery(path, model).enroll("ben", skeleton(1))
    after, _ = gallery_file.read(path).entries
    assert (after.person, after.walk, after.content) == ("ann", before.walk, before.content)
    assert (
        after.vector.tobytes() + after.sample.tobytes()
        == before.vector.tobytes() + before.sample.tobytes()
    )
    assert gallery_file.read(path).model == model.identity


def test_a_model_of_format_1_keeps_the_alignment_that_it_was_trained_with():
    model = load_model(RELEASES / "0.1.0" / "geinet.ckpt")
    pitched = skeleton() @ Rotation.from_euler("x", 12, degrees=True).as_matrix()
    walk = model.read_walk(pitched)
    expected = walk.templates(model.embedder.representations["gsi_joints"], tilt="keep")
    assert torch.equal(model.templates(walk)["gsi_joints"], expected)
