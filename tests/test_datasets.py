import http.server
import os
import pickle
import shutil
import tarfile
import threading
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.workers import isolated_map
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.synthetic import camera
from tests.helpers import (
    QUICK,
    QUIET,
    SMALL_NET,
    as_table,
    gsi,
    recipe_of,
    refusal,
    run,
    skeleton,
    store_of,
    stroll,
    write_people,
)

FAST = [*QUICK, *QUIET, *SMALL_NET]
FAST_GEI = [*(arg for arg in FAST if arg != "size=2"), "representation=gei"]
CASIA_WALKS = [(s, w) for s in (1, 2, 75, 76) for w in ("nm-01", "nm-05")]


def prepared(*args):
    """The store, and each walk's first template."""
    store = store_of(*args)
    (draw,) = recipe_of(*args).model.representations().values()
    firsts = np.unique(store.owner, return_index=True)[1]
    return store, draw(to_tensors(store.cycles[firsts])).numpy()


def coco_poses(subject, take):
    joints = skeleton(subject, take, fps=25)
    picked = [body.JOINTS.index(n) if n in body.JOINTS else 0 for n in body.LAYOUTS["coco17"]]
    pixels = camera.perspective(joints)[:, picked] * -400 + 160
    return np.concatenate([pixels, np.full((*pixels.shape[:2], 1), 0.9)], -1).astype(np.float32)


@pytest.fixture(scope="module")
def casia(tmp_path_factory):
    """The same simulated walks in each of CASIA-B's forms but video."""
    root = tmp_path_factory.mktemp("casia")
    rows = ["image_name," + ",".join(f"{j}_{v}" for j in body.LAYOUTS["coco17"] for v in "xyc")]

    def place(form, *parts):
        (path := root.joinpath(form, *parts)).parent.mkdir(parents=True, exist_ok=True)
        return path

    for take, (number, walk) in enumerate(CASIA_WALKS):
        subject, name = f"{number:03}", f"{number:03}-{walk}-090"
        packed = camera.film(stroll(number, take, fps=25), 90, False, False)
        masks, poses = np.unpackbits(packed, axis=-1) * 255, coco_poses(number, take)
        for frame, (mask, pose) in enumerate(zip(masks, poses, strict=True), 20):
            image = Image.fromarray(np.pad(mask, [(70, 50), (240 - 2 * frame, 2 * frame)]))
            image.save(place("silhouettes", subject, walk, "090", f"{name}-{frame:03}.png"))
            rows.append(",".join([f"./{name}/{frame:06}.jpg", *map(str, pose.ravel())]))
        squares = (Image.fromarray(np.pad(mask, [(0, 0), (20, 20)])) for mask in masks)
        small = np.stack([square.resize((64, 64)) for square in squares])
        place("opengait", subject, walk, "090", "090.pkl").write_bytes(pickle.dumps(small))
        place("fastposegait", subject, walk, "090", "090.pkl").write_bytes(pickle.dumps(poses))
        energy = Image.fromarray(masks.mean(axis=0).astype(np.uint8)).resize((160, 240))
        energy.save(place("geis", subject, walk, f"{name}.png"))
    for part in ("coco", "test"):  # They overlap, and hold broken rows.
        place("gaitgraph", f"casia-b_pose_{part}.csv").write_text("\n".join([*rows, "./x.jpg,1"]))
    for folder in (root / "silhouettes").iterdir():
        with tarfile.open(place("archives", f"{folder.name}.tar.gz"), "w:gz") as archive:
            archive.add(folder, folder.name)
    return root


