"""Other tools' files give the walk that was written into them."""

import json
import pickle
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from gsi_lightning import InputError, read_walk, read_walks
from gsi_lightning.skeleton.topology import HEAD, HIP_CENTER, JOINTS
from gsi_lightning.sources.datasets.casia_b import CasiaB
from gsi_lightning.sources.datasets.layout import labelled_walks, walks_under
from gsi_lightning.sources.formats.pose_json import MAX_JSON_BYTES
from gsi_lightning.sources.source import Request
from tests import pose_files as write
from tests.helpers import aligned_masks, as_table, skeleton, stroll
from tests.pose_files import SIZE, assert_is, in_order, pixels

FLAT, SOLID = pixels(), skeleton()
OTHER = pixels(1, view=270) + np.array([0, 40])  # walks the other way, and crosses the first


def text_file(name, text):
    Path(name).write_text(text)
    return name


FLAT_FILES = {
    "openpose": lambda: write.openpose("out", FLAT),
    "openpose, in a folder that ends in .json": lambda: write.openpose("out.json", FLAT),
    "openpose, coco": lambda: write.openpose("out", FLAT, order=write.COCO_18),
    "pose2sim's frames": lambda: write.openpose("out", FLAT, order=write.HALPE),
    "alphapose": lambda: write.alphapose("a.json", FLAT),
    "alphapose, coco": lambda: write.alphapose("a.json", FLAT, order=write.COCO, tracked=True),
    "mmpose": lambda: write.mmpose("a.json", FLAT),
    "mmpose, whole body": lambda: write.mmpose("a.json", FLAT, order=write.WHOLE_BODY),
    "mmpose, named": lambda: write.mmpose(
        "a.json",
        FLAT,
        order=f"Top Neck LEar REar {write.LIMBS}",
        names=f"head neck left_ear right_ear {write.LIMBS}".split(),
    ),
    "ultralytics": lambda: write.ultralytics("labels", FLAT),
    "ultralytics, score": lambda: write.ultralytics("labels", FLAT, extras=" 0.93"),
    "ultralytics, x and y": lambda: write.ultralytics("labels", FLAT, with_scores=False),
    "ultralytics, joined": lambda: text_file("a.txt", "".join(write.label_frames(FLAT))),
    "deeplabcut": lambda: write.deeplabcut("a.csv", FLAT),
    "sports2d, pixels": lambda: write.trc("a.trc", write.scored(FLAT, 0)),
    "sports2d, metres": lambda: write.trc("a.trc", write.scored(SOLID[..., :2], 0)),
}


@pytest.mark.parametrize("name", FLAT_FILES)
def test_2d_files(name):
    (walk,) = read_walks(FLAT_FILES[name](), image_size=SIZE)
    assert (walk.recording.person, walk.recording.part, walk.recording.problem) == ("", "", "")
    assert_is(walk, FLAT)


def named(*header_rows):
    return write.table("a.csv", header_rows, SOLID.reshape(len(SOLID), -1))


def for_each_joint(*cells, names=JOINTS):
    return [cell.format(name) for name in names for cell in cells]


CLIPPED_PARTS = ("Should", "Elb", "Wri", "Hip", "Kne", "Ank")
CLIPPED = [*JOINTS[:5], *(part + side for side in "LR" for part in CLIPPED_PARTS)]
SOLID_FILES = {
    "trc": lambda: write.trc("a.trc", SOLID),
    "trc, mm": lambda: write.trc("a.trc", SOLID * 1000, unit="mm"),
    "azure": lambda: write.azure("a.json", SOLID),
    "mmpose": lambda: write.mmpose("a.json", SOLID[..., [0, 2, 1]] * (-1, 1, 1), order=write.H36M),
    "prefix": lambda: named(for_each_joint("body_{}_x", "body_{}_y", "body_{}_z")),
    "suffix": lambda: named(for_each_joint("{}.Pos.X", "{}.Pos.Y", "{}.Pos.Z")),
    "named once": lambda: named(for_each_joint("{} X", " Y", " Z")),
    "clipped": lambda: named(for_each_joint("{} X", "Y", "Z", names=CLIPPED)),
    "no axes": lambda: named(for_each_joint("{}", "", "")),
    "three rows": lambda: named(for_each_joint("Ann:{}", "", ""), ["X", "Y", "Z"] * 17, ["m"] * 51),
}


