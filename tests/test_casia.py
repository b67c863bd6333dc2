"""CASIA-A and CASIA-C: their layouts, and what the real silhouettes give."""

import io
import shutil
import tarfile
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gsi_lightning import Gallery, load_model
from gsi_lightning.recognition.explaining import explain
from gsi_lightning.recognition.exporting import export_onnx
from gsi_lightning.sources.synthetic import camera
from tests.helpers import QUIET, onnx_session, refusal, run, store_of, stroll

GEI_PLUS = "experiment=gei_plus"


def write_frames(folder, prefix, subject, take):
    Path(folder).mkdir(parents=True, exist_ok=True)
    packed = camera.film(stroll(subject, take, strides=1.6, fps=25), 90, False, False)
    for number, mask in enumerate(np.unpackbits(packed, axis=-1) * 255, 20):
        Image.fromarray(np.pad(mask, 10)).save(f"{folder}/{prefix}{number:03}.png")


def walks_in(*args):
    store = store_of("representation=gei", *args)
    return {str(walk.label): walk.content for walk in store.walks if walk.label}


def as_published(root, name, inner):
    """A zip that holds an archive for each subject."""
    with zipfile.ZipFile(name, "w") as outer:
        for subject in Path(root).iterdir():
            file = io.BytesIO()
            if inner == "tar.gz":
                with tarfile.open(fileobj=file, mode="w:gz") as archive:
                    archive.add(subject, subject.name)
            else:  # Here only the archive's own name says whose walks these are.
                with zipfile.ZipFile(file, "w") as archive:
                    for path in subject.rglob("*.png"):
                        archive.write(path, path.relative_to(subject))
            outer.writestr(f"{subject.name}.{inner}", file.getvalue())


@pytest.mark.parametrize("inner", ["tar.gz", "zip"])
@pytest.mark.parametrize("letter", "AC")
def test_archives_give_the_walks_that_folders_give(letter, inner):
    for subject, name in enumerate(["fyc", "wq"] if letter == "A" else ["001", "025"]):
        for take, walk in enumerate(["00_1", "45_3"] if letter == "A" else ["fn00", "fb01"]):
            prefix = f"{name}-{walk}-" if letter == "A" else ""
            write_frames(f"folders/{name}/{walk}", prefix, subject, take)
    data = f"data=casia_{letter.lower()}"
    expected = walks_in(data, "data.root=folders")
    assert len(expected) == 4
    assert ("wq/3/45" if letter == "A" else "025/fb01") in expected

    Path("download").mkdir()
    published = f"download/GaitDataset{letter}-silh.zip"
    as_published("folders", published, inner)
    Path("download/GaitDatasetB-silh.zip").write_text("another dataset")
    shutil.unpack_archive(published, "half")
    first = sorted(Path("folders").iterdir())[0]
    shutil.copytree(first, Path("half", first.name))
    for root in (published, "download", "half"):
        assert walks_in(data, f"data.root={root}") == expected


def test_nested_and_doubled_walks_of_casia_c_are_read_once():
    write_frames("c/001/fn00", "", 0, 0)
    expected = walks_in("data=casia_c", "data.root=c")
    shutil.copytree("c/001/fn00", "c/001/001/fn00")
    for frame in [*Path("c/001/fn00").iterdir()]:
        shutil.copy(frame, frame.with_name(f"{frame.stem} (2).png"))
    write_frames("c/001/fn00/fn01", "", 0, 1)
    write_frames("c/002/002/fs00/fs00", "", 1, 0)
    found = walks_in("data=casia_c", "data.root=c")
    assert sorted(found) == ["001/fn00", "001/fn01", "002/fs00"]
    assert found["001/fn00"] == expected["001/fn00"]


def test_what_cannot_serve_is_refused_with_a_remedy(capsys):
    Path("cut.zip").write_bytes(b"PK\x03\x04 and no more")
    assert "experiment=gei_plus" in refusal(capsys, "train", "data=casia_a", "data.root=.")
    args = ["prepare", GEI_PLUS, "data=casia_c"]
    assert "001/fn00/057.png" in refusal(capsys, *args, "data.root=.")
    assert "cut off" in refusal(capsys, *args, "data.root=cut.zip")


@pytest.fixture(scope="module")
def casia_a(unpacked):
    return ["data=casia_a", f"data.root={unpacked('casia') / 'GaitDatasetA-silh'}"]


@pytest.mark.slow
def test_real_strides_agree_in_every_view(casia_a):
    store = store_of(GEI_PLUS, *casia_a)
    seconds = np.diff(store.cycles["span"])[:, 0]
    strides = defaultdict(list)
    for at, walk in enumerate(store.walks):
        stride = np.nan if walk.partial else np.median(seconds[store.owner == at])
        strides[walk.label.view].append(stride)
    side = np.nanmedian(np.reshape(strides["00"], (20, 4)), axis=1, keepdims=True)
    for view in ("00", "45", "90"):
        assert (np.abs(np.reshape(strides[view], (20, 4)) / side - 1) < 0.2).mean() >= 0.95


@pytest.mark.slow
def test_gei_plus_knows_real_people_across_views_and_serves_everywhere(casia_a, tmp_path):
    metrics = run("train", tmp_path / "run", GEI_PLUS, *casia_a, *QUIET)
    assert metrics["probes/walk"] == 60
    assert metrics["rank1/walk/same_view"] >= 0.98
    assert metrics["rank1/walk"] >= 0.66  # A linear model on the GEI's pixels has 0.58.

    model, root = load_model(tmp_path / "run"), Path(casia_a[1].partition("=")[2])
    gallery = Gallery("people.npz", model)
    gallery.enroll_all((name, root / name / "00_1") for name in ("wq", "xch", "zl"))
    answer = gallery.identify(root / "xch" / "00_3")
    assert answer.ranking[0].person == "xch"
    explain(model, answer, "why.png")
    assert Image.open("why.png").width > 300

    export_onnx(model, "model.onnx")
    walk = model.read_walk(root / "zl" / "45_2")
    inputs = {name: batch.numpy() for name, batch in model.templates(walk).items()}
    (vectors,) = onnx_session("model.onnx").run(None, inputs)
    np.testing.assert_allclose(vectors, model.embed_cycles(walk), atol=1e-4)
