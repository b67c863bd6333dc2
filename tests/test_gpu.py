"""Every model on a GPU, against itself on the CPU. All of this is skipped without one."""

from pathlib import Path

import numpy as np
import pytest

import gsi_lightning as gsi
from gsi_lightning.recognition.explaining import explain
from gsi_lightning.recognition.exporting import export_onnx
from gsi_lightning.sources.synthetic import camera
from tests.helpers import QUIET, needs_gpu, run, skeleton, stroll

pytestmark = needs_gpu

DATA = ["data.subjects=10", "data.views=[90]"]
EPOCHS = ["trainer.max_epochs=2", "sampling.least_batches=2"]
STEPS = ["trainer.max_steps=6", "sampling.batch_size=16", "sampling.per_subject=4"]
MODELS = {
    "geinet": EPOCHS,
    "gsi_plus": ["experiment=gsi_plus", *EPOCHS],
    "gei_plus": ["experiment=gei_plus"],
    "gaitbase": ["experiment=gaitbase", "backbone.width=8", *STEPS],
    "deepgaitv2": ["experiment=deepgaitv2", "backbone.width=8", *STEPS],
    "skeletongait": ["experiment=skeletongait", "backbone.width=8", *STEPS],
    "pretrained": ["backbone=pretrained", "backbone.name=resnet", "backbone.frozen=false", *EPOCHS],
    "gaitgraph2": ["experiment=gaitgraph2", *STEPS],
}


def train_on_gpu(name, folder):
    if name == "pretrained":
        transformers = pytest.importorskip("transformers")
        config = transformers.ResNetConfig(hidden_sizes=[8, 8, 16, 16], depths=[1, 1, 1, 1])
        if not Path("resnet").exists():
            transformers.ResNetModel(config).save_pretrained("resnet")
    return run("train", Path(folder), *MODELS[name], *DATA, *QUIET, "trainer.accelerator=cuda")


def walk_for(name, subject, take=0):
    if name in ("gei_plus", "gaitbase", "deepgaitv2"):
        packed = camera.film(stroll(subject, take, fps=25.0), 90, False, False)
        return np.unpackbits(packed, axis=-1).astype(bool)
    return skeleton(subject, take, fps=25.0)


@pytest.mark.parametrize("name", MODELS)
def test_training_repeats_itself_and_scores_as_on_the_cpu(name):
    metrics = train_on_gpu(name, "first")
    train_on_gpu(name, "second")
    assert gsi.load_model("first").identity == gsi.load_model("second").identity
    on_cpu = run("evaluate", Path("cpu"), "checkpoint=first", "trainer.accelerator=cpu", *QUIET)
    assert on_cpu == pytest.approx(metrics, abs=0.02)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_does_the_same_on_both_devices(name):
    train_on_gpu(name, "run")
    on_gpu, on_cpu = gsi.load_model("run", "cuda"), gsi.load_model("run")
    walks = [walk_for(name, subject) for subject in range(8)]
    expected = on_cpu.embed_cycles(walks[0])
    error = np.linalg.norm(on_gpu.embed_cycles(walks[0]) - expected) / np.linalg.norm(expected)
    assert error < 1e-4

    adapted = [model.adapted(walks).embed(walk_for(name, 9)) for model in (on_gpu, on_cpu)]
    assert np.dot(*adapted) > 0.999

    gsi.Gallery("people.npz", on_cpu).enroll_all([("ann", walks[0]), ("ben", walks[1])])
    result = gsi.Gallery("people.npz", on_gpu).identify(walks[1])
    assert result.ranking[0].person == "ben"
    explain(on_gpu, result, "why.png")
    export_onnx(on_gpu, "model.onnx")
    assert on_gpu.embedder.device.type == "cuda"
