"""The field's five large datasets: their protocols by outside figures, and their layout."""

import csv
import gc
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import gsi_lightning as gsi
from gsi_lightning.data import cache
from gsi_lightning.errors import InputError
from gsi_lightning.skeleton.topology import JOINTS, LAYOUTS
from tests.helpers import QUIET, aligned_masks, refusal, run, skeleton
from tests.helpers import gsi as command

CCPG = ("cl", "up", "dn", "bg")
SUSTECH = ("nm", "bg", "cl", "cr", "ub", "uf", "oc", "nt")


def by_condition(key, conditions, values):
    return {key.format(name): value for name, value in zip(conditions, values, strict=True)}


FIGURES = {  # by OpenGait's evaluator, commit 0efafd4
    "ou_mvlp": {"rank1/walk": 74.853},
    "gait3d": by_condition(
        "{}/walk",
        ("rank1", "rank5", "rank10", "map", "minp"),
        (66.917, 87.218, 88.722, 54.677, 33.157),
    ),
    "grew": by_condition("rank{}/walk", (1, 5, 10, 20), (43.21, 68.64, 77.35, 87.46)),
    "ccpg": by_condition("rank1/walk/{}", CCPG, (80.437, 67.940, 70.044, 70.555))
    | by_condition("rank1/walk/{}/all_views", CCPG, (80.927, 68.652, 70.621, 71.002))
    | by_condition("rank1/walk/{}/pooled", CCPG, (92.332, 82.445, 88.571, 88.535))
    | by_condition("map/walk/{}", CCPG, (66.877, 67.981, 68.387, 70.036))
    | by_condition("minp/walk/{}", CCPG, (23.525, 36.305, 34.531, 36.202)),
    "sustech1k": {"rank1/walk": 66.634, "rank5/walk": 90.96}
    | by_condition(
        "rank1/walk/{}", SUSTECH, (66.467, 65.739, 68.849, 68.947, 65.768, 65.142, 64.824, 67.840)
    ),
}


@pytest.mark.parametrize("name", FIGURES)
def test_every_outside_figure_is_reproduced(shared, name):
    file = shared / "scoring" / f"{name}.npz"
    args = [f"embeddings={file}", f"data={name}", "distance=euclidean", *QUIET]
    if file.with_suffix(".json").exists():
        args.append(f"data.partition={file.with_suffix('.json')}")
    metrics = run("evaluate", Path("run"), *args)
    found = {key: 100 * metrics[key] for key in FIGURES[name]}
    assert found == pytest.approx(FIGURES[name], abs=0.01)
    tallies = json.loads(Path("run/run.json").read_text())["scores"]["details"]["walk"]["subjects"]
    hits, probes = np.sum(list(tallies.values()), axis=0)
    assert hits / probes == pytest.approx(metrics["rank1/walk"])


def coco(subject, take):
    """A flat pose in pixels with confidences, as FastPoseGait stores it."""
    joints = skeleton(subject, take, strides=1.5)
    names = [name if name in JOINTS else "head" for name in LAYOUTS["coco17"]]
    points = joints[:, [JOINTS.index(name) for name in names], :2] * (100, -100) + (400, 300)
    return np.concatenate([points, np.full((*points.shape[:2], 1), 0.9)], axis=2)


def save(path, array):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(array))


def write_set(root, sequences, make=aligned_masks, name="{view}.pkl"):
    for take, (subject, walk, view) in enumerate(sequences):
        number = int(subject.removesuffix("train"))
        save(Path(root, subject, walk, view, name.format(view=view)), make(number, take))


def grid(subjects, walks, views):
    return [(subject, walk, view) for subject in subjects for walk in walks for view in views]


SHORT = ["trainer.max_steps=2", "sampling.batch_size=4", "sampling.per_subject=2", *QUIET]
GAITBASE = ["experiment=gaitbase", "backbone.width=2", "sampling.window=4", *SHORT]
OU_MVLP = grid(["00001", "00002", "00003", "00004", "10307"], ["00", "01"], ["000", "090"])


