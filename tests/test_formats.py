import io
import pickle
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gsi_lightning import GsiJoints, InputError, read_walk
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.datasets.casia_b import ARCHIVE_READER
from gsi_lightning.sources.formats.pickles import load_array
from gsi_lightning.sources.recording import MAX_BYTES, MAX_FRAMES
from tests.helpers import as_table, skeleton

WALK = skeleton()
CLEAN = as_table(WALK)


def assert_same_walk(walk):
    expected = read_walk(WALK, joints="gsi17").cycles()
    np.testing.assert_allclose(walk.cycles()["joints"], expected["joints"], atol=2e-3)
    np.testing.assert_allclose(walk.cycles()["seconds"], expected["seconds"], atol=1e-3)


def joint_rows(header, row):
    frames = enumerate(WALK.tolist())
    rows = [
        row.format(at, name, *p) for at, f in frames for name, p in zip(body.JOINTS, f, strict=True)
    ]
    return "\n".join([*header, *rows])


def with_clock(name, step):
    stamps = [name, *(f"{at * step:.6f}" for at in range(len(WALK)))]
    return "\n".join(map(",".join, zip(stamps, CLEAN.splitlines(), strict=True)))


TABLES = {
    "clean": CLEAN.encode(),
    "tabs": as_table(WALK, "\t").encode(),
    "spaces": as_table(WALK, "  ").encode(),
    "decimal commas": as_table(WALK, ";").replace(".", ",").encode(),
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "utf-16": as_table(WALK, "\t").encode("utf-16"),
    "title": ("Séance 3, 2024\n\n" + CLEAN).encode("cp1252"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n").encode(),
    "capitals": CLEAN.upper().replace("_", " ").encode(),
    "quoted": "\n".join('"' + x.replace(",", '","') + '"' for x in CLEAN.split()).encode(),
    "seconds": with_clock("time", 1 / 30).encode(),
    "milliseconds": with_clock("Timestamp (ms)", 1000 / 30).encode(),
    "joint rows": joint_rows(["frame,joint,x,y,z"], "{},{},{},{},{}").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "units": joint_rows(["frame,joint,x,y,z", ",,m,m,m"], "{},{},{},{},{}").encode(),
    "minus sign": joint_rows([], "{},{},{:.4f},{:.4f},{:.4f}").replace("-", "\u2212").encode(),
    "two spellings": joint_rows([], "{1};{2};{3};{4}").replace("head", "Head.", 1).encode(),
    "joint rows without a header": joint_rows([], "{1};{2};{3};{4}").encode(),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_people_save_them(name):
    Path("walk.csv").write_bytes(TABLES[name])
    assert_same_walk(read_walk("walk.csv"))


def test_a_word_among_the_numbers_is_named():
    Path("walk.csv").write_text(CLEAN.replace(f"{WALK[50, 3, 1]:.5f}", "oops"))
    with pytest.raises(InputError, match=r"walk\.csv.*'oops' in data row"):
        read_walk("walk.csv")


def test_a_cut_off_table_keeps_its_whole_frames():
    Path("walk.csv").write_text(CLEAN[:-200])
    found = read_walk("walk.csv").recording
    assert len(found.time) == len(WALK) - 1
    assert "cut off" in found.problem


def test_declared_units_axes_and_orders_give_the_same_walk():
    order = np.random.default_rng(0).permutation(17)
    names = ["skip", *np.array(body.JOINTS)[order]]
    np.save("a.npy", np.concatenate([WALK[:, :1], WALK[:, order]], axis=1) * 1000)
    assert_same_walk(read_walk("a.npy", joints=names, unit="mm"))
    np.savez("b.npz", keypoints=WALK * (-1, -1, 1), fps=30)
    assert_same_walk(read_walk("b.npz", joints="gsi17", up="-y"))
    assert_same_walk(read_walk(WALK[..., [0, 2, 1]] * (-1, 1, 1), joints="gsi17", up="z"))


@pytest.mark.parametrize(
    ("joints", "settings", "cause"),
    [
        (WALK * 1000, {}, "data.unit=mm"),
        (WALK, {"unit": "cm"}, "data.unit=m"),
        (WALK * (1, -1, 1), {}, "data.up=-y"),
        (WALK[..., [0, 2, 1]], {}, "data.up=z"),
        (WALK, {"joints": "coco17"}, "data.joints"),
        (WALK, {"joints": "h36m17"}, "data.joints"),
        (WALK, {"joints": "kinect25"}, "17 joints"),
        (WALK, {"joints": None}, "does not name its joints"),
    ],
)
def test_a_wrong_convention_names_its_likely_cause(joints, settings, cause):
    with pytest.raises(InputError, match=cause):
        read_walk(joints, **{"joints": "gsi17"} | settings)


def test_confidence_is_never_depth():
    pixels = WALK[..., :2] * (100, -100) + 400
    confidence = np.random.default_rng(0).uniform(0.6, 1, (len(WALK), 17, 1))
    with_confidence = read_walk(np.concatenate([pixels, confidence], axis=-1), joints="gsi17")
    assert not with_confidence.cycles()["joints"][..., 2].any()
    assert (
        with_confidence.cycles()["joints"] == read_walk(pixels, joints="gsi17").cycles()["joints"]
    ).all()


def test_real_kinect_v2_tables_without_a_header(unpacked):
    files = sorted((unpacked("kinect2") / "gist").rglob("*.csv"))
    assert len(files) == 20
    for file in files:
        walk = read_walk(file, joints="kinect25", up="z", fps=30)
        assert walk.templates(GsiJoints()).max() == 1
    with pytest.raises(InputError, match=r"data\.up=z"):
        read_walk(files[0], joints="kinect25", fps=30)


@pytest.mark.parametrize("protocol", range(2, 6))
def test_pickled_arrays_load(protocol):
    for array in (WALK, np.asfortranarray(WALK), (WALK > 0).astype(np.uint8)):
        np.testing.assert_array_equal(load_array(pickle.dumps(array, protocol)), array)


class Intruder:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("content", [Intruder(), np.array([Intruder()]), {"a": 1}, "text"])
def test_a_pickle_of_anything_else_is_refused_and_never_run(content):
    Path("walk.pkl").write_bytes(pickle.dumps(content))
    np.save("walk.npy", np.array([content], object))
    for name in ("walk.pkl", "walk.npy"):
        with pytest.raises(InputError, match=name):
            read_walk(name, joints="gsi17")
    assert not Path("ran").exists()


def spoiled(rng):
    joints = WALK[: rng.choice([0, 1, 2, 5, 60, 99])].astype(float)
    joints[rng.random(joints.shape) < rng.choice([0, 0.01, 0.5, 1])] = rng.choice(
        [np.nan, np.inf, -np.inf, 0, 1e300, -1e30, 9e6]
    )
    return rng.choice(
        [lambda j: j, lambda j: j, lambda j: j[..., :2], lambda j: j[..., :1], lambda j: j[:, :9]]
    )(joints)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_bad_input_gives_a_message_or_finite_templates(seed):
    rng = np.random.default_rng(seed)
    joints, file = spoiled(rng), io.BytesIO()
    np.savez(file, joints=joints)
    contents = {"a.csv": as_table(joints).encode(), "a.pkl": pickle.dumps(joints)}
    for name, content in (contents | {"a.npz": file.getvalue(), "a.png": rng.bytes(99)}).items():
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(len(damaged), size=5)] = rng.integers(256, size=5)
        for data in (content, damaged.tobytes(), content[: rng.integers(len(content))]):
            Path(name).write_bytes(data)
            with suppress(InputError):
                cycles = read_walk(name, joints="gsi17").cycles()
                assert np.abs(cycles["joints"].numpy()).max() < 10


@pytest.mark.parametrize("placeholder", [np.nan, np.inf, 0, -1, 1e300, 9e6])
def test_a_few_bad_points_cost_no_cycle(placeholder):
    """Without this, refusing everything would pass the test above."""
    joints = WALK.astype(float)
    joints[np.random.default_rng(0).random(joints.shape[:2]) < 0.02] = placeholder
    Path("a.csv").write_text(as_table(joints))
    Path("a.pkl").write_bytes(pickle.dumps(joints))
    np.savez("a.npz", joints=joints)
    expected = read_walk(WALK, joints="gsi17").cycles()["joints"]
    for name in ("a.csv", "a.pkl", "a.npz"):
        cycles = read_walk(name, joints="gsi17").cycles()
        np.testing.assert_allclose(cycles["joints"], expected, atol=0.07)


def test_input_past_the_limits_is_refused_before_it_is_loaded():
    with open("huge.csv", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    np.save("long.npy", np.zeros((MAX_FRAMES + 1, 1, 2), np.uint8))
    Image.new("1", (9000, 9000)).save("wide.png")
    with zipfile.ZipFile("bomb.npz", "w") as archive:
        archive.writestr("joints.npy", b"")
        archive.infolist()[0].file_size = MAX_BYTES + 1
    for name in ("huge.csv", "long.npy", "wide.png", "bomb.npz"):
        with pytest.raises(InputError, match=r"over the limit|far too large"):
            read_walk(name, joints="gsi17")


def test_archive_members_that_point_outside_are_never_written(tmp_path):
    Image.new("L", (40, 40)).save(image := io.BytesIO(), "PNG")
    with tarfile.open("001.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("../001-nm-01-090-001.png")
        member.size = image.tell()
        archive.addfile(member, io.BytesIO(image.getvalue()))
    assert [walk.part for walk in ARCHIVE_READER.read(Path("001.tar.gz"))] == ["001-nm-01-090"]
    assert not [*tmp_path.glob("*.png"), *tmp_path.parent.glob("*.png")]
