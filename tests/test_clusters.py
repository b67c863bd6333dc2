"""Slurm as its environment variables show it, signals, and the choice of a device."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from gsi_lightning import dataset, train
from gsi_lightning.skeleton.tensors import to_device
from gsi_lightning.training import hardware
from tests.helpers import GSI, QUIET, TINY, gsi, refusal, run

ONE_TASK = {
    "JOB_ID": "77",
    "JOB_NAME": "gait",
    "NTASKS": "1",
    "PROCID": "0",
    "LOCALID": "0",
    "NODEID": "0",
}
LONG = [*TINY, "trainer.max_epochs=60"]


@pytest.fixture
def slurm(monkeypatch):
    for name, value in ONE_TASK.items():
        monkeypatch.setenv(f"SLURM_{name}", value)


def wait_for(pattern, process):
    while not list(Path().glob(pattern)):
        assert process.poll() is None
        time.sleep(0.01)


def test_a_leftover_hpc_checkpoint_is_never_loaded(tmp_path, slurm):
    expected = run("train", tmp_path / "a", *TINY, "data.views=[18,90]")
    run("train", tmp_path / "b", *TINY, "data.views=[18,90]", "seed=1")
    other = torch.load(tmp_path / "b" / "checkpoints" / "best.ckpt", weights_only=True)
    torch.save(other | {"pytorch-lightning_version": "2.6.0"}, "hpc_ckpt_1.ckpt")
    assert run("evaluate", tmp_path / "again", "checkpoint=a", *QUIET) == expected


@pytest.mark.slow
def test_two_devices_in_a_job_of_one_task(slurm):
    command = [*GSI, "train", *TINY, "trainer.devices=2", "hydra.run.dir=run"]
    subprocess.run(command, check=True, timeout=300)
    assert "2 x cpu" in json.loads(Path("run/run.json").read_text())["provenance"]["hardware"]


@pytest.mark.slow
def test_two_tasks_of_srun_train_one_run(slurm):
    shared = {"NTASKS": "2", "STEP_NUM_TASKS": "2", "NTASKS_PER_NODE": "2", "NODELIST": "127.0.0.1"}
    tasks = []
    for rank in "01":
        own = shared | {"PROCID": rank, "LOCALID": rank}
        env = os.environ | {f"SLURM_{name}": value for name, value in own.items()}
        tasks.append(subprocess.Popen([*GSI, "train", *TINY, "trainer.devices=2"], env=env))
    assert [task.wait(300) for task in tasks] == [0, 0]
    assert len(list(Path("runs").glob("*/metrics.json"))) == 1


@pytest.mark.slow
def test_a_preempted_job_fails_and_then_resumes_by_itself(tmp_path, slurm, capsys):
    expected = run("train", tmp_path / "unbroken", *LONG)
    process = subprocess.Popen([*GSI, "train", *LONG])
    wait_for("runs/*/checkpoints/last.ckpt", process)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert gsi("train", *LONG) == 0
    assert "Resuming" in capsys.readouterr().err
    (metrics,) = Path("runs").glob("*/metrics.json")
    assert json.loads(metrics.read_text()) == expected


SIGNALLER = """
import os
from gsi_lightning import GaitModule

def signal_once(module):
    if (module.metadata.seed, module.current_epoch) == (0, 1):
        os.kill(os.getpid(), {})

GaitModule.on_train_epoch_end = signal_once
"""


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "finished"), [(signal.SIGTERM, 2), (signal.SIGKILL, 1)])
def test_a_signal_to_one_submitit_job_costs_no_report(sent, finished):
    Path("signaller.py").write_text(SIGNALLER.format(int(sent)))
    args = ["-m", "seed=1,0", *TINY, "trainer.max_epochs=4", "plugins=[signaller]"]
    status = gsi("train", *args, "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep")
    assert status == (0 if finished == 2 else 1)
    assert len(list(Path("sweep").glob("*/metrics.json"))) == finished
    assert ("unfinished" in Path("sweep/report.html").read_text()) == (finished == 1)


def test_a_run_says_and_records_where_it_ran(tmp_path, capsys):
    run("train", tmp_path, *TINY, "trainer.precision=bf16-mixed")
    assert "Running on cpu, precision bf16-mixed" in capsys.readouterr().err
    assert "cpu, precision bf16-mixed" in (tmp_path / "report.html").read_text()


def test_a_gpu_that_torch_cannot_use_is_not_passed_over(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert "driver" in refusal(capsys, "train", *TINY, "trainer.accelerator=auto")


def test_jobs_side_by_side_take_different_gpus(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(hardware, "cores", lambda: 8)
    pair = hardware.Hardware(accelerator="cuda", devices=2)
    with (
        hardware.reserve_cores(tmp_path, 4) as first,
        hardware.reserve_cores(tmp_path, 4) as second,
    ):
        assert [pair.device_indices(slot) for slot in (first, second)] == [[0, 1], [2, 3]]


def test_only_cuda_gets_copies_that_do_not_wait():
    class Values:
        def to(self, device, non_blocking):
            return non_blocking

    assert [to_device(Values(), torch.device(name)) for name in ("cuda", "mps")] == [True, False]


def test_runs_on_other_data_in_one_slurm_job_get_folders_of_their_own(slurm):
    datasets = [dataset("synthetic", subjects=10, views=[view]) for view in (72, 90)]
    runs = [train(each, experiment="body_size", wandb="disabled") for each in datasets]
    assert runs[0].folder != runs[1].folder


WITHOUT_MEDIAPIPE = """
import importlib.metadata, sys
found = importlib.metadata.version
importlib.metadata.version = lambda name: found(name.replace("mediapipe", "absent"))
sys.modules["mediapipe"] = None
from gsi_lightning.cli.main import main
assert main(["render", sys.argv[1]]) == 0
assert main(["render", "clip.mp4"]) == 1
"""


def test_skeletons_need_no_mediapipe(people):
    Path("clip.mp4").touch()
    command = [sys.executable, "-c", WITHOUT_MEDIAPIPE, people / "p0" / "w0.csv"]
    assert (
        "videos need MediaPipe"
        in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )
