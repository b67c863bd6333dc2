"""Several people, small ones, and a pose estimator of the user's own, on real video."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from gsi_lightning import InputError, Pose, PoseEstimator, load_model, read_walk, read_walks
from gsi_lightning.data import cache
from gsi_lightning.files import default_cache_dir
from tests.helpers import QUICK, QUIET, SMALL_NET, gsi, refusal, run, skeleton
from tests.test_video import assert_alike, decode, first_pass, write_video

pytestmark = pytest.mark.usefixtures("pose_bundle")


@pytest.fixture(scope="module")
def situations(unpacked):
    return unpacked("cases") / "situations"


@pytest.mark.parametrize("name", ["two_at_once", "one_after_other", "cut"])
def test_two_people_are_two_tracks(situations, name):
    walks = read_walks(situations / f"video_{name}.mp4")
    assert [walk.track for walk in walks] == ["1", "2"]
    if name == "two_at_once":
        assert all(abs(walk.cycles()["seconds"].median() - 1.1) < 0.1 for walk in walks)


def test_a_small_walker_gives_the_cycles_of_the_large_one(situations):
    small, large = (
        read_walk(situations / f"video_{name}.mp4") for name in ("small_in_1080p", "reference")
    )
    assert small.cycles()["seconds"].numpy() == pytest.approx(large.cycles()["seconds"], abs=0.06)


def test_a_real_walker_in_a_corner_of_1080p_is_where_they_were_put(shared):
    images = first_pass(shared)
    write_video("alone.mp4", images)
    frames = np.full((len(images), 1080, 1920, 3), 140, np.uint8)
    frames[:, 700:940, 1400:1720] = [cv2.resize(image, (320, 240)) for image in images]
    write_video("large.mp4", frames)
    alone, placed = read_walk("alone.mp4"), read_walk("large.mp4")
    assert_alike(placed, alone, tolerance=0.04)
    _, first, second = np.intersect1d(alone.recording.time, placed.recording.time, True, True)
    expected = alone.recording.pixels[first] * 240 + (1400, 700)
    assert np.nanmedian(abs(placed.recording.pixels[second] * 1080 - expected)) < 5


def test_a_passer_by_costs_no_pass_and_gets_no_name(shared, plus_run, capsys):
    own = [frame.image for frame in decode(shared / "kth" / "person01_walking_d1_uncomp.avi")]
    other = first_pass(shared, person=4)
    beside = [other[min(max(at - 160, 0), len(other) - 1)] for at in range(len(own))]
    write_video("hall.mp4", [np.hstack(pair) for pair in zip(own, beside, strict=True)])
    model = [f"checkpoint={plus_run}", "gallery=people.npz", "workers=1"]
    assert gsi("enroll", *model, "person=ann", "hall.mp4") == 0
    output = capsys.readouterr()
    assert "New walks: 4." in output.out
    assert "took its main walker, track 1, and left out track 2 (" in output.err


def test_tracks_are_listed_drawn_chosen_and_named(situations, plus_run, capsys):
    clip = situations / "video_one_after_other.mp4"
    model = [f"checkpoint={plus_run}", "gallery=people.npz", "workers=1"]
    message = refusal(capsys, "enroll", *model, "person=ann", clip)
    assert all(part in message for part in ("track 1 (0.", "track 2 (5.", "track=NUMBER"))
    assert not Path("people.npz").exists()

    assert gsi("render", clip, "out=seen") == 0
    assert "Track 2, 5." in capsys.readouterr().out
    assert np.ptp(Image.open("seen/tracks.png"))

    for track, name in (("1", "ann"), ("2", "ben")):
        assert gsi("enroll", *model, f"person={name}", f"track={track}", clip) == 0
    capsys.readouterr()
    assert gsi("identify", *model, clip, "format=json", "video=named") == 0
    first, second = json.loads(capsys.readouterr().out)
    assert [each["ranking"][0]["person"] for each in (first, second)] == ["ann", "ben"]
    assert (first["track"], second["track"]) == ("1", "2")
    assert first["end"] < second["start"]
    (named,) = Path("named").iterdir()
    drawn = [np.ptp(frame.image, axis=2).max() > 100 for frame in decode(named)]
    assert len(drawn) == len([*decode(clip)])
    assert (drawn[40], drawn[100]) == (True, False)  # The clip itself is grey.


def test_a_dataset_takes_the_track_that_its_manifest_names(situations, capsys):
    Path("walks").mkdir()
    shutil.copy(situations / "video_one_after_other.mp4", "walks/both.mp4")
    data = ["data=folder", "data.root=walks", "workers=1"]
    Path("walks/manifest.csv").write_text("path,subject\nboth.mp4,ann\n")
    assert "a column `track` of a manifest.csv" in refusal(capsys, "prepare", *data)
    Path("walks/manifest.csv").write_text("path,subject,track\nboth.mp4,ann,1\nboth.mp4,ben,2\n")
    assert gsi("prepare", *data) == 0
    assert "Walks: 2 expected, 2 found" in capsys.readouterr().err

    entries = [cache.read_entry(path)[1] for path in default_cache_dir().glob("walks/*/*.npz")]
    assert ["1", "2"] in [[walk.person for walk in entry] for entry in entries]


@pytest.mark.parametrize(("turns", "remedy"), [(1, "transpose=clock"), (3, "transpose=cclock")])
def test_a_sideways_video_is_named(shared, turns, remedy):
    write_video("side.mp4", [np.rot90(image, turns) for image in first_pass(shared)])
    with pytest.raises(InputError, match=f"lies on its side.*{remedy} "):
        read_walk("side.mp4")


DOTS = """
import cv2
import numpy as np
import gsi_lightning as gsi


