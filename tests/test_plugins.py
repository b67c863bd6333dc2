"""Users' own datasets, readers, representations, backbones and losses."""

import json
import math
import os
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import gsi_lightning as gsi
from gsi_lightning.models import checkpoint
from gsi_lightning.recognition.explaining import explain
from gsi_lightning.recognition.exporting import export_onnx
from gsi_lightning.reporting.record import find_runs
from tests.helpers import QUICK, QUIET, onnx_session, run, skeleton
from tests.helpers import gsi as command
from tests.test_api import SHORT

MYNETS = """
import json, math, pathlib
import numpy as np
import torch
import gsi_lightning as gsi
from gsi_lightning.sources.formats.conventions import Conventions

pathlib.Path("imported").touch()

class JsonReader(gsi.Reader):
    def read(self, path):
        conventions = Conventions(joints="gsi17", fps=30)
        joints = np.array(json.loads(path.read_text()))
        return [conventions.recording(joints, conventions.layout())]

class Lab(gsi.Source):
    def clips(self, request):
        paths = sorted(self.folder().glob("*.json"))
        return [gsi.Clip(path, JsonReader(), gsi.Label(*path.stem.split("_"))) for path in paths]

class Heights(gsi.Representation):
    joints: int = 17
    def __call__(self, cycles, rasterizer="auto"):
        return cycles["joints"][:, None, :, : self.joints, 1].sort(dim=2).values

class Tiny(gsi.Backbone):
    def __init__(self, shape, features=16):
        super().__init__()
        self.layer = torch.nn.Linear(math.prod(shape), features)
    def forward(self, templates):
        return self.layer(templates.flatten(1))

class Pull(gsi.Loss):
    needs_pairs = True
    def forward(self, features, labels):
        return torch.cdist(features, features)[labels[:, None] == labels].mean()
"""
CONFIGS = {
    "data/lab": "_target_: mynets.Lab\nname: lab\nroot: lab",
    "representation/heights": "heights:\n  _target_: mynets.Heights",
    "backbone/tiny": "_target_: mynets.Tiny",
    "loss/pull": "pull:\n  _target_: mynets.Pull\n  weight: 0.1",
}
OWN = ["data=lab", "representation=heights", "backbone=tiny", "loss=[cross_entropy,pull]"]
DRAWING = gsi.GsiJoints(radius=2, canvas=(36, 24))


def write_project(code, conf):
    code.parent.mkdir(exist_ok=True, parents=True)
    code.write_text(MYNETS)
    for name, text in CONFIGS.items():
        (conf / name).parent.mkdir(parents=True)
        (conf / f"{name}.yaml").write_text(text)
    Path("lab").mkdir()
    for subject in range(6):
        for take in range(2):
            Path(f"lab/p{subject}_{take}.json").write_text(
                json.dumps(skeleton(subject, take).tolist())
            )


def in_new_process(*args):
    """As the installed command runs, without the current folder on the path."""
    command = [sys.executable, "-P", "-m", "gsi_lightning", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True)


def succeeds(*args):
    result = in_new_process(*args)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
def test_classes_in_the_users_folder_work_everywhere_but_a_checkpoint_never_imports_them():
    write_project(Path("mynets.py"), Path("conf"))
    sweep = ["-m", "backbone.features=8,16", "validation=false", "hydra/launcher=joblib"]
    succeeds("train", "--config-dir", "conf", *sweep, *OWN, *QUICK, *QUIET, "hydra.sweep.dir=s")
    runs = find_runs([Path("s")])
    assert [record.status for record in runs.values()] == ["finished"] * 2
    folder, record = next(iter(runs.items()))
    model = f"checkpoint={folder}"

    Path("imported").unlink()
    assert "plugins=[mynets]" in in_new_process("evaluate", model).stderr
    assert not Path("imported").exists()

    succeeds("evaluate", model, "plugins=[mynets]", *QUIET, "hydra.run.dir=again")
    assert json.loads(Path("again/metrics.json").read_text()) == record.metrics
    common = [model, "gallery=g.npz", "plugins=[mynets]"]
    succeeds("enroll", *common, "person=ann", "lab/p4_0.json", "person=ben", "lab/p5_0.json")
    (answer,) = json.loads(succeeds("identify", *common, "lab/p5_1.json", "format=json"))
    assert answer["ranking"][0]["person"] == "ben"
    Path("mynets.py").rename("moved.py")
    assert "model.onnx" in succeeds("export", model, "plugins=[moved.py]")


