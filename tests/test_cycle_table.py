import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gsi_lightning.reporting.cycle_measures import CycleMeasurer
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.recording import Recording
from tests.helpers import QUIET, aligned_masks, as_table, gsi, recording, refusal, skeleton, stroll

EXPORT = ["export", "what=cycles", "data=folder", "data.root=walks", *QUIET]
TIMES = ["start (s)", "stride time (s)", "cadence (steps/min)"]


def write_walk(name, joints, **options):
    path = Path("walks", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_table(joints, **options))


def exported(*args):
    assert gsi(*EXPORT, *args) == 0
    with open("cycles.csv", newline="") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_the_values_are_those_of_the_simulated_walks():
    views = [90, 45, 0, 162]
    for subject, view in enumerate(views):
        write_walk(f"p{subject}/w.csv", skeleton(subject, view=view, strides=4.5))
    write_walk("p0/two_steps.csv", skeleton(strides=0.95))
    rows = exported("data.fps=30")

    assert {row["walk"] for row in rows} == {"w"}
    for subject in range(len(views)):
        own = [row for row in rows if row["subject"] == f"p{subject}"]
        truth = stroll(subject, strides=4.5)
        stride = truth.traits["stride_seconds"]
        left, right = truth.joints[:, body.ANKLES, 0].T
        assert [row["cycle"] for row in own] == ["1", "2", "3", "4"]
        assert Path(own[0]["file"]) == Path(f"walks/p{subject}/w.csv")
        assert column(own, "stride time (s)") == pytest.approx(stride, abs=0.02)
        assert np.diff(column(own, "start (s)")) == pytest.approx(stride, abs=0.02)
        assert column(own, "cadence (steps/min)") == pytest.approx(120 / stride, abs=2)
        step = np.ptp(left - right) / 2
        assert column(own, "step length (m)") == pytest.approx(step, abs=0.015)
        assert column(own, "quality (0 to 1)") == pytest.approx(1)


def measured(walk):
    return CycleMeasurer().extract(walk).disjoint


def test_a_limp_gives_the_mean_step_even_with_swapped_legs():
    joints = stroll(strides=4.5).joints
    joints[:, body.ANKLES[0], 0] += 0.05  # One step is now 0.1 m longer than the other.
    left, right = joints[:, body.ANKLES, 0].T
    joints[40:70] = joints[40:70, body.MIRRORED]
    found = measured(recording(joints))["step_length"]
    assert found == pytest.approx(np.ptp(left - right) / 2, abs=0.015)


@pytest.mark.parametrize("dropped", [False, True], ids=["without a leg", "left out of the file"])
def test_quality_is_the_share_that_was_seen_and_the_start_counts_from_the_files(dropped):
    joints = skeleton(strides=4.5)
    time, lost = 100 + np.arange(len(joints)) / 30, np.arange(50, 54)
    joints[lost, body.KNEES[0]] = np.nan
    if dropped:
        time, joints = np.delete(time, lost), np.delete(joints, lost, axis=0)
    cycles = measured(Recording(time, joints, body.JOINTS, np.zeros(joints.shape[:2], bool)))

    assert 100 < cycles["start"][0] < 100.6
    unseen_seconds = (1 - cycles["quality"]) * cycles["stride_time"]
    assert unseen_seconds == pytest.approx([0, 4 / 30, 0, 0], abs=0.001)


@pytest.mark.parametrize("kind", ["2D", "mediapipe", "silhouettes"])
def test_there_is_no_length_without_true_metres(kind):
    if kind == "2D":
        write_walk("ann/w.csv", 500 - 200 * skeleton()[..., :2])
    elif kind == "mediapipe":
        names = body.LAYOUTS["mediapipe33"]
        order = [body.JOINTS.index(name) if name in body.JOINTS else 0 for name in names]
        write_walk("ann/w.csv", skeleton()[:, order], names=names)
    else:
        Path("walks/ann/w").mkdir(parents=True)
        Path("walks/ben").mkdir()
        for at, mask in enumerate(aligned_masks()):
            Image.fromarray(np.pad(mask, 8)).save(f"walks/ann/w/{at:03}.png")
    rows = exported("data.fps=30")
    assert {row["step length (m)"] for row in rows} == {""}
    stride = stroll().traits["stride_seconds"]
    assert np.median(column(rows, "stride time (s)")) == pytest.approx(stride, abs=0.04)


def test_a_video_has_no_length_whatever_estimator_read_it():
    walk = recording(skeleton())
    filmed = Recording(**vars(walk) | {"pixels": 0.5 - walk.points[..., :2] / 4})
    assert np.isfinite(measured(walk)["step_length"]).all()
    assert np.isnan(measured(filmed)["step_length"]).all()


def test_a_guessed_frame_rate_gives_no_times(capsys):
    write_walk("ann/w.csv", skeleton())
    rows = exported()
    assert {row[name] for row in rows for name in TIMES} == {""}
    assert column(rows, "step length (m)").min() > 0.3
    assert "set data.fps" in capsys.readouterr().err


def test_names_stay_text_and_only_an_earlier_table_is_replaced(capsys):
    write_walk("=1+1/@w.csv", skeleton())
    for _ in range(2):
        first = exported("data.fps=30")[0]
    assert (first["subject"], first["walk"]) == ("'=1+1", "'@w")

    shutil.copy("walks/=1+1/@w.csv", "cycles.csv")
    assert "choose another place" in refusal(capsys, *EXPORT)
    assert Path("cycles.csv").read_text() == as_table(skeleton())


def test_a_missing_dataset_is_named(capsys):
    assert "data=folder data.root=PATH" in refusal(capsys, "export", "what=cycles")
    assert "walks is not a folder" in refusal(capsys, *EXPORT)
