"""No command replaces a file that is not its own earlier output, or leaves a stale one."""

import gc
import os
import shutil
import socket
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import gsi_lightning
from gsi_lightning import Gallery, InputError, load_model, read_walk
from gsi_lightning.data import cache
from gsi_lightning.reporting import figures
from gsi_lightning.sources.datasets.casia_b import ARCHIVE_READER
from gsi_lightning.sources.formats import skeleton_tables
from gsi_lightning.sources.source import Clip
from gsi_lightning.sources.synthetic import camera
from tests.helpers import (
    GSI,
    QUICK,
    QUIET,
    SMALL_DATA,
    SMALL_NET,
    TINY,
    as_table,
    gsi,
    refusal,
    run,
    skeleton,
    stroll,
    write_people,
)
from tests.test_sweeps import wandb_runs


@pytest.fixture
def model(geinet_run, people):
    shutil.copytree(geinet_run, "run")
    Gallery("g.npz", load_model("run")).enroll("ann", people / "p20" / "w0.csv")
    shutil.copy(people / "p20" / "w1.csv", "walk.csv")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    ("command", "users_file"),
    [
        ("export checkpoint=run what=embeddings out=g.npz", None),
        ("export checkpoint=run out=g.npz", None),
        ("export checkpoint=run out=run/checkpoints/best.ckpt", None),
        ("export checkpoint=run what=embeddings out=walk.csv", None),
        ("export checkpoint=run", "model.onnx"),
        ("export checkpoint=run what=templates out=mine", "mine/labels.csv"),
        ("render walk.csv out=mine", "mine/cycles.png"),
        ("identify checkpoint=run gallery=g.npz walk.csv explain=mine", "mine/001_walk-csv.png"),
        ("report run out=mine", "mine/report.html"),
        ("report run out=mine", "mine/tables/summary.csv"),
        ("report run out=mine", "mine/tables/results.csv"),
        ("report run out=mine", "mine/figures/cmc.pdf"),
        ("evaluate checkpoint=run hydra.run.dir=run", None),
        ("evaluate checkpoint=run hydra.run.dir=mine", "mine/config.yaml"),
        (f"train {' '.join(TINY)} hydra.run.dir=mine", "mine/metrics.json"),
    ],
)
def test_a_file_of_the_users_is_never_replaced(capsys, command, users_file):
    if users_file:
        Path(users_file).parent.mkdir(parents=True, exist_ok=True)
        Path(users_file).write_text("path,subject,walk,view,condition\nmine")
    before = contents()
    assert "choose another" in refusal(capsys, *command.split())
    assert contents() == before


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    "command",
    [
        "export checkpoint=run",
        "export checkpoint=run what=embeddings",
        "export checkpoint=run what=templates",
        "render walk.csv out=.",
        "identify checkpoint=run gallery=g.npz walk.csv explain=.",
        "report run out=.",
        "evaluate checkpoint=run hydra.run.dir=again wandb.mode=disabled",
    ],
)
def test_every_command_replaces_its_own_output_and_takes_threads_and_workers(command):
    for _ in range(2):
        assert gsi(*command.split(), "threads=1", "workers=1") == 0


def test_a_failed_render_leaves_none_of_the_last_clips_pictures(capsys):
    Path("walk.csv").write_text(as_table(skeleton()))
    Path("standing.csv").write_text(as_table(skeleton()[[0] * 60]))
    Path("broken.csv").write_text("nothing")
    for failing, left in (("standing.csv", ["cycles.png"]), ("broken.csv", [])):
        assert gsi("render", "walk.csv", "out=seen") == 0
        refusal(capsys, "render", failing, "out=seen")
        assert os.listdir("seen") == left


@pytest.mark.parametrize("name", ["best", "last"])
def test_a_deleted_checkpoint_is_no_obstacle(tmp_path, name):
    expected = run("train", tmp_path, *TINY)
    (tmp_path / "checkpoints" / f"{name}.ckpt").unlink()
    assert run("train", tmp_path, *TINY) == expected
    assert load_model(tmp_path)


@pytest.mark.parametrize("walks", ["[]", "[absent]"])
def test_patience_on_a_closed_set_needs_validation_walks(people, capsys, walks):
    closed = ["+data.protocol.closed_set=true", f"+data.protocol.validation_walks={walks}"]
    args = ["data=folder", f"data.root={people}", *closed, "trainer.patience=2", "validation=true"]
    assert "validation_walks" in refusal(capsys, "train", *args, *QUICK, *QUIET, *SMALL_NET)


PREPARE = ["prepare", "data=folder", "data.root=walks", "cache_dir=cache", "workers=1"]


