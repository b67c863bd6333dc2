"""Nobody is enrolled under another's name, and a removal leaves nothing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from gsi_lightning import Gallery, InputError, load_model, read_walk, read_walks
from gsi_lightning.recognition import gallery_file
from tests.helpers import QUIET, as_table, gsi, refusal, run, skeleton


@pytest.fixture
def enroll(geinet_run):
    return ["enroll", f"checkpoint={geinet_run}", "gallery=g.npz"]


def enrolled():
    return gallery_file.read(Path("g.npz")).people()


def write_walks(*paths):
    for number, path in enumerate(map(Path, paths)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(as_table(skeleton(50 + number)))


def test_each_person_gets_the_walks_after_their_name_and_each_removal_counts(enroll, capsys):
    write_walks("a.csv", "b.csv", "c.csv", "d.csv")
    assert gsi(*enroll, "person=A", "a.csv", "person=B", "b.csv", "c.csv", "person=C", "d.csv") == 0
    assert enrolled() == {"A": 1, "B": 2, "C": 1}
    assert "nobody was removed" in refusal(
        capsys, "enroll", "gallery=g.npz", "remove=A", "remove=X"
    )
    assert gsi("enroll", "gallery=g.npz", "remove=A", "remove=B") == 0
    assert enrolled() == {"C": 1}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("a.csv person=A b.csv person=B", "before that person's walks"),
        ("person=A person=B a.csv", "before that person's walks"),
        ("person=A a.csv person=B a.csv", "both A and B"),
        ("person=A data.fps=30 a.csv data.fps=25 b.csv", "data.fps is given twice"),
        ("person=A a.csv gallery=other.npz", "gallery is given twice"),
    ],
)
def test_a_repeated_key_is_never_dropped(enroll, capsys, args, message):
    write_walks("a.csv", "b.csv")
    assert message in refusal(capsys, *enroll, *args.split())
    assert not list(Path().glob("*.npz"))


def test_a_second_checkpoint_is_never_dropped(geinet_run, plus_run, capsys):
    args = [f"checkpoint={geinet_run}", f"checkpoint={plus_run}", *QUIET]
    assert "-m checkpoint=A,B" in refusal(capsys, "evaluate", *args)


def test_days_are_never_enrolled_as_people(enroll, capsys):
    write_walks(*(f"walks/{name}/day{day}/1.csv" for name in "AB" for day in (1, 2)))
    assert "person=A walks/A person=B walks/B" in refusal(capsys, *enroll, "walks/A", "walks/B")
    assert "person=NAME" in refusal(capsys, *enroll, "walks/A")
    assert gsi(*enroll, "person=A", "walks/A", "person=B", "walks/B") == 0
    assert enrolled() == {"A": 2, "B": 2}
    Path("g.npz").unlink()
    assert gsi(*enroll, "walks") == 0
    assert enrolled() == {"A": 2, "B": 2}


@pytest.mark.parametrize("groups", [["export"] * 4, ["lab_a", "lab_a", "lab_b", "lab_b"]])
def test_a_root_one_level_too_high_is_refused(enroll, capsys, groups):
    names = ["ann", "ben", "cat", "dan"]
    write_walks(*(f"top/{group}/{name}/1.csv" for group, name in zip(groups, names, strict=True)))
    advice = f"give {Path('top', groups[0])} itself"
    assert advice in refusal(capsys, *enroll, "top")
    assert advice in refusal(capsys, "train", "data=folder", "data.root=top")
    assert gsi(*enroll, Path("top", groups[0])) == 0
    assert list(enrolled())[:2] == ["ann", "ben"]


def test_case_and_unicode_form_do_not_make_another_person(enroll):
    write_walks("a.csv", "b.csv", "c.csv")
    for name, file in (("Zoë", "a.csv"), ("ZOE\u0308", "b.csv"), ("\uff5aoë", "c.csv")):
        assert gsi(*enroll, f"person={name}", file) == 0
    assert enrolled() == {"Zoë": 3}
    assert gsi("enroll", "gallery=g.npz", "remove=zoë") == 0
    assert enrolled() == {}


@pytest.mark.parametrize("column", ["person", "body_id", "TrackingId"])
@pytest.mark.parametrize("interleaved", [True, False])
def test_a_table_of_two_people_is_never_one_walk(enroll, capsys, column, interleaved):
    walks = {"7": skeleton(50), "9": skeleton(51)}
    header = as_table(walks["7"]).splitlines()[0]
    rows = [
        (frame, f"{person},{row}")
        for person, joints in walks.items()
        for frame, row in enumerate(as_table(joints).splitlines()[1:])
    ]
    lines = [row for _, row in (sorted(rows) if interleaved else rows)]
    Path("two.csv").write_text("\n".join([f"{column},{header}", *lines]))

    for walk, joints in zip(read_walks("two.csv"), walks.values(), strict=True):
        expected = read_walk(joints, joints="gsi17").cycles()["joints"]
        np.testing.assert_allclose(walk.cycles()["joints"], expected, atol=2e-3)
    with pytest.raises(InputError, match="2 tracks"):
        read_walk("two.csv")
    assert "track 7 (0.0 to" in refusal(capsys, *enroll, "person=ann", "two.csv")
    assert gsi(*enroll, "person=ann", "two.csv", "track=7") == 0
    assert gsi(*enroll, "person=ben", "two.csv", "track=9") == 0
    assert enrolled() == {"ann": 1, "ben": 1}


def test_enrolling_again_with_the_right_setting_replaces_the_wrong_vector(enroll, geinet_run):
    Path("a.csv").write_text(as_table(skeleton(50, fps=25)))
    right = load_model(geinet_run).read_walk("a.csv", fps=25)
    for wrong in ("data.fps=40", "data.away=-z"):
        assert gsi(*enroll, "person=ann", "a.csv", wrong) == 0
        assert gsi(*enroll, "person=ann", "a.csv", "data.fps=25") == 0
        (entry,) = gallery_file.read(Path("g.npz")).entries
        np.testing.assert_allclose(entry.vector, load_model(geinet_run).embed(right), atol=1e-4)
        Path("g.npz").unlink()


def test_another_file_of_the_same_name_is_another_walk(enroll):
    for take in range(2):
        Path("clip.csv").write_text(as_table(skeleton(50, take)))
        assert gsi(*enroll, "person=ann", "clip.csv", f"data.fps={30 + take}") == 0
    assert enrolled() == {"ann": 2}


def test_identify_uses_the_models_distance(people, capsys):
    data = ["data=folder", f"data.root={people}", "experiment=body_size", "validation=true", *QUIET]
    run("train", Path("run"), *data, "distance=euclidean")
    model, names = load_model("run"), [f"p{at}" for at in range(20, 34)]
    Gallery("g.npz", model).enroll_all((name, people / name / "w0.csv") for name in names)
    capsys.readouterr()
    probe = people / "p20" / "w1.csv"
    args = ["checkpoint=run", "gallery=g.npz", "format=json", "top=14", "adapt=false"]
    assert gsi("identify", *args, probe) == 0
    (answer,) = json.loads(capsys.readouterr().out)

    def mean(path):
        return model.embed_cycles(path).mean(axis=0)

    distances = {
        name: np.linalg.norm(mean(probe) - mean(people / name / "w0.csv")) for name in names
    }
    found = {each["person"]: -each["similarity"] for each in answer["ranking"]}
    assert found == pytest.approx(distances, abs=1e-2)
    assert answer["threshold"] < 0


@pytest.mark.parametrize("change", ["+representation.body_measures.weight=3", "occluded=drop"])
def test_models_that_differ_in_any_setting_share_no_gallery(people, change):
    data = ["data=folder", f"data.root={people}", *QUIET]
    flat = [
        "canvas=[24,16]",
        "size=1",
        "~backbone.features",
        "backbone._target_=gsi_lightning.models.flatten.Flatten",
    ]
    for folder, own in (("a", []), ("b", [change])):
        run("train", Path(folder), *data, "representation=[gsi_joints,body_measures]", *flat, *own)
    Gallery("g.npz", load_model("a")).enroll("ann", people / "p20" / "w0.csv")
    with pytest.raises(InputError, match="another model"):
        Gallery("g.npz", load_model("b"))
    shutil.copytree("a", "moved")
    assert Gallery("g.npz", load_model("moved")).people() == {"ann": 1}