@pytest.mark.slow
def test_an_installed_package_brings_its_classes_and_configs(monkeypatch):
    site = Path("site").absolute()
    write_project(site / "mynets" / "__init__.py", site / "mynets" / "conf")
    (info := site / "mynets-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mynets\nVersion: 1")
    (info / "entry_points.txt").write_text("[gsi_lightning]\nmynets = mynets")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    succeeds("train", *OWN, *QUICK, *QUIET, "hydra.run.dir=run")
    assert "Scores on lab" in succeeds("evaluate", "checkpoint=run", *QUIET)


@pytest.mark.slow
def test_a_class_from_a_script_trains_in_two_processes():
    script = """
        import torch, gsi_lightning as gsi
        class Tiny(gsi.Backbone):
            def __init__(self, shape):
                super().__init__()
                self.layer = torch.nn.Linear(shape[1] * shape[2], 8)
            def forward(self, templates):
                return self.layer(templates.flatten(1))
        class Heights(gsi.Representation):
            def __call__(self, cycles, rasterizer="auto"):
                return cycles["joints"][:, None, :, :, 1]
        data = gsi.dataset("synthetic", subjects=10, views=[90])
        own = {"backbone": Tiny, "representation": Heights()}
        run = gsi.train(data, devices=2, accelerator="cpu", wandb="disabled", **own)
        assert gsi.evaluate(run.model).metrics["rank1/cycle"] == run.metrics["rank1/cycle"]
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], check=True)


@pytest.fixture
def data(people):
    return gsi.dataset("folder", root=people)


class Strips(gsi.Backbone):
    """It has parts, and no buffer."""

    def __init__(self, shape, parts=3):
        super().__init__()
        self.parts = parts
        self.layer = nn.Linear(math.prod(shape) // parts, 8)

    def forward(self, templates):
        return self.layer(templates.flatten(1).unflatten(1, (self.parts, -1))).transpose(1, 2)


class Masked(gsi.Backbone):
    """It has no weight, and a buffer that is not saved."""

    def __init__(self, shape):
        super().__init__()
        self.register_buffer("mask", torch.linspace(0, 1, shape[2]), persistent=False)

    def forward(self, templates):
        return (templates * self.mask).flatten(1)


@pytest.mark.parametrize(
    ("backbone", "settings"),
    [
        (Strips, {"loss": ["cross_entropy", "triplet"]}),
        (Strips, {"distance": "euclidean"}),
        (Strips, {"representation": [DRAWING, "body_measures"]}),
        (Masked, {}),
    ],
)
def test_parts_and_odd_buffers_work_in_scoring_galleries_and_export(
    data, people, tmp_path, backbone, settings
):
    settings = {"representation": DRAWING} | settings
    trained = gsi.train(data, backbone=backbone, out="run", **SHORT, **settings)
    model = gsi.load_model("run")

    assert command("export", "checkpoint=run", "what=embeddings") == 0
    scored = run("evaluate", tmp_path / "file", "embeddings=embeddings.npz", "data=folder", *QUIET)
    assert scored == pytest.approx(trained.metrics, abs=1e-3)

    gallery, names = gsi.Gallery("g.npz", model), [f"p{at}" for at in range(20, 34)]
    gallery.enroll_all((name, people / name / "w0.csv") for name in names)
    probes = [people / name / f"w{take}.csv" for name in names for take in (1, 2)]
    answers = gallery.identify_all(probes)
    right = [
        each.ranking[0].person == path.parent.name
        for each, path in zip(answers, probes, strict=True)
    ]
    assert np.mean(right) == pytest.approx(trained.metrics["rank1/walk"])
    assert np.linalg.norm(model.embed(probes[0])) == pytest.approx(1)
    explain(model, answers[0], "why.png")

    export_onnx(model, "model.onnx")
    inputs = {name: batch.numpy() for name, batch in model.templates(probes[0]).items()}
    (vectors,) = onnx_session("model.onnx").run(None, inputs)
    np.testing.assert_allclose(vectors, model.embed_cycles(probes[0]), atol=1e-4)


@pytest.mark.parametrize("backbone", [Strips, Masked])
def test_templates_go_to_the_models_device_whatever_buffers_it_has(data, backbone):
    module, datamodule = gsi.build(data, representation=DRAWING, backbone=backbone)
    embedder = module.embedder.to("meta")
    (templates,) = embedder.rendered_batches(datamodule.store, np.arange(4))
    assert embedder(templates).is_meta


def test_a_checkpoint_holds_names_and_every_setting_but_no_path_of_ours(data):
    gsi.train(data, experiment="gsi_plus", backbone=partial(Strips, parts=2), out="run", **SHORT)
    stored = torch.load("run/checkpoints/best.ckpt", weights_only=True)["gsi_lightning"]
    assert stored["format"] == 2
    assert "gsi_lightning." not in json.dumps(stored)
    branches = stored["model"]["representation"]
    assert branches["joint_time"]["backbone"] == {"_target_": "frame_net", "features": 512}
    assert branches["limb_templates"]["backbone"]["parts"] == 2


def test_recognition_needs_neither_the_dataset_nor_the_loss(data, people):
    class Gone(gsi.Loss):
        def forward(self, features, labels):
            return features.square().mean()

    gsi.train(data, representation=DRAWING, backbone=Strips, loss=Gone, out="run", **SHORT)
    contents = checkpoint.load_contents(Path("run/checkpoints/best.ckpt"))
    contents["gsi_lightning"]["data"]["_target_"] = "absent"
    contents["gsi_lightning"]["loss"]["gone"]["_target_"] = "Absent"
    checkpoint.save(Path("other.ckpt"), contents)
    walk = people / "p0" / "w0.csv"
    assert (gsi.load_model("other.ckpt").embed(walk) == gsi.load_model("run").embed(walk)).all()


def define(code):
    """As a notebook's cell does."""
    names = {"gsi": gsi, "torch": torch, "__name__": "cell"}
    exec(textwrap.dedent(code), names)
    return names