def stores():
    return {path: path.stat().st_mtime_ns for path in Path("cache").rglob("*.bin")}


def test_a_missing_file_does_not_rebuild_the_store_on_every_run(capsys):
    root = write_people(Path("walks"), range(2))
    rows = [f"p{subject}/w{take}.csv,p{subject}" for subject in range(2) for take in range(4)]
    (root / "manifest.csv").write_text("\n".join(["path,subject", *rows]))
    assert gsi(*PREPARE) == 0
    before = stores()
    assert gsi(*PREPARE) == 0
    assert stores() == before
    assert capsys.readouterr().err.count("w3.csv (p0/w3): it cannot be opened") == 2


def test_a_failure_does_not_outlive_its_cause(monkeypatch, capsys):
    write_people(Path("walks"), range(2))
    read = skeleton_tables.read_table

    def faulty(path):
        if path.name == "w0.csv":
            raise InputError("the reader has a fault")
        return read(path)

    with monkeypatch.context() as patch:
        patch.setattr(skeleton_tables, "read_table", faulty)
        assert gsi(*PREPARE) == 0
    assert "6 expected, 4 found" in capsys.readouterr().err
    assert gsi(*PREPARE) == 0
    assert "6 expected, 6 found" in capsys.readouterr().err


def test_a_slow_readers_failure_is_remembered_only_for_the_code_that_failed(monkeypatch):
    Path("001.tar.gz").write_text("broken")
    clip = Clip(Path("001.tar.gz"), ARCHIVE_READER, None)
    assert "cut off" in cache.read_through(clip, Path("cache"))[0].problem
    assert cache.is_current(clip, Path("cache"))
    monkeypatch.setattr(cache, "_reading_code", lambda: "mended")
    assert not cache.is_current(clip, Path("cache"))


def test_a_store_is_deleted_only_when_no_run_has_it_mapped():
    root = write_people(Path("walks"))
    data = gsi_lightning.dataset("folder", root="walks")
    store = gsi_lightning.build(data, experiment="body_size", cache_dir="cache")[1].store
    mapped, cycles = store.path, np.array(store.cycles)
    (root / "p0" / "w0.csv").write_text(as_table(skeleton(9)))
    assert gsi(*PREPARE) == 0
    assert mapped.read_bytes() == cycles.tobytes()

    del store
    gc.collect()
    (root / "p0" / "w0.csv").write_text(as_table(skeleton(10)))
    assert gsi(*PREPARE) == 0
    assert len(stores()) == 1


def test_wandb_records_no_host_and_writes_nothing_outside_the_run(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    args = [
        *QUICK,
        *SMALL_NET,
        *SMALL_DATA,
        "data.views=[72,90]",
        "seed=0,1",
        "hydra.sweep.dir=sweep",
    ]
    subprocess.run([*GSI, "train", "-m", *args], check=True)
    outside = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert [path for path in outside if "wandb" in str(path.relative_to(tmp_path))] == []
    for records in wandb_runs("sweep").values():
        (start,) = (record["run"] for record in records if "run" in record)
        assert start.get("host") != socket.gethostname()
    for job in Path("sweep").glob("seed*"):
        assert list(job.glob("wandb/artifacts/staging/*"))


def test_a_table_of_too_many_frames_is_refused_before_it_is_parsed():
    header = as_table(skeleton()[:0]).encode()
    Path("long.csv").write_bytes(header + (b",".join([b"1"] * 51) + b"\n") * 600_000)
    tracemalloc.start()
    with pytest.raises(InputError, match="frames is over the limit"):
        read_walk("long.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path("long.csv").stat().st_size


@pytest.mark.parametrize("kind", ["frontal poses", "silhouettes"])
def test_the_step_plot_shows_a_signal_that_repeats_with_each_cycle(monkeypatch, kind):
    plotted = []
    monkeypatch.setattr(figures, "save_cycles", lambda path, *shown: plotted.extend(shown))
    if kind == "silhouettes":
        masks = np.unpackbits(camera.film(stroll(strides=4, fps=25), 90, False, False), axis=-1)
        np.save(name := "walk.npy", masks.astype(bool))
    else:  # From the front, the ankles part in height and hardly at all sideways.
        pixels = 500 + camera.perspective(skeleton(view=0, strides=3, fps=25)) * (900, -900)
        Path(name := "walk.csv").write_text(as_table(pixels))
    assert gsi("render", name, "data.fps=25") == 0

    (trace,), spans = plotted
    assert ("in height" if kind == "frontal poses" else "legs") in trace.name
    first, second = (np.interp(np.linspace(*span), trace.time, trace.values) for span in spans[:2])
    assert np.corrcoef(first, second)[0, 1] > 0.8
