"""Training and scoring from Python, and under a Trainer of the user's own."""

import ast
import inspect
import json
import os
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import hydra
import nbformat
import pytest
import torch
from nbclient import NotebookClient
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint

import gsi_lightning as gsi
from gsi_lightning.data.sampling import Sampling
from gsi_lightning.models.backbones.geinet import GeiNet
from tests.helpers import CHECKOUT, QUICK, QUIET, SMALL_DATA, TINY, run

SHORT = {
    "max_epochs": 2,
    "least_batches": 2,
    "accelerator": "cpu",
    "wandb": "disabled",
    "threads": 1,
}
SMALL = {"canvas": (36, 24), "size": 2, "backbone": {"features": 32}}
OWN_TRAINER = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False}
pytestmark = pytest.mark.filterwarnings("ignore:.*(val_dataloader|LeafSpec)")


@pytest.fixture(scope="module")
def data():
    return gsi.dataset("synthetic", subjects=10, views=[90])


@pytest.mark.parametrize(
    ("args", "settings"),
    [
        (TINY, SMALL),
        ([*QUICK, *QUIET, *SMALL_DATA, "experiment=gsi_plus"], {"experiment": "gsi_plus"}),
        (
            [*TINY, "representation=gsi_lines", "loss=[cross_entropy,triplet]", "optimizer=sgd"],
            {
                "representation": gsi.GsiLines(thickness=2, canvas=(36, 24)),
                "backbone": partial(GeiNet, features=32),
                "loss": ["cross_entropy", "triplet"],
                "optimizer": "sgd",
            },
        ),
    ],
)
def test_python_and_the_command_give_the_same_model(data, tmp_path, args, settings):
    expected = run("train", tmp_path / "command", *args)
    result = gsi.train(data, out="python", **SHORT, **settings)
    assert result.metrics == expected == json.loads(Path("python/metrics.json").read_text())
    assert result.model.identity == gsi.load_model("command").identity


def test_a_dataset_brings_its_own_defaults(data):
    assert len(gsi.train(data, wandb="disabled", **SMALL).record.history) == 1


def test_evaluate_takes_any_form_of_a_model_and_writes_nothing_unasked(data, capsys):
    trained = gsi.train(data, out="run", **SHORT, **SMALL)
    before = set(Path().rglob("*"))
    for model in (trained, trained.model, "run", Path("run/checkpoints/best.ckpt")):
        assert gsi.evaluate(model, threads=1).metrics == trained.metrics
    others = gsi.dataset("synthetic", subjects=15, views=[72], seed=1)
    assert gsi.evaluate(trained.model, others).metrics["probes/walk"] == 36
    assert set(Path().rglob("*")) == before
    assert not capsys.readouterr().out
    assert gsi.train(data, out="run", **SHORT, **SMALL).metrics == trained.metrics


def test_training_leaves_the_callers_hydra_and_threads_alone(data):
    Path("own").mkdir()
    Path("own/app.yaml").write_text("answer: 42")
    with hydra.initialize_config_dir(str(Path("own").absolute()), version_base="1.3"):
        gsi.train(data, **SHORT | {"threads": 2}, **SMALL)
        assert hydra.compose("app").answer == 42
    assert torch.get_num_threads() == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"raduis": 3}, "did you mean radius"),
        ({"optimizer": {"rate": 3}}, "optimizer.rate is not a setting"),
        ({"experiment": "plus"}, "gsi_plus"),
        ({"backbone": torch.nn.Linear}, "subclass gsi.Backbone"),
        ({"backbone": GeiNet((1, 36, 24))}, "give the class GeiNet"),
        ({"backbone": partial(GeiNet, features=torch.ones(1))}, "cannot hold"),
        ({"representation": gsi.Gei(), "augmentation": {"noise": 0.1}}, "no effect"),
        ({"representation": gsi.GsiJoints(), "canvas": (60, 40)}, "no effect"),
    ],
)
def test_a_bad_argument_is_named(data, settings, message):
    with pytest.raises(gsi.InputError, match=message):
        gsi.train(data, **settings)