@pytest.mark.parametrize("name", SOLID_FILES)
def test_3d_files(name):
    assert_is(read_walk(SOLID_FILES[name]()), SOLID)


def test_a_files_own_clock_is_used():
    fast = skeleton(fps=60)
    assert_is(read_walk(write.trc("a.trc", fast, fps=60)), fast, fps=60)
    assert_is(read_walk(write.azure("a.json", fast, fps=60)), fast, fps=60)


@pytest.mark.parametrize(
    ("layout", "order"),
    [("body25", write.BODY_25), ("halpe26", write.HALPE), ("3dhp17", write.MPI_3DHP)],
)
def test_layouts_of_arrays(layout, order):
    assert_is(read_walk(in_order(SOLID, order), joints=layout), SOLID)


def test_a_mistaken_layout_is_told_the_right_one():
    with pytest.raises(InputError, match=r"data\.joints=body25"):
        read_walk(in_order(FLAT, write.BODY_25), joints="kinect25")


def test_a_skeleton_without_a_head_gets_a_hidden_one():
    walk = read_walk(write.trc("a.trc", SOLID, order=f"Neck Hip {write.LIMBS}"))
    assert_is(walk, SOLID, first_joint=2)
    assert_is(walk, SOLID, atol=0.08)
    assert walk.cycles()["hidden"][..., HEAD].all()


def test_names_of_the_users_own_take_a_list():
    path = write.deeplabcut("a.csv", FLAT, names=[f"point{c}" for c in "abcdefghijklm"])
    with pytest.raises(InputError, match=r"such as pointa.*data\.joints"):
        read_walk(path)
    assert_is(read_walk(path, joints=f"head {write.LIMBS}".split()), FLAT)


@pytest.mark.parametrize(("unit", "metres"), [("ft", 0.3048), ("in", 0.0254)])
def test_feet_and_inches(unit, metres):
    with pytest.raises(InputError, match=f"; set data.unit={unit} "):
        read_walk(SOLID / metres, joints="gsi17")
    assert_is(read_walk(SOLID / metres, joints="gsi17", unit=unit), SOLID)


CROWDS = {
    "openpose": (lambda *walks: write.openpose("out", *walks), ["1", "2"]),
    "alphapose": (lambda *walks: write.alphapose("a.json", *walks), ["1", "2"]),
    "tracked": (lambda *walks: write.alphapose("a.json", *walks, tracked=True), ["4", "5"]),
    "mmpose": (lambda *walks: write.mmpose("a.json", *walks), ["1", "2"]),
    "ultralytics": (lambda *walks: write.ultralytics("out", *walks), ["1", "2"]),
    "ultralytics, tracked": (lambda *w: write.ultralytics("out", *w, extras=" 0.8 {}"), ["4", "5"]),
    "deeplabcut": (lambda *walks: write.deeplabcut("a.csv", *walks), ["ind_1", "ind_2"]),
}


@pytest.mark.parametrize("name", CROWDS)
def test_people_who_cross_keep_their_walks_and_a_ghost_gets_none(name):
    writer, ids = CROWDS[name]
    path = writer(FLAT, OTHER, pixels(2)[:6] * (1, -1) + (500, 800))
    first, second = read_walks(path, image_size=SIZE)
    assert [first.recording.person, second.recording.person] == ids
    assert first.recording.part != second.recording.part
    assert_is(first, FLAT)
    assert_is(second, OTHER)
    (picked,) = read_walks(path, image_size=SIZE, track=ids[1])
    assert_is(picked, OTHER)
    with pytest.raises(InputError, match=f"among track {ids[0]} .*, track {ids[1]} "):
        read_walks(path, image_size=SIZE, track="99")