class Dots(gsi.PoseEstimator):
    '''Finds each joint by the colour of its dot.'''

    tolerance: int = 32
    joints = "gsi17"

    def estimate(self, image):
        pixels = np.full((17, 2), np.nan)
        for joint, colour in enumerate(COLOURS):
            near = cv2.inRange(image, colour - self.tolerance, colour + self.tolerance)
            found = cv2.findNonZero(near)
            if found is not None:
                pixels[joint] = np.median(found.reshape(-1, 2), axis=0) + 0.5
        return [gsi.Pose(pixels, np.ones(17))]


COLOURS = np.array(list(np.ndindex(3, 3, 3))[1:18]) * 100.0 + 25
"""


def film_dots(path, subject, take=0):
    """Returns where each joint was drawn. The view is oblique, so that few dots overlap."""
    from mydots import COLOURS

    joints = skeleton(subject, take, view=54, fps=20.0)[..., :2]
    pixels = (joints - joints.mean(axis=(0, 1))) * (100, -100) + (240, 120)
    images = np.zeros((len(joints), 240, 480, 3), np.uint8)
    for image, frame in zip(images, pixels, strict=True):
        for (column, row), colour in zip(frame.astype(int), COLOURS, strict=True):
            image[row - 2 : row + 3, column - 2 : column + 3] = colour
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_video(path, images, [at / 20 for at in range(len(images))])
    return pixels


def test_a_pose_estimator_of_the_users_own_serves_everywhere(tmp_path, monkeypatch, capsys):
    Path("mydots.py").write_text(DOTS)
    monkeypatch.syspath_prepend(tmp_path)
    from mydots import Dots

    pixels = film_dots("new.mp4", 4, 2)
    walk = read_walk("new.mp4", pose_estimator=Dots(tolerance=30))
    assert walk.recording.modalities == {"skeleton"}
    assert np.nanmedian(abs(walk.recording.pixels * 240 - pixels)) < 1

    for subject, take in np.ndindex(5, 2):
        film_dots(f"walks/p{subject}/{take}.mp4", subject, take)
    Path("conf/pose_estimator").mkdir(parents=True)
    Path("conf/pose_estimator/dots.yaml").write_text("_target_: mydots.Dots\n")
    own = ["--config-dir=conf", "pose_estimator=dots", "pose_estimator.tolerance=30"]
    data = ["data=folder", "data.root=walks", *QUICK, *QUIET, *SMALL_NET]
    assert run("train", tmp_path / "run", *own, *data)["probes/walk"] == 2
    model = load_model("run")
    assert model.metadata.kind == "2D poses"
    assert model.embed("new.mp4") @ model.embed(walk) == pytest.approx(1)
    assert gsi("render", "new.mp4", "pose_estimator=mydots.Dots") == 0
    assert "no effect on Dots" in refusal(capsys, "train", *own, *data, "pose_model=heavy.task")


def test_an_estimator_that_contradicts_itself_is_named():
    class Short(PoseEstimator):
        joints = "coco17"

        def estimate(self, image):
            return [Pose(np.zeros((14, 2)), np.ones(14))]

    write_video("grey.mp4", np.full((5, 64, 64, 3), 99, np.uint8))
    with pytest.raises(InputError, match=r"pixels of the shape \(14, 2\), and not \(17, 2\)"):
        read_walk("grey.mp4", pose_estimator=Short)