def test_the_parts_work_under_lightnings_own_callbacks():
    data = gsi.dataset("synthetic", subjects=20, views=[72, 90])
    module, datamodule = gsi.build(data, experiment="gsi_plus", validation=True, least_batches=2)
    monitor = {"monitor": "validation/rank1/cycle", "mode": "max"}
    scorer, saver = gsi.GalleryProbeCallback(), ModelCheckpoint("saved", **monitor)
    trainer = Trainer(
        max_epochs=2, callbacks=[scorer, saver, EarlyStopping(**monitor)], **OWN_TRAINER
    )
    trainer.fit(module, datamodule)
    (logged,) = trainer.test(module, datamodule, ckpt_path="best", verbose=False)

    saved = gsi.evaluate(saver.best_model_path, threads=1)
    assert saved.record.scores.metrics == pytest.approx(scorer.scores.metrics, abs=1e-4)
    assert logged["rank1/cycle"] == pytest.approx(saved.metrics["rank1/cycle"])
    assert saved.record.validation["rank1/cycle"] == pytest.approx(saver.best_model_score)
    whitening = saved.model.embedder.whiteners["joint_time"].matrix
    assert not torch.equal(whitening, torch.eye(len(whitening)))


def test_a_trainer_may_count_steps_in_place_of_epochs(data):
    module, datamodule = gsi.build(data, **SMALL)
    trainer = Trainer(max_steps=20, enable_checkpointing=False, **OWN_TRAINER)
    trainer.fit(module, datamodule)
    (schedule,) = trainer.lr_scheduler_configs[0].scheduler.lr_lambdas
    assert [schedule(step) for step in (3, 8, 20)] == pytest.approx([0.5, 1, 0])


class Pixels(LightningModule):
    def test_step(self, batch, batch_idx):
        return batch["templates"]["gsi_joints"].flatten(1)


def test_the_datamodule_and_the_callback_serve_any_module(data):
    drawing = gsi.GsiJoints(radius=2, canvas=(36, 24))
    _, datamodule = gsi.build(data, representation=drawing)
    scorer = gsi.GalleryProbeCallback()
    Trainer(callbacks=[scorer], **OWN_TRAINER).test(Pixels(), datamodule, verbose=False)
    flatten = {"_target_": "flatten"}
    expected = gsi.train(data, representation=drawing, backbone=flatten, **SHORT)
    assert scorer.scores.metrics == expected.record.scores.metrics
    _, large = gsi.build(gsi.dataset("synthetic", subjects=20), representation=drawing)
    with pytest.raises(gsi.InputError, match="every batch"):
        Trainer(callbacks=[scorer], limit_test_batches=1, **OWN_TRAINER).test(Pixels(), large)


def test_only_training_batches_are_augmented_whatever_mode_the_model_is_in(data):
    module, datamodule = gsi.build(data, experiment="gsi_plus")
    for training in (True, False):
        module.train(training)
        for loader, branches in (
            (datamodule.train_dataloader(), 2),
            (datamodule.test_dataloader(), 3),
        ):
            batch = next(iter(loader))
            served = datamodule.on_after_batch_transfer(batch, 0)
            assert len(served["templates"]) == branches
            assert torch.equal(served["cycles"]["joints"], batch["cycles"]["joints"]) == (
                branches == 3
            )


def test_a_default_stands_in_its_class_alone(data, monkeypatch):
    assert gsi.build(data)[1].sampling == Sampling()
    monkeypatch.setattr(GeiNet.__init__.__wrapped__, "__defaults__", (7,))
    assert gsi.build(data)[0].embedder.shapes == {"gsi_joints": (7,)}


@pytest.mark.parametrize(
    "name", sorted(set(gsi.__all__) - {"InputError", "Clip", "Label", "Dataset"})
)
def test_the_public_api_has_examples(name):
    assert ">>>" in inspect.getdoc(getattr(gsi, name))


def test_each_name_is_that_of_one_type():
    names = Counter()
    for path in CHECKOUT.glob("gsi_lightning/**/*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef):
                names[node.name] += 1
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                name = node.targets[0].id
                names[name] += name[0].isupper() and not name.isupper()
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.slow
def test_the_notebook_runs_from_the_installed_wheel(tmp_path, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        "site",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    notebook = nbformat.read(CHECKOUT / "docs" / "own_model.ipynb", as_version=4)
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    assert len("\n".join(code).splitlines()) < 40
    checks = f"""
assert gsi.__file__.startswith({str(tmp_path)!r})
untrained = gsi.train(data, backbone=Dense, loss=NearestCentre, lr=1e-12, **shared)
assert mine.metrics["map/cycle"] > untrained.metrics["map/cycle"] + 0.02
"""
    notebook.cells.append(nbformat.v4.new_code_cell(checks))
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    assert "GSI-Joints, dense" in Path("comparison/tables/comparison.csv").read_text()
