"""Simulated walks, and the settings that keep a test's training run short."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from gsi_lightning.cli.main import main
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.extraction import CycleExtractor
from gsi_lightning.rendering.rasterizer import Rasterizer
from gsi_lightning.skeleton.topology import HIP_CENTER, JOINTS, PARENTS
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.synthetic import camera, walker
from gsi_lightning.training import composing
from gsi_lightning.training.datasets import open_dataset
from gsi_lightning.training.recipe import Recipe

CHECKOUT = Path(__file__).parents[1]
GSI = [sys.executable, "-m", "gsi_lightning"]
QUICK = ["trainer.max_epochs=2", "sampling.least_batches=2", "trainer.accelerator=cpu"]
QUIET = ["wandb.mode=disabled", "threads=1", "workers=1"]
SMALL_NET = ["canvas=[36,24]", "size=2", "backbone.features=32"]
SMALL_DATA = ["data.subjects=10", "data.views=[90]"]
TINY = [*QUICK, *QUIET, *SMALL_NET, *SMALL_DATA]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def stroll(subject=0, take=0, strides=3.0, fps=30.0):
    rngs = np.random.default_rng([7, subject]), np.random.default_rng([7, subject, take + 1])
    return walker.simulate(walker.draw_traits(*rngs), strides, fps, start=0.4 + take)


def skeleton(subject=0, take=0, view=90, **options):
    """(frame, 17, 3) in the camera's axes, free of noise."""
    return camera.place(stroll(subject, take, **options).joints, view).astype(np.float32)


def aligned_masks(subject=0, take=0):
    """(frame, 64, 64) silhouettes of a stick figure, as OpenGait stores them."""
    joints = torch.from_numpy(skeleton(subject, take, strides=1.5))[..., :2]
    joints = joints - joints[:, HIP_CENTER, None]
    top, bottom = joints[..., 1:].amax(1, True), joints[..., 1:].amin(1, True)
    across, down = joints[..., :1], top - joints[..., 1:]
    points = torch.cat([across, down], dim=2) / (top - bottom) * 59 + torch.tensor([31.5, 2])
    masks = Rasterizer(64, 64)(points[:, None], points[:, None, PARENTS], radius=3)
    return (masks * 255).byte().numpy()


def recording(joints, fps=30.0):
    hidden = np.zeros(joints.shape[:2], bool)
    return Recording(np.arange(len(joints)) / fps, joints.astype(np.float32), JOINTS, hidden)


def cycles_of(joints, fps=30.0, **options):
    return CycleExtractor(**options).extract(recording(joints, fps)).disjoint


def as_table(joints, separator=",", names=JOINTS):
    header = [f"{name}_{axis}" for name in names for axis in "xyz"[: joints.shape[-1]]]
    rows = [[f"{value:.5f}" for value in frame.ravel()] for frame in joints]
    return "".join(separator.join(row) + "\n" for row in [header, *rows])


def write_people(root, subjects=range(6), takes=3):
    """`<subject>/<walk>.csv`, as `data=folder` reads them."""
    for subject in subjects:
        (root / f"p{subject}").mkdir(parents=True)
        for take in range(takes):
            (root / f"p{subject}" / f"w{take}.csv").write_text(as_table(skeleton(subject, take)))
    return root


def recipe_of(*args):
    return Recipe.of(composing.resolved(composing.compose("train", args)), [])


def store_of(*args):
    recipe = recipe_of(*args, "workers=1")
    return open_dataset(Dataset.from_config(recipe.config.data), recipe.config, recipe.model).store


def onnx_session(path):
    runtime = pytest.importorskip("onnxruntime", reason="ONNX Runtime has no build for this Python")
    return runtime.InferenceSession(path)


def gsi(*args):
    return main([str(arg) for arg in args])


def run(command, folder, *args):
    """Train or evaluate into `folder`, and return its metrics."""
    assert gsi(command, *args, f"hydra.run.dir={folder}") == 0
    return json.loads((folder / "metrics.json").read_text())


def refusal(capsys, *args):
    """The one line with which a command gives up."""
    capsys.readouterr()
    assert gsi(*args) == 1
    errors = capsys.readouterr().err
    assert "Traceback" not in errors
    last = errors.splitlines()[-1].rpartition("\r")[2]
    assert last.startswith("error: ")
    return last