@pytest.mark.parametrize(
    ("form", "reference", "tolerance"),
    [
        ("silhouettes", "archives", 0),
        ("archives", "silhouettes", 0),
        ("opengait", "silhouettes", 0.02),
        ("geis", "silhouettes", 0.02),
        ("fastposegait", "gaitgraph", 1e-4),
        ("gaitgraph", "fastposegait", 1e-4),
    ],
)
def test_each_casia_b_form_trains_and_gives_the_same_templates(
    casia, tmp_path, form, reference, tolerance
):
    args = FAST if form in ("fastposegait", "gaitgraph") else FAST_GEI
    metrics = run("train", tmp_path, "experiment=paper_casia_b", f"data.root={casia / form}", *args)
    assert metrics["probes/walk"] == 2
    shown = [arg for arg in args if arg.startswith("representation")]
    own, other = (
        prepared("data=casia_b", f"data.root={casia / f}", *shown)[1] for f in (form, reference)
    )
    assert len(own) == len(CASIA_WALKS)
    assert np.abs(own - other).mean() <= tolerance


def test_a_form_that_cannot_give_the_representation_says_what_is_needed(casia, capsys):
    message = refusal(capsys, "train", "data=casia_b", f"data.root={casia / 'opengait'}")
    assert "opengait (8)" in message
    assert "videos or fastposegait or gaitgraph" in message


def test_gsi_plus_runs_on_2d_poses(casia, tmp_path):
    args = ["experiment=gsi_plus", "data=casia_b", f"data.root={casia / 'gaitgraph'}"]
    assert run("train", tmp_path, *args, *QUICK, *QUIET)["rank1/walk"] == 1


def test_the_gridds_stand_in_is_a_closed_set_that_stops_early(unpacked, tmp_path):
    root = unpacked("kinect2") / "gridds_layout"
    args = ["experiment=paper_gridds", f"data.root={root}", *QUIET, *SMALL_NET]
    metrics = run("train", tmp_path, *args)
    assert metrics["probes/walk"] == 20
    assert metrics["accuracy/cycle"] >= 0.9
    epochs = next(tmp_path.glob("logs/*/metrics.csv")).read_text().splitlines()[1:]
    assert 10 < len(epochs) < 100
    assert run("evaluate", tmp_path / "again", f"checkpoint={tmp_path}", *QUIET) == metrics


def test_kgbd_gives_its_protocol_and_drops_its_duplicate(unpacked, tmp_path, capsys):
    args = ["experiment=body_size", "data=kgbd", f"data.root={unpacked('kgbd')}", *QUIET]
    metrics = run("train", tmp_path, *args)
    assert metrics["probes/walk"] == 201
    assert metrics["probes/cycle"] >= 2100
    assert metrics["rank1/cycle"] > 0.35  # Median bone lengths with LDA are known to give 0.395.
    assert "Person064/5.txt: dropped as a duplicate" in capsys.readouterr().err


def test_kgbd_is_downloaded_once_and_only_its_walks_are_kept(tmp_path, capsys):
    joints = [zip(body.JOINTS, frame, strict=True) for frame in skeleton()]
    text = "".join(f"{name};{x};{y};{z}\n" for frame in joints for name, (x, y, z) in frame)
    with zipfile.ZipFile("repository.zip", "w") as archive:
        archive.writestr("KinectGait-1/Data/Person001/1.txt", text)
        archive.writestr("../outside.txt", "")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base = f"+data.url='http://127.0.0.1:{server.server_port}"
        args = ["prepare", "data=kgbd", "cache_dir=cache"]
        assert "data.root=PATH" in refusal(capsys, *args, f"{base}/absent.zip'")
        assert gsi(*args, f"{base}/repository.zip'") == 0
        server.shutdown()
    assert "Downloading KGBD" in capsys.readouterr().err
    assert gsi(*args, f"{base}/repository.zip'") == 0
    assert [path.name for path in tmp_path.rglob("*.txt")] == ["1.txt"]


def entries():
    return {path: path.stat().st_mtime_ns for path in Path("cache/walks").rglob("*.npz")}


def test_a_changed_file_invalidates_only_its_own_entry_and_a_radius_none():
    root = write_people(Path("walks"), range(3))
    args = ["data=folder", "data.root=walks", "cache_dir=cache"]
    store, before = prepared(*args)
    stamps, written = entries(), store.path.stat().st_mtime_ns
    assert prepared(*args, "radius=3")[0].path.stat().st_mtime_ns == written
    (root / "p1" / "w1.csv").write_text(as_table(skeleton(9)))
    _, after = prepared(*args)
    assert len(entries().items() - stamps.items()) == 1
    assert (before != after).any(axis=(1, 2, 3)).nonzero()[0].tolist() == [4]


