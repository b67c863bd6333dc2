"""Kills, a full disk and a closed network, with real processes."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from gsi_lightning.data.cache import read_entry
from gsi_lightning.recognition import gallery_file
from tests.helpers import GSI, QUICK, QUIET, SMALL_DATA, SMALL_NET, TINY, gsi, refusal, run

KILLS = int(os.environ.get("GSI_TEST_KILLS", 2))


def kill_during(command, has_begun, seed, within):
    """Kill a command and its children at a random moment after `has_begun()`, if it still runs."""
    process = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
    while process.poll() is None and not has_begun():
        time.sleep(0.002)
    time.sleep(np.random.default_rng(seed).uniform(0, within))
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() in (0, -signal.SIGKILL)
    return process.returncode == -signal.SIGKILL


def changes(folder, pattern):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in Path(folder).glob(pattern)}

    before = stamps()
    return lambda: stamps() != before


def test_a_killed_prepare_keeps_what_it_finished(people, capsys):
    args = ["prepare", "data=folder", f"data.root={people}", "cache_dir=cache", "workers=1"]
    kept = {}
    for seed in range(KILLS):
        killed = kill_during([*GSI, *args], changes("cache", "walks/*/*.npz"), seed, within=0.01)
        now = {path: path.stat().st_mtime_ns for path in Path("cache").glob("walks/*/*.npz")}
        assert seed or (killed and 0 < len(now) < 102)
        assert kept.items() <= now.items()
        assert all(read_entry(path)[1] for path in now)
        kept = now
    assert gsi(*args) == 0
    assert "102 expected, 102 found" in capsys.readouterr().err
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in kept.items())


@pytest.mark.parametrize(
    ("args", "folder"), [([], "hydra.run.dir"), (["-m", "seed=0,1"], "hydra.sweep.dir")]
)
@pytest.mark.slow
def test_a_killed_run_or_sweep_ends_like_an_unbroken_one(args, folder):
    args = ["train", *args, *TINY, f"trainer.max_epochs={20 * KILLS}"]
    assert gsi(*args, f"{folder}=unbroken") == 0
    for seed in range(KILLS):
        saved = changes("broken", "**/*.ckpt")
        killed = kill_during([*GSI, *args, f"{folder}=broken"], saved, seed, within=0.1)
        assert seed or (killed and not list(Path("broken").rglob("best.ckpt")))
    assert gsi(*args, f"{folder}=broken") == 0
    expected, found = (
        [
            (r["scores"], r["history"])
            for p in sorted(Path(name).rglob("run.json"))
            for r in [json.loads(p.read_text())]
        ]
        for name in ("unbroken", "broken")
    )
    assert found == expected != []


ENROLL_FOREVER = """
import dataclasses, itertools, os, sys
import gsi_lightning as gsi
model = gsi.load_model(sys.argv[1])
embedding, gallery = model.embed_walk(sys.argv[2]), gsi.Gallery("g.npz", model)
for at in itertools.count():
    name = f"{os.getpid()}-{at}"
    gallery.enroll(name, dataclasses.replace(embedding, content=name))
    with open("confirmed", "a") as file:
        file.write(name + " ")
"""


def test_a_killed_enrolment_never_damages_the_gallery(geinet_run, people):
    command = [sys.executable, "-c", ENROLL_FOREVER, geinet_run, people / "p20" / "w0.csv"]
    for seed in range(KILLS):
        assert kill_during(command, changes(".", "confirmed"), seed, within=0.2)
        enrolled = gallery_file.read(Path("g.npz")).people()
        assert {*Path("confirmed").read_text().split()} <= {*enrolled}
    gallery_file.remove(Path("g.npz"), next(iter(enrolled)))
    assert not [*Path().glob(".*.part")]


@pytest.mark.parametrize("room", [1000, 20_000])
def test_a_disk_that_fills_up_gives_a_message_and_the_run_goes_on_later(tmp_path, capsys, room):
    resource = pytest.importorskip("resource")
    expected = run("train", tmp_path / "unbroken", *TINY)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        message = refusal(capsys, "train", *TINY, "hydra.run.dir=full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.strerror(errno.EFBIG) in message
    assert "full" in message
    assert run("train", tmp_path / "full", *TINY) == expected


WATCHED = """
import json, sys
from gsi_lightning.cli.main import main

def watch(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and type(arguments[1]) is tuple):
        print("CONNECTION", arguments)

sys.addaudithook(watch)
for args in json.loads(sys.argv[1]):
    assert main(args) == 0, args
"""


def test_no_command_connects_anywhere(people):
    walk, model = str(people / "p20" / "w0.csv"), "checkpoint=run"
    commands = [
        ["prepare", *SMALL_DATA],
        ["train", *QUICK, *SMALL_NET, *SMALL_DATA, "hydra.run.dir=run"],
        ["evaluate", model, *QUIET],
        ["report", "run"],
        ["render", walk],
        ["enroll", model, "gallery=g.npz", "person=ann", walk],
        ["identify", model, "gallery=g.npz", walk],
        ["export", model],
    ]
    output = subprocess.check_output(
        [sys.executable, "-c", WATCHED, json.dumps(commands)], text=True
    )
    assert "Wrote model.onnx" in output
    assert "CONNECTION" not in output
