"""Image models from `transformers`. Small ones with random weights stand in for most tests."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import gsi_lightning as gsi
from gsi_lightning.models import checkpoint
from gsi_lightning.models.backbones.pretrained import Pretrained
from gsi_lightning.recognition.exporting import export_onnx
from tests.helpers import QUICK, QUIET, onnx_session, refusal, run

transformers = pytest.importorskip("transformers")

STAGES = {"hidden_sizes": [8, 8, 16, 16], "depths": [1, 1, 1, 1]}
LAYERS = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "patch_size": 8}
FAMILIES = {
    "resnet": STAGES | {"embedding_size": 8},
    "convnext": STAGES,
    "convnextv2": STAGES,
    "dinov2": LAYERS | {"image_size": 32},
    "vit": LAYERS | {"image_size": 32, "intermediate_size": 16},
}


def save_model(family):
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(family, **FAMILIES[family])
    )
    model.save_pretrained("model")
    return model.eval()


def train(people, folder, *args):
    own = ["backbone=pretrained", "backbone.name=model", "backbone.height=48"]
    return run(
        "train", Path(folder), "data=folder", f"data.root={people}", *own, *QUICK, *QUIET, *args
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_the_features_are_the_whole_models_at_that_depth(family):
    whole, templates = save_model(family), torch.rand(2, 1, 32, 32)
    backbone = Pretrained((1, 32, 32), "model", depth=3, height=32, strips=1)
    hidden = whole((templates - backbone.mean) / backbone.deviation, output_hidden_states=True)
    maps = hidden.hidden_states[3]
    expected = maps.mean(dim=(2, 3)) if maps.ndim == 4 else maps[:, 1:].mean(dim=1)
    torch.testing.assert_close(backbone(templates), expected)


@pytest.mark.parametrize(
    ("family", "frozen"), [("resnet", True), ("resnet", False), ("dinov2", False)]
)
def test_a_checkpoint_holds_the_whole_model(people, tmp_path, family, frozen):
    original = save_model(family).state_dict()
    metrics = train(people, "run", f"backbone.frozen={frozen}")
    shutil.rmtree("model")
    assert run("evaluate", tmp_path / "again", "checkpoint=run", *QUIET) == metrics

    model = gsi.load_model("run")
    stored = model.embedder.backbones["gsi_joints"].network.state_dict()
    assert all(torch.equal(value, original[name]) for name, value in stored.items()) == frozen

    export_onnx(model, "model.onnx")
    walk = people / "p0" / "w0.csv"
    inputs = {name: batch.numpy() for name, batch in model.templates(walk).items()}
    (vectors,) = onnx_session("model.onnx").run(None, inputs)
    np.testing.assert_allclose(vectors, model.embed_cycles(walk), atol=1e-2)


def test_a_checkpoint_cannot_make_transformers_fetch_anything(people):
    save_model("dinov2")
    train(people, "run")
    contents = checkpoint.load_contents(Path("run/checkpoints/best.ckpt"))
    backbone = contents["gsi_lightning"]["model"]["representation"]["gsi_joints"]["backbone"]
    backbone["architecture"]["attn_implementation"] = "not-an-implementation"
    checkpoint.save(Path("odd.ckpt"), contents)
    assert gsi.load_model("odd.ckpt").weights_digest == gsi.load_model("run").weights_digest
    backbone["architecture"] = None
    checkpoint.save(Path("bare.ckpt"), contents)
    with pytest.raises(gsi.InputError, match="describes its model wrongly"):
        gsi.load_model("bare.ckpt")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("backbone.depth=5", "this model has 4"),
        ("experiment=gsi_plus", "1 or 3 channels"),
        ("optimizer.lr=0.1", "no weights to train"),
        ("backbone.name=empty", "backbone.name"),
    ],
)
def test_a_bad_setting_is_named(capsys, args, message):
    save_model("resnet")
    Path("empty").mkdir()
    assert message in refusal(capsys, "train", "backbone=pretrained", "backbone.name=model", args)