def test_a_damaged_cache_is_made_again():
    write_people(Path("walks"), range(2))
    args = ["data=folder", "data.root=walks", "cache_dir=cache"]
    store, before = prepared(*args)
    for at, path in enumerate([store.path, *entries()]):
        content = path.read_bytes()
        path.write_bytes(content[:100] if at % 2 else content[:900] + bytes(500) + content[1400:])
    np.testing.assert_array_equal(prepared(*args)[1], before)


def test_bad_walks_are_named_and_stop_no_other(tmp_path, capsys):
    root = write_people(Path("walks"))
    (root / "p5" / "w1.csv").write_text("left_knee_x")
    (root / "p5" / "w2.csv").write_text(as_table(skeleton()[[0] * 60]))
    shutil.copy(root / "p0" / "w0.csv", root / "p4" / "w3.csv")
    metrics = run("train", tmp_path / "run", "data=folder", "data.root=walks", *FAST)
    assert metrics["probes/walk"] == 4
    assert metrics["rank1/walk"] <= 0.5
    log = capsys.readouterr().err
    assert "w1.csv (p5/w1): it holds no coordinates" in log
    assert "w2.csv (p5/w2): no gait cycle" in log
    assert "p4/w3.csv: dropped as a duplicate of walks/p0/w0.csv" in log


@pytest.mark.parametrize("name", ["kgbd", "casia_b", "gridds", "kth", "folder"])
def test_missing_and_empty_folders_are_named(name, capsys):
    Path("empty").mkdir()
    for root in ("absent", "empty"):
        assert root in refusal(capsys, "train", f"data={name}", f"data.root={root}")


def test_a_wrong_unit_does_not_train_in_silence(people, capsys):
    args = ["data=folder", f"data.root={people}", "data.unit=mm"]
    assert "set data.unit=m" in refusal(capsys, "train", *args)


def test_a_manifest_from_a_spreadsheet_under_an_awkward_path(tmp_path):
    root = write_people(tmp_path / "Étude 1, v=2", range(4))
    splits = [["Train"] * 3] * 2 + [["Probe", "Probe", "Gallery"]] * 2
    rows = [f"p{s}\\w{w}.csv;Zoë {s};{splits[s][w]}" for s in range(4) for w in range(3)]
    text = "\r\n".join(["Walks;;", "", "Path; Subject;Split", *rows, ";;"])
    (root / "Manifest.csv").write_text(text, encoding="cp1252")
    folder = tmp_path / "é, a=b"
    metrics = run("train", folder, "data=folder", f"data.root={root}", f"cache_dir={root}.c", *FAST)
    assert metrics["probes/walk"] == 4
    assert "Zoë 3" in (folder / "tables" / "subjects.csv").read_text(encoding="utf-8")
    assert run("evaluate", tmp_path / "again", f"checkpoint={folder}", *QUIET) == metrics


def test_nothing_is_written_into_the_dataset(tmp_path):
    root = write_people(Path("walks"))
    before = {path: path.stat().st_mtime_ns for path in [root, *root.rglob("*")]}
    run("train", tmp_path / "run", "data=folder", "data.root=walks", *FAST)
    assert {path: path.stat().st_mtime_ns for path in [root, *root.rglob("*")]} == before


def test_a_crashing_worker_costs_one_item():
    def fragile(number):
        return os._exit(1) if number == 3 else 2 * number

    assert [*isolated_map(fragile, range(7), workers=2, chunk=2)] == [0, 2, 4, None, 8, 10, 12]


def test_a_file_that_changes_but_keeps_its_size_is_read_again():
    root = write_people(Path("walks"), range(2))
    args = ["data=folder", "data.root=walks", "cache_dir=cache"]
    before = prepared(*args)[0].walks[0].content
    path = root / "p0" / "w0.csv"
    path.write_text(path.read_text().replace("1,", "2,"))
    assert prepared(*args)[0].walks[0].content != before