def test_azure_kinects_ids_keep_people_apart():
    walks = read_walks(write.azure("a.json", SOLID, skeleton(1, view=270)))
    assert [walk.recording.person for walk in walks] == ["4", "5"]
    assert_is(walks[1], skeleton(1, view=270))


def test_people_side_by_side_in_columns():
    header = [f"p{who}_{name}_{axis}" for who in (1, 2) for name in JOINTS for axis in "xy"]
    values = np.concatenate([FLAT, FLAT[::-1]], axis=1).reshape(len(FLAT), -1)
    assert_is(read_walk(write.table("a.csv", [header], values), track="p2"), FLAT[::-1])


def test_each_name_in_a_folder_is_a_walk():
    write.openpose("out", FLAT, name="take1")
    write.openpose("out", OTHER, name="take2")
    first, second = read_walks("out")
    assert (first.recording.part, second.recording.part) == ("take1", "take2")
    assert_is(first, FLAT)
    assert_is(second, OTHER)
    assert_is(read_walk("out", track="take2"), OTHER)


def test_empty_frames_missing_joints_and_a_damaged_file_cost_no_cycle():
    walk = FLAT.copy()
    walk[40:42] = walk[60:62, JOINTS.index("left_hip")] = np.nan
    write.openpose("out", walk)
    Path("out/clip_000000000020_keypoints.json").write_text('{"version":1.3,"peo')
    found = read_walk("out")
    assert "clip_000000000020" in found.recording.problem
    assert len(found.recording.time) == len(FLAT) - 3
    assert_is(found, FLAT, atol=0.04)
    assert_is(read_walk(write.ultralytics("labels", walk), image_size=SIZE), FLAT, atol=0.04)


def test_deeplabcuts_guesses_in_an_empty_scene_are_no_poses():
    guesses = np.random.default_rng(0).uniform(0, 1000, (200, 17, 2))
    scores = np.r_[np.full(len(FLAT), 0.9), np.full(200, 0.1)][:, None]
    assert_is(read_walk(write.deeplabcut("a.csv", np.r_[FLAT, guesses], scores=scores)), FLAT)


def test_frames_of_somebody_else_are_left_out_and_counted():
    mixed, is_other = FLAT.copy(), np.arange(len(FLAT)) % 12 >= 9
    mixed[is_other] = (FLAT * 0.9 + (-400, 0))[is_other]
    np.save("a.npy", mixed)
    for path in ("a.npy", text_file("a.csv", as_table(mixed))):
        found = read_walk(path, joints="gsi17").recording
        assert found.problem.startswith(f"{is_other.sum()} of its {len(FLAT)} frames")
        np.testing.assert_allclose(found.time * 30, np.flatnonzero(~is_other))


def test_a_jump_in_a_table_starts_another_person_only_if_the_bones_differ():
    (walk,) = read_walks(text_file("a.csv", as_table(np.r_[SOLID, skeleton(0, take=1)])))
    assert len(walk.recording.time) > len(SOLID)
    first, second = read_walks(text_file("a.csv", as_table(np.r_[SOLID, skeleton(1)])))
    assert (first.recording.person, second.recording.person) == ("1", "2")
    assert_is(first, SOLID)
    np.testing.assert_allclose(second.recording.points, skeleton(1), atol=1e-4)


def test_a_sensors_noise_and_skips_make_no_second_person():
    passes = np.r_[SOLID, SOLID * 1.06]
    passes += np.random.default_rng(0).normal(0, 0.02, passes.shape)
    passes[30:33] += passes[90, HIP_CENTER] - passes[30, HIP_CENTER]
    (walk,) = read_walks(text_file("a.csv", as_table(passes)))
    assert (len(walk.recording.time), walk.recording.problem) == (len(passes), "")