def test_an_edited_class_is_not_taken_for_the_finished_run(data):
    cell = """
        class Scaled(gsi.Backbone):
            def __init__(self, shape):
                super().__init__()
            def forward(self, templates):
                return templates.flatten(1) ** {}
    """
    train = partial(gsi.train, data, representation=DRAWING, out="run", **SHORT)
    first = train(backbone=define(cell.format(1))["Scaled"])
    assert train(backbone=define(cell.format(1))["Scaled"]).metrics == first.metrics
    with pytest.raises(gsi.InputError, match="other code for Scaled"):
        train(backbone=define(cell.format(2))["Scaled"])


def test_a_users_class_never_stands_in_for_ours_of_that_name(geinet_run, people):
    walk = people / "p0" / "w0.csv"
    before = gsi.load_model(geinet_run).embed(walk)
    define("class geinet(gsi.Backbone): pass\nclass GeiNet(gsi.Backbone): pass")
    assert (gsi.load_model(geinet_run).embed(walk) == before).all()


def test_a_users_reader_is_cached_until_its_code_changes(tmp_path):
    write_project(Path("unused.py"), Path("conf"))
    reads = []

    def prepare(scale):
        code = MYNETS.replace("np.array(json", f"reads.append(1) or {scale} * np.array(json")
        names = {"reads": reads, "__name__": "cell"}
        exec(code, names)
        data = gsi.dataset(names["Lab"], root="lab")
        return gsi.build(data, representation=DRAWING, workers=1)[1].store.cycles["joints"]

    first, again, smaller = prepare(1), prepare(1), prepare(0.9)
    assert len(reads) == 2 * 12
    np.testing.assert_array_equal(again, first)
    np.testing.assert_allclose(smaller, 0.9 * first, atol=1e-3)


def test_a_config_that_ours_would_hide_is_refused(data):
    Path("conf/backbone").mkdir(parents=True)
    Path("conf/backbone/geinet.yaml").write_text("_target_: mynets.Tiny")
    with pytest.raises(gsi.InputError, match="rename it"):
        gsi.train(data, config_dir="conf")