def test_ou_mvlp_keeps_its_pixels_and_scores_a_walk_that_shows_no_step():
    write_set("ou", OU_MVLP)
    save("ou/00002/00/000/000.pkl", aligned_masks(2, 99)[:1].repeat(3, axis=0))
    data = gsi.dataset("ou_mvlp", root="ou")
    _, datamodule = gsi.build(data, experiment="gaitbase", overrides=["backbone.width=2"])
    assert datamodule.subjects == ["00001", "00003"]
    first = datamodule.store.tensors(np.array([0]))["silhouettes"][0]
    np.testing.assert_array_equal(first, aligned_masks(1, 0)[..., 10:-10])

    for model in (GAITBASE, ["experiment=gei_plus", *QUIET]):
        folder = Path(model[0].replace("=", "_"))
        metrics = run("train", folder, *model, "data=ou_mvlp", "data.root=ou")
        assert metrics["probes/walk"] == 6
        assert not json.loads((folder / "run.json").read_text())["scores"]["missed"]


def test_poses_of_18_joints_give_what_17_do_and_a_file_is_read_as_in_the_dataset():
    def with_neck(subject, take):
        poses, names = coco(subject, take), LAYOUTS["coco17"]
        neck = poses[:, 5:7].mean(axis=1)
        columns = [poses[:, names.index(n)] if n in names else neck for n in LAYOUTS["coco18"]]
        return np.stack(columns, axis=1)

    write_set("17", OU_MVLP, coco)
    write_set("18", OU_MVLP, with_neck)
    run("train", Path("run"), "experiment=gaitgraph2", *SHORT, "data=ou_mvlp", "data.root=17")
    assert command("export", "checkpoint=run", "what=embeddings", "data.root=18", *QUIET) == 0
    alone = gsi.load_model("run").embed_cycles("17/00001/00/000/000.pkl")
    np.testing.assert_allclose(np.load("embeddings.npz")["embedding"][:1], alone, atol=1e-4)


def test_missing_joints_and_empty_frames_cost_no_sequence():
    write_set("ou", OU_MVLP, coco)
    damaged = coco(2, 50)
    damaged[3], damaged[:, 15], damaged[5, 11] = 0, 0, np.nan
    save("ou/00002/00/000/000.pkl", damaged)
    save("ou/00004/00/000/000.pkl", coco(4, 51)[:1])
    data = gsi.dataset("ou_mvlp", root="ou")
    store = gsi.build(data, experiment="gaitgraph2")[1].store
    assert store.usable.all()
    assert np.isfinite(store.frames["poses"]).all()
    poses = store.tensors(np.array([4]))["poses"][0]
    assert not poses[3].any()
    assert not poses[:, JOINTS.index("left_ankle")].any()
    assert poses[0, JOINTS.index("head"), 1] == pytest.approx(0.7, abs=0.15)


def test_grew_writes_a_submission_in_which_a_gallery_walk_finds_its_subject():
    write_set("grew", grid(["00001train", "00002train"], ["00"], ["aB1", "Ab1"]))
    write_set("grew", [(f"0000{at}", f"0{n}", f"s{at}{n}") for at in (3, 4, 5) for n in (1, 2)])
    for place, source in (("probe/03/Xy9", "00004/02/s42"), ("03/xY9", "00005/01/s51")):
        (file,) = Path("grew", source).iterdir()
        save(f"grew/{place}/sils.pkl", pickle.loads(file.read_bytes())[:-1])
    save("grew/probe/03/broken/broken.pkl", "text")
    metrics = run("train", Path("run"), *GAITBASE, "data=grew", "data.root=grew")
    assert metrics["probes/walk"] == 3
    with Path("run/submission.csv").open(encoding="ascii") as file:
        rows = {row["videoId"]: row["rank1"] for row in csv.DictReader(file)}
    assert rows == {"Xy9": "4", "xY9": "5", "broken": "3"}