def test_gaitgraphs_table_keeps_its_people_apart():
    header = [
        "image_name",
        *for_each_joint("{}_x", "{}_y", "{}_c", names=write.COCO.lower().split()),
    ]
    rows = [
        [f"./{subject}-nm-01-090/{at:06}.jpg", *map(str, frame.ravel())]
        for subject, walk in (("001", FLAT), ("002", OTHER))
        for at, frame in enumerate(write.scored(in_order(walk, write.COCO)))
    ]
    first, second = read_walks(write.table("a.csv", [header, *rows], []))
    assert (first.recording.person, second.recording.person) == ("001", "002")
    assert_is(second, OTHER, fps=25)


def test_casia_b_reads_each_pickle_by_its_own_shape():
    folder = Path("root/001/nm-01/090")
    folder.mkdir(parents=True)
    (folder / "0_pose.pkl").write_bytes(pickle.dumps(write.scored(in_order(FLAT, write.COCO_18))))
    (folder / "1_sil.pkl").write_bytes(pickle.dumps(aligned_masks()))
    for need, name in (("silhouette", "1_sil.pkl"), ("skeleton", "0_pose.pkl")):
        (clip,) = CasiaB(root="root").clips(Request(frozenset({need}), Path()))
        assert clip.path.name == name
    (found,) = clip.reader.read(clip.path)
    knee = found.points[:, found.layout.index("left_knee")]
    np.testing.assert_allclose(-knee, FLAT[:, JOINTS.index("left_knee")], atol=1e-2)


def huge_json():
    with open("a.json", "wb") as file:
        file.truncate(MAX_JSON_BYTES + 1)
    return "a.json"


