"""Rates, clocks and slow motion, and walks without a whole cycle."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from gsi_lightning import GsiJoints, InputError, load_model, read_walk
from tests.helpers import QUIET, as_table, gsi, run, skeleton, stroll

STRIDE = stroll().traits["stride_seconds"]
START = datetime(2024, 5, 1, 23, 59, 58)


def stride(source, **settings):
    return float(read_walk(source, joints="gsi17", **settings).cycles()["seconds"].median())


def write(name, clock, fps=60):
    joints = skeleton(strides=4, fps=fps)
    stamps = [name, *(clock(at / fps) for at in range(len(joints)))]
    rows = zip(stamps, as_table(joints, ";").splitlines(), strict=True)
    Path("walk.csv").write_text("\n".join(f"{stamp};{row}" for stamp, row in rows))
    return "walk.csv"


def advice(source, **settings):
    """The setting that the refusal suggests first."""
    with pytest.raises(InputError) as refused:
        stride(source, **settings)
    key, value = re.search(r"data\.(fps|speed)=([\d.]*\d)", str(refused.value)).groups()
    return {key: float(value)}


CLOCKS = {
    "elapsed_time": lambda s: f"{s:.4f}",
    "Elapsed (ms)": lambda s: round(1000 * s),
    "RelativeTime": lambda s: round(1e7 * s) + 5 * 10**11,
    "timestamp": lambda s: round(1e7 * s),
    "device_timestamp_usec": lambda s: round(1e6 * s),
    "time_ns": lambda s: round(1e9 * s) + 17 * 10**17,
    "datetime": lambda s: (START + timedelta(seconds=s)).isoformat(" ", "milliseconds"),
    "Time": lambda s: f"00:{s:06.3f}".replace(".", ","),
    "seconds": lambda s: f"{s:.1f}",
}


@pytest.mark.parametrize("fps", [25, 60])
@pytest.mark.parametrize("name", CLOCKS)
def test_a_clock_under_any_name_and_in_any_unit(name, fps):
    assert stride(write(name, CLOCKS[name], fps)) == pytest.approx(STRIDE, abs=0.04)


def test_a_column_of_durations_is_no_clock():
    assert stride(write("inference_time", lambda s: 0.01, fps=30)) == pytest.approx(
        STRIDE, abs=0.04
    )


@pytest.mark.parametrize("fps", [10, 15, 60, 100, 120, 240])
def test_an_unlikely_stride_is_not_accepted_on_a_guessed_rate(fps):
    joints = skeleton(strides=4, fps=fps)
    assert advice(joints)["fps"] == pytest.approx(fps, rel=0.21)
    assert stride(joints, fps=fps) == pytest.approx(STRIDE, abs=0.05)


@pytest.mark.parametrize("slower", [2, 4, 8])
def test_slow_motion_is_named_with_a_key_that_works(slower):
    path = write("time", lambda s: s * slower, fps=30 * slower)
    assert advice(path) == {"speed": slower}
    assert stride(path, speed=slower) == pytest.approx(STRIDE, abs=0.04)
    assert stride(path, fps=30 * slower) == pytest.approx(STRIDE, abs=0.04)


def test_what_is_stated_always_wins():
    slow = skeleton(strides=4, fps=60)
    assert stride(slow, fps=30) == pytest.approx(2 * STRIDE, abs=0.06)
    assert stride(write("time", lambda s: 2 * s), speed=1) == pytest.approx(2 * STRIDE, abs=0.06)
    np.savez("walk.npz", joints=slow, fps=40)
    assert stride("walk.npz", fps=60) == pytest.approx(STRIDE, abs=0.04)


def test_the_rate_of_a_models_training_files_never_overrules_a_clock(people):
    data = ["data=folder", f"data.root={people}", "data.fps=25"]
    run("train", Path("run"), "experiment=body_size", *data, *QUIET)
    model = load_model("run")
    with_clock = model.read_walk(write("time", str))
    without = model.read_walk(skeleton(fps=25), joints="gsi17")
    for walk in (with_clock, without):
        assert walk.cycles()["seconds"][0] == pytest.approx(STRIDE, abs=0.04)


def test_a_few_steps_in_two_minutes_of_standing_are_no_cycle_of_two_minutes():
    steps = skeleton(strides=1.05)
    joints = np.concatenate([steps[[0] * 2000], steps, steps[[-1] * 2000]])
    walk = read_walk(joints, joints="gsi17")
    with pytest.raises(InputError, match="no whole gait cycle"):
        walk.cycles()
    assert walk.cycles(partial=True)["seconds"].item() < 2.5


def test_a_walk_without_a_whole_cycle_is_never_shown_as_having_one(geinet_run, capsys):
    Path("short.csv").write_text(as_table(skeleton(strides=1.05)))
    assert gsi("render", "short.csv") == 0
    assert "0 cycles" in capsys.readouterr().out
    common = [f"checkpoint={geinet_run}", "gallery=g.npz", "short.csv"]
    assert gsi("enroll", *common, "person=ann") == 0
    assert "no whole gait cycle" in capsys.readouterr().out
    assert gsi("identify", *common) == 0
    assert "no whole cycle" in capsys.readouterr().out
    assert gsi("identify", *common, "format=json") == 0
    assert json.loads(capsys.readouterr().out)[0]["cycles"] == 0
    assert len(read_walk("short.csv").templates(GsiJoints())) == 1


def test_an_empty_cell_in_a_clock_costs_nothing():
    path = write("time", lambda s: "" if s == 1 else s)
    assert stride(path) == pytest.approx(STRIDE, abs=0.04)


def test_real_walks_are_never_taken_for_slow_motion(unpacked):
    files = sorted(unpacked("kgbd").glob("Data/Person*/*.txt"))
    assert max(stride(path) for path in files) < 1.75