def test_the_right_pickle_is_taken_from_a_folder_of_several():
    walks = grid(["0000", "0001", "0002", "0003", "0004"], ["00-nm", "01-nm-bg"], ["000", "090"])
    write_set("sus", walks, name="06-{view}-Camera-Sils_aligned.pkl")
    write_set("sus", walks, coco, name="03-{view}-Camera-Pose.pkl")
    write_set("sus", walks, lambda *_: np.ones((5, 64, 64), np.uint8), "02-{view}-LiDAR.pkl")
    Path("p.json").write_text(json.dumps({"TRAIN_SET": [0, 2, 9], "TEST_SET": ["0001", "0003"]}))
    data = ["data=sustech1k", "data.root=sus", "data.partition=p.json"]
    for model in (GAITBASE, ["experiment=gaitgraph2", *SHORT]):
        metrics = run("train", Path(model[0][11:]), *model, *data)
        assert [metrics[f"probes/walk{name}"] for name in ("", "/nm", "/bg")] == [4, 4, 4]
    os.chdir("sus")
    assert run("evaluate", Path("../again"), "checkpoint=../gaitgraph2", *QUIET) == metrics


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["data=gait3d", "data.root=ou"], "data.partition=FILE"),
        (["data=gait3d", "data.root=ou", "data.partition=p.json"], "no PROBE_SET"),
        (["data=ou_mvlp", "data.root=ou", "data.partition=absent.json"], "check the path"),
        (["data=ou_mvlp", "data.root=ou", "data.partition=comma.json"], "not JSON at line 2"),
        (["data=ou_mvlp", "data.root=ou", "data.partition=both.json"], "subject 2 in both"),
        (["data=ou_mvlp", "data.root=ou", "data.partition=p.json"], "none of the subjects"),
        (["data=ou_mvlp", "data.root=ou/00001"], "<subject>/<type>/<view>"),
        (["data=ou_mvlp", "data.root=."], "<subject>/<type>/<view>"),
        (["data=ou_mvlp", "data.root=ou", "representation=skeleton_maps"], "holds no poses"),
    ],
)
def test_a_wrong_root_or_partition_is_named(capsys, args, cause):
    write_set("ou", OU_MVLP[:8])
    Path("p.json").write_text('{"TRAIN_SET": ["1"], "TEST_SET": ["7"]}', "utf-16")
    Path("comma.json").write_text('{"TRAIN_SET": ["1"],\n "TEST_SET": ["7",]}')
    Path("both.json").write_text('{"TRAIN_SET": ["1", "002"], "TEST_SET": ["2"]}')
    assert cause in refusal(capsys, "train", *GAITBASE, *args)


def test_a_warm_start_opens_few_folders_and_prepare_opens_all(monkeypatch):
    monkeypatch.setattr(cache, "MAX_OPENED_FOLDERS", 4)
    write_set("ou", OU_MVLP)

    def lengths():
        data = gsi.dataset("ou_mvlp", root="ou")
        store = gsi.build(data, experiment="gaitbase", overrides=["backbone.width=2"])[1].store
        return store.lengths(np.arange(1, 3)).tolist()

    before = lengths()
    save("ou/00001/00/090/090.pkl", aligned_masks(1, 70)[:5])  # It is written over.
    assert lengths() == before
    assert command("prepare", "experiment=gaitbase", "data=ou_mvlp", "data.root=ou") == 0
    assert lengths() == [5, before[1]]
    save("ou/00001/01/000/0.pkl", aligned_masks(1, 71)[:6])  # It is added.
    assert lengths() == [5, 6]


@pytest.mark.parametrize("running", [True, False])
def test_the_garbage_collector_is_left_as_it_was_even_after_an_error(running):
    data = gsi.dataset("ou_mvlp", root="absent")
    if not running:
        gc.disable()
    try:
        with pytest.raises(InputError, match="not a folder"):
            gsi.build(data, experiment="gaitbase", overrides=["backbone.width=2"])
        assert gc.isenabled() == running
    finally:
        gc.enable()
