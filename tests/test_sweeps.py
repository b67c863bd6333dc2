import csv
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from gsi_lightning.cli.launching import CommandLine, launch
from gsi_lightning.models.module import GaitModule
from gsi_lightning.reporting.record import find_runs
from gsi_lightning.training import composing
from tests.helpers import CHECKOUT, QUICK, SMALL_DATA, SMALL_NET, gsi, run

JOB = [*QUICK, *SMALL_NET, *SMALL_DATA, "workers=1"]
SILENT = [*JOB, "wandb.mode=disabled"]


def wandb_runs(folder):
    """The records of each offline run under a folder, read back by W&B's own tool."""
    runs = {}
    for path in Path(folder).rglob("offline-run-*"):
        command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", path]
        lines = subprocess.check_output(command, text=True).splitlines()
        runs[path] = [json.loads(line) for line in lines]
    return runs


def dashboard_panels():
    sections = runpy.run_path(CHECKOUT / "sweep" / "wandb" / "dashboard.py")["SECTIONS"]
    return [panel for section in sections for panel in section.panels]


def dashboard_media():
    """The tables and pictures that the dashboard shows of any sweep."""
    names = set()
    for panel in dashboard_panels():
        names |= {*getattr(panel, "media_keys", []), getattr(panel, "table_name", "templates")}
    # The data has one view, and the first job has no other to be compared with.
    return {name for name in names if "views" not in name and name != "sweep/comparison"}


def results(folder):
    return {path.parent.name: path.read_text() for path in Path(folder).glob("*/metrics.json")}


def test_a_failed_job_stops_no_other_and_is_all_that_a_rerun_does(monkeypatch, capsys):
    step, trained = GaitModule.training_step, set()
    failing = {4}

    def watched(module, *arguments):
        trained.add(size := module.metadata.recipe["size"])
        if size in failing:
            raise RuntimeError("out of luck")
        return step(module, *arguments)

    monkeypatch.setattr(GaitModule, "training_step", watched)
    args = ["train", "-m", *(arg for arg in JOB if arg != "size=2"), "radius=2,4,6"]
    assert gsi(*args) == 1
    (sweep,) = Path("runs").iterdir()
    with open(sweep / "tables" / "comparison.csv") as file:
        rows = [*csv.DictReader(file)]
    assert [row["Setting"] for row in rows] == ["GSI-Joints, 2 px", "GSI-Joints, 6 px"]
    best = max(rows, key=lambda row: float(row["Validation"]))["Setting"]
    assert f"Best on validation, by Rank-1 per cycle: {best}" in capsys.readouterr().out
    assert "out of luck" in (sweep / "report.html").read_text()

    codes, all_logged = {}, ""
    for records in wandb_runs(sweep).values():
        (start,), (end,) = ([r[key] for r in records if key in r] for key in ("run", "exit"))
        codes[start["config"]["update"]["radius"]] = end["exit_code"]
        assert start["run_group"] == sweep.name
        logged = json.dumps(records)
        assert all(
            (key in logged) != bool(end.get("exit_code"))
            for key in ("templates", "sweep/summary", "rank1/walk", *dashboard_media())
        )
        all_logged += logged
    assert "sweep/comparison" in all_logged
    assert codes == {2: 0, 4: 1, 6: 0}

    failing.clear()
    trained.clear()
    assert gsi(*args) == 0
    assert trained == {4}
    assert len(results(sweep)) == 3


@pytest.mark.slow
def test_every_launcher_gives_the_same_results(tmp_path):
    for launcher in ("basic", "joblib", "submitit_local"):
        args = [
            f"hydra/launcher={launcher}",
            f"hydra.sweep.dir={tmp_path / launcher}",
            f"cache_dir={tmp_path / launcher}.cache",
        ]
        assert gsi("train", "-m", *SILENT, "seed=0,1", *args) == 0
        assert len([*Path(f"{launcher}.cache").rglob("*.bin")]) == 1
    assert results("basic") == results("joblib") == results("submitit_local")
    assert len({*results("basic").values()}) == 2


def test_two_processes_in_a_sweep_give_one_run_a_job_and_the_same_score(tmp_path):
    args = ["experiment=gsi_plus", *QUICK, *SMALL_DATA, "validation=true", "trainer.devices=2"]
    assert gsi("train", "-m", *args, "seed=0,1", "hydra.sweep.dir=sweep") == 0
    runs = find_runs([Path("sweep")])
    assert len(runs) == len([*Path("sweep").rglob("offline-run-*")]) == 2
    folder, record = next(iter(runs.items()))
    alone = run("evaluate", tmp_path / "alone", f"checkpoint={folder}", "wandb.mode=disabled")
    assert alone == pytest.approx(record.scores.metrics | {"synthetic": True}, abs=1e-3)
    assert alone["probes/cycle"] == record.scores.metrics["probes/cycle"]


@pytest.mark.slow
def test_torchrun_starts_one_run(tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    args = [*JOB, "trainer.devices=2", "hydra.run.dir=run"]
    subprocess.run([*torchrun, "--nproc-per-node=2", CHECKOUT / "train.py", *args], check=True)
    assert [record.status for record in find_runs([tmp_path]).values()] == ["finished"]
    assert len([*tmp_path.rglob("offline-run-*")]) == 1


def test_shards_fill_the_cache_between_them(people):
    args = [
        "data=folder",
        f"data.root={people}",
        f"cache_dir={Path('cache').absolute()}",
        "shards=3",
    ]
    assert gsi("prepare", *args, "shard=0") == 0
    assert len([*Path("cache").rglob("*.npz")]) == 34
    assert gsi("prepare", "-m", *args, "shard=1,2", "hydra/launcher=joblib") == 0
    assert len([*Path("cache").rglob("*.npz")]) == 102


@pytest.mark.parametrize(
    ("name", "jobs"),
    [
        *[("rendering", 36), ("representations", 9), ("ablation", 9), ("[seeds,folds]", 6)],
        *[("models", 12), ("parts", 36)],
    ],
)
def test_each_sweep_file_gives_its_jobs_folders_of_their_own(name, jobs):
    from hydra.core.hydra_config import HydraConfig

    folders = set()

    def note(config):
        folders.add(HydraConfig.get().runtime.output_dir)

    launch("train", note, CommandLine.parse(["-m", f"+sweep={name}", "data=kth"]))
    assert len(folders) == jobs


def test_the_dashboard_and_the_wandb_sweep_name_things_that_runs_have(plus_run):
    pytest.importorskip("wandb_workspaces")
    (record,) = find_runs([plus_run]).values()
    logged = {*record.scores.metrics, *record.history[0]}
    for panel in dashboard_panels():
        assert {
            *getattr(panel, "metrics", []),
            *(panel.y if isinstance(getattr(panel, "y", 0), list) else []),
        } <= logged
    search = yaml.safe_load((CHECKOUT / "sweep" / "wandb" / "search.yaml").read_text())
    assert search["metric"]["name"] in logged
    args = [f"{key}={options['values'][0]}" for key, options in search["parameters"].items()]
    assert composing.compose("train", args)["validation"]
