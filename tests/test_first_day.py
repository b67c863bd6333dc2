"""Enrolling and identifying with no checkpoint."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from gsi_lightning import Gallery, InputError, load_model
from gsi_lightning.recognition import builtin, gallery_file
from gsi_lightning.sources.video.reader import VideoReader
from tests.helpers import gsi, refusal, skeleton
from tests.test_recognition import identified
from tests.test_video import first_pass, write_video


def enroll(people, count, *args):
    for at in range(count):
        assert gsi("enroll", "gallery=g.npz", f"person=p{at}", people / f"p{at}/w0.csv", *args) == 0


@pytest.mark.slow
def test_six_peoples_clips_lead_to_a_name_in_two_commands(shared, pose_bundle, capsys):
    for person, number in np.ndindex(6, 2):
        Path(f"walks/p{person + 1}").mkdir(parents=True, exist_ok=True)
        write_video(f"walks/p{person + 1}/{number}.mp4", first_pass(shared, person + 1, number))
    for person in (2, 4, 7):
        write_video(f"visitor{person}.mp4", first_pass(shared, person, 2))
    assert gsi("enroll", "gallery=people.npz", "walks") == 0
    answers = identified(capsys, "gallery=people.npz", *sorted(Path().glob("visitor*")))
    assert [answer["person"] for answer in answers] == ["p2", "p4", None]
    assert gallery_file.read(Path("people.npz")).builtin == (builtin.VERSION, "videos")


def test_too_few_people_get_a_candidate_and_advice_that_works(people, capsys):
    enroll(people, 2)
    args = ["gallery=g.npz", people / "p1/w1.csv"]
    (answer,) = identified(capsys, *args)
    assert (answer["verdict"], answer["ranking"][0]["person"]) == ("undecided", "p1")
    assert "Enroll 4 more" in answer["advice"]
    similarity = answer["ranking"][0]["similarity"]
    for setting, expected in (
        ("closed_set=true", "p1"),
        (f"threshold={similarity - 0.001}", "p1"),
        (f"threshold={similarity + 0.001}", None),
    ):
        assert identified(capsys, *args, setting)[0]["person"] == expected
    assert "only one of" in refusal(capsys, "identify", *args, "closed_set=true", "threshold=0.5")
    assert "from -1 to 1" in refusal(capsys, "identify", *args, "threshold=80")


def test_removing_someone_gives_the_answers_of_a_gallery_that_never_had_them(people):
    gallery = Gallery("g.npz")
    gallery.enroll_all((f"p{at}", people / f"p{at}/w0.csv") for at in range(8))
    probe = people / "p3/w1.csv"
    before = gallery.identify(probe)
    gallery.enroll("extra", people / "p20/w0.csv")
    assert gallery.identify(probe).threshold != before.threshold
    gallery.remove("extra")
    after = gallery.identify(probe)
    assert after.threshold == before.threshold
    assert after.ranking[0].similarity == before.ranking[0].similarity
    assert after.ranking[0].person == "p3"


def test_the_first_walk_settles_the_kind_of_input():
    flat = skeleton()[..., :2] * -100
    reader = Gallery("g.npz").reader(joints="gsi17")
    Gallery("g.npz").enroll("ann", *reader.read(flat))
    assert Gallery("g.npz").model.metadata.kind == "2D poses"
    with pytest.raises(InputError, match="gives 3D skeletons"):
        Gallery("g.npz").enroll("ben", *reader.read(skeleton(1)))


def test_the_wrong_model_or_version_is_named(people, plus_run, monkeypatch):
    Gallery("own.npz", load_model(plus_run)).enroll("ann", people / "p20/w0.csv")
    with pytest.raises(InputError, match="a model of your own; give its checkpoint"):
        Gallery("own.npz")
    Gallery("g.npz").enroll("ann", people / "p20/w0.csv")
    with pytest.raises(InputError, match="leave out the checkpoint"):
        Gallery("g.npz", load_model(plus_run))
    monkeypatch.setattr(builtin, "VERSION", 0)
    with pytest.raises(InputError, match="needs version 1"):
        Gallery("g.npz")


def test_enroll_takes_the_poses_that_prepare_has_cached(shared, pose_bundle, monkeypatch):
    Path("walks/ann").mkdir(parents=True)
    write_video("walks/ann/1.mp4", first_pass(shared))
    assert gsi("prepare", "data=folder", "data.root=walks", "workers=1") == 0
    shutil.copy("walks/ann/1.mp4", "copy.mp4")
    monkeypatch.setattr(VideoReader, "read", lambda *_: pytest.fail("the video was read"))
    assert gsi("enroll", "gallery=g.npz", "walks") == 0
    with pytest.raises(pytest.fail.Exception):
        Gallery("g.npz").enroll("ann", "copy.mp4")