REFUSALS = {
    "TRC or CSV": lambda: text_file("a.c3d", ""),
    "world positions": lambda: text_file("a.bvh", "HIERARCHY"),
    "data.image_size": lambda: write.ultralytics("a", FLAT),
    "give its folder": lambda: next(Path(write.openpose("a", FLAT[:2])).iterdir()),
    "not the JSON of": lambda: write.write_json("a.json", {"fps": 30}),
    "cut off": lambda: text_file("a.json", '[{"image_id": "0.jpg", "keyp'),
    "lacks 'frame_id'": lambda: write.write_json("a.json", [{"instances": [{"keypoints": []}]}]),
    "no poses": lambda: write.openpose("a", FLAT[:9] * np.nan),
    "12 joints": lambda: write.alphapose("a.json", FLAT, order=write.LIMBS),
    "joint centres": lambda: write.trc(
        "a.trc", SOLID, "Hip LKnee RKnee", names=["SACR", "LKNE", "RKNE"]
    ),
    "over the limit": huge_json,
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_the_file_and_the_cause(cause):
    with pytest.raises(InputError, match=f"^a.*{cause}"):
        read_walks(REFUSALS[cause](), unit="m")


def test_joined_labels_of_two_people_are_refused():
    text_file("a.txt", "".join(write.label_frames(FLAT, OTHER)))
    with pytest.raises(InputError, match="several people at once"):
        read_walks("a.txt", image_size=SIZE)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("junk", [None, "x", [], {}, [[1]], -1, 1e300, float("nan")])
def test_json_with_any_value_replaced_gives_a_walk_or_a_message(junk):
    def spoiled(content):
        yield junk
        if isinstance(content, dict):
            for key, value in content.items():
                yield from (content | {key: each} for each in spoiled(value))
        elif isinstance(content, list) and content:
            yield from ([each, *content[1:]] for each in spoiled(content[0]))

    for writer, walk in ((write.alphapose, FLAT), (write.mmpose, FLAT), (write.azure, SOLID)):
        for content in spoiled(json.loads(Path(writer("a.json", walk[:3])).read_text())):
            with suppress(InputError):
                assert np.isfinite(
                    read_walk(write.write_json("b.json", content)).recording.time
                ).all()


def test_a_dataset_finds_every_format_and_passes_over_notes():
    write.openpose("root/ann/corridor", FLAT[:20])
    write.write_json("root/ann/corridor/settings_1.json", {"people": ["ann"], "keypoints": 25})
    write.ultralytics("root/ben/garden/labels", FLAT[:20])
    write.ultralytics("root/ben/hall/labels", FLAT[:20])
    text_file("root/ben/hall/labels/notes.txt", "Ben, 2 takes")
    write.openpose("root/cat", FLAT[:20])
    for take in range(6):
        write.alphapose(f"root/dan/walk_{take}.json", FLAT[:20])
        text_file(f"root/dan/joined_{take}.txt", "".join(write.label_frames(FLAT[:20])))
    write.trc("root/dan/lab.trc", SOLID)
    text_file("root/dan/lab.c3d", "")
    found = {str(label) for _, label, _ in labelled_walks(Path("root"))}
    takes = {f"dan/{kind}_{take}" for kind in ("walk", "joined") for take in range(6)}
    assert found == {"ann/corridor", "ben/garden", "ben/hall", "cat/cat", "dan/lab", *takes}


def test_a_folder_that_is_no_dataset_says_why():
    with pytest.raises(InputError, match=r"frames of a walk.*person=NAME"):
        labelled_walks(Path(write.openpose("frames", FLAT[:9])))
    write.ultralytics("predict/labels", FLAT[:9])
    with pytest.raises(InputError, match="labels holds the frames of a walk"):
        labelled_walks(Path("predict"))
    write.write_json("other/ann/1.json", {"walk": [1, 2]})
    with pytest.raises(InputError, match=r"1\.json: it is not the JSON of"):
        labelled_walks(Path("other"))
    text_file("other/ann/1.c3d", "")
    with pytest.raises(InputError, match="TRC or CSV"):
        walks_under(Path("other"))


MM_DOWN, HD = {"unit": "mm", "up": "-y"}, {"image_size": SIZE}
CASES = {
    "openpose_json": {},
    "openpose_body25.npy": {"joints": "body25"},
    "alphapose_halpe26.json": {},
    "mmpose_coco17.json": {},
    "yolo_labels": HD,
    "yolo_joined.txt": HD,
    "mediapipe_normalised_far.csv": HD,
    "deeplabcut.csv": {},
    "opencap.trc": {},
    "pose2sim.trc": {},
    "azure_kinect.json": {},
    "azure_kinect_named.csv": MM_DOWN,
    "kinect2_name_once.csv": {},
    "freemocap_body_3d_xyz.csv": {"unit": "mm", "up": "z"},
    "metrabs_3dhp17_60fps.npy": {"joints": "3dhp17", "fps": 60, **MM_DOWN},
}


@pytest.mark.parametrize("name", CASES)
def test_the_shared_cases_are_within_a_centimetre_of_their_reference(name, unpacked):
    cases = unpacked("cases")
    walk = read_walk(cases / "formats" / name, **CASES[name])
    reference = read_walk(cases / f"reference_{walk.recording.points.shape[-1]}d.csv")
    errors = (walk.cycles()["joints"] - reference.cycles()["joints"]).norm(dim=-1)
    assert errors[..., 2 if name == "opencap.trc" else 0 :].max() < 0.01


def test_noisy_poses_with_missing_joints_are_read():
    rng = np.random.default_rng(0)
    points = in_order(FLAT, write.BODY_25) + rng.normal(0, 3, (len(FLAT), 25, 2))
    points[rng.random(points.shape[:2]) < 0.08] = 0
    seconds = read_walk(points, joints="body25").cycles()["seconds"]
    assert seconds.median() == pytest.approx(stroll().traits["stride_seconds"], abs=0.05)


def test_taking_turns_equally_makes_two_people():
    mixed = pixels(strides=6)
    is_other = np.arange(len(mixed)) % 10 >= 5
    mixed[is_other] -= (400, 0)
    first, second = read_walks(text_file("a.csv", as_table(mixed)))
    np.testing.assert_allclose(first.recording.time * 30, np.flatnonzero(~is_other))
    np.testing.assert_allclose(second.recording.time * 30, np.flatnonzero(is_other))
