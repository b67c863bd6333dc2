"""Adapting a model to another sensor, without labels and without the probes."""

from pathlib import Path

import numpy as np
import pytest
import torch

from gsi_lightning import Gallery, InputError, load_model
from gsi_lightning.models import adaptation
from gsi_lightning.recognition.exporting import export_onnx
from gsi_lightning.skeleton import topology as body
from tests.helpers import QUIET, as_table, gsi, onnx_session, refusal, run, skeleton


def test_an_adapter_whitens_as_the_full_covariance_would():
    torch.manual_seed(0)
    features, walks = torch.randn(60, 9) @ torch.randn(9, 9) + 5, torch.arange(60) // 3
    adapter = adaptation.Adapter(9)
    adapter.fit(features, walks)

    centred = (features - features.mean(dim=0)).double()
    within = centred - centred.view(20, 3, 9).mean(dim=1).repeat_interleave(3, dim=0)
    covariance = within.T @ within + adaptation.BETWEEN_WALKS * centred.T @ centred
    floor = adaptation.SHRINKAGE * covariance.diag().mean()
    expected = floor * centred @ torch.linalg.inv(covariance + floor * torch.eye(9)) @ centred.T
    found = adapter(features)
    torch.testing.assert_close(found @ found.T, expected.float(), atol=1e-2, rtol=1e-3)


@pytest.fixture(scope="module")
def other_sensor(tmp_path_factory):
    """New people, under a sensor that misplaces the head and is unsure where the arms are."""
    root, rng = tmp_path_factory.mktemp("sensor"), np.random.default_rng(0)
    for subject, take in np.ndindex(20, 3):
        joints = skeleton(100 + subject, take, strides=4)
        joints[:, body.HEAD, 1] += 0.12
        for joint in body.ELBOWS + body.WRISTS:
            drift = np.sin(np.arange(len(joints)) / 30 + rng.uniform(0, 7))
            joints[:, joint, 1] += 0.15 * drift
        (root / f"q{subject}").mkdir(exist_ok=True)
        (root / f"q{subject}" / f"w{take}.csv").write_text(as_table(joints))
    return root


def test_adapting_lowers_the_errors_and_never_sees_a_probe(plus_run, other_sensor, capsys):
    args = [f"checkpoint={plus_run}", f"data.root={other_sensor}", *QUIET]
    before = run("evaluate", Path("before"), *args)
    after = run("evaluate", Path("after"), *args, "adapt=train")
    assert after["eer/walk"] < 0.5 * before["eer/walk"]

    # The same walks, given to the command, make the same model.
    trained = [other_sensor / f"q{subject}" for subject in range(12)]
    assert gsi("adapt", f"checkpoint={plus_run}", *trained, "out=own.ckpt") == 0
    assert run("evaluate", Path("own"), "checkpoint=own.ckpt", *args[1:]) == pytest.approx(after)

    assert gsi("adapt", f"checkpoint={plus_run}", other_sensor, "out=own.ckpt") == 0
    assert "adapted to 16 of the probes" in refusal(
        capsys, "evaluate", "checkpoint=own.ckpt", *args[1:]
    )
    gallery = [other_sensor / f"q{subject}" / "w0.csv" for subject in range(12, 20)]
    assert gsi("adapt", "checkpoint=own.ckpt", *gallery, "out=own.ckpt") == 0
    by_command = run("evaluate", Path("again"), "checkpoint=own.ckpt", *args[1:])
    assert by_command == pytest.approx(run("evaluate", Path("gallery"), *args, "adapt=gallery"))


def test_an_adapted_model_is_another_model_and_exports(plus_run, other_sensor):
    model, walks = load_model(plus_run), sorted(other_sensor.glob("*/w0.csv"))
    Gallery("people.npz", model).enroll("ann", walks[0])
    vector, adapted = model.embed(walks[0]), model.adapted(walks)
    np.testing.assert_array_equal(model.embed(walks[0]), vector)
    assert model.metadata.calibration
    assert adapted.metadata.calibration is None
    with pytest.raises(InputError, match="another model"):
        Gallery("people.npz", adapted)

    export_onnx(adapted, "model.onnx")
    inputs = {name: batch.numpy() for name, batch in adapted.templates(walks[0]).items()}
    (vectors,) = onnx_session("model.onnx").run(None, inputs)
    np.testing.assert_allclose(vectors, adapted.embed_cycles(walks[0]), atol=1e-4)


def test_too_few_walks_and_a_trained_checkpoint_as_output_are_refused(plus_run, people, capsys):
    args = ["adapt", f"checkpoint={plus_run}"]
    assert "8 different walks" in refusal(capsys, *args, people / "p0")
    best = plus_run / "checkpoints" / "best.ckpt"
    assert "not an earlier output" in refusal(capsys, *args, people, f"out={best}")
    assert not Path("adapted.ckpt").exists()
