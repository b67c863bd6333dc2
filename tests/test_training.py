from pathlib import Path

import pytest
import torch
import yaml

from gsi_lightning.data.dataset import Dataset
from gsi_lightning.models import checkpoint
from gsi_lightning.models.backbones.geinet import GeiNet
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.module import GaitModule
from gsi_lightning.models.optimizer import OptimizerConfig
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.training import callbacks
from tests.helpers import CHECKOUT, QUICK, QUIET, SMALL_DATA, TINY, gsi, recipe_of, refusal, run
from tests.test_formats import Intruder

PLUS = ["experiment=gsi_plus", *QUICK, *QUIET, *SMALL_DATA]
OPTIONS = [
    "{}={}".format(*path.relative_to(CHECKOUT / "conf").with_suffix("").as_posix().split("/", 1))
    for group in (
        "data",
        "representation",
        "backbone",
        "experiment",
        "loss",
        "optimizer",
        "schedule",
    )
    for path in sorted((CHECKOUT / "conf" / group).rglob("*.yaml"))
    if path.stem != "pretrained"  # It has tests of its own.
]
PARTNERS = {  # Sequences and the backbones that take them go together.
    "representation=joint_sequence": ["backbone=gaitgraph2"],
    "representation=silhouettes": ["backbone=deepgaitv2"],
    "representation=skeleton_maps": ["backbone=gaitbase"],
    "backbone=deepgaitv2": ["representation=skeleton_maps"],
    "backbone=gaitbase": ["representation=silhouettes"],
    "backbone=gaitgraph2": ["representation=joint_sequence"],
}


def same_weights(first, second):
    one, other = checkpoint.load(first)[1], checkpoint.load(second)[1]
    return all(torch.equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize("option", OPTIONS)
def test_every_config_builds(option):
    recipe = recipe_of(option, *PARTNERS.get(option, []))
    embedder = Embedder(recipe.model).eval()
    assert Dataset.from_config(recipe.config.data).name
    assert embedder(embedder.blank_templates(2)).isfinite().all()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("raduis=8", "did you mean radius?"),
        ("+raduis=8", "raduis is not a setting"),
        ("trainer.max_epoch=1", "did you mean trainer.max_epochs?"),
        ("radius=-1", "radius=-1"),
        ("radius=.nan", "radius"),
        ("radius=2,4", "add -m"),
        ("representation=gei radius=8", "radius=8 has no effect on gei"),
        ("representation=gsi_lines radius=8", "no effect on gsi_lines"),
        ("representation=gsi", "gsi_joints"),
        ("heading=legs", "heading=legs"),
        ("canvas=[10,10]", "20 x 20"),
        ("data=kth data.fold=2", "fold=2"),
        ("data.views=7", "data.views"),
        ("trainer.patience=3", "validation=true"),
        ("sampling.batch_size=1", "BatchNorm"),
        ("init=absent.ckpt", "absent.ckpt"),
        ("+sweep=rendering", "add -m"),
        ("representation=gei augmentation.noise=0.1", "augmentation.noise has no effect on gei"),
        ("representation=gei heading=torso", "heading has no effect"),
        ("representation=gei scale=fit", "scale has no effect"),
        ("experiment=gsi_plus canvas=[64,44]", "representation.limb_templates.canvas"),
        ("experiment=body_size backbone=patch_net", "backbone has no effect"),
        ("experiment=body_size optimizer.lr=0.1", "no weights to train"),
        ("experiment=gsi_plus optimizer.branch_lr.gait_statistics=0.1", "branches that train"),
        ("loss.temperature=0.2", "set loss.contrastive=1"),
        ("loss.cross_entropy=0", "a weight above 0"),
        ("loss=triplet sampling.per_subject=1", "needs pairs"),
        ("optimizer.momentum=0.5", "optimizer=sgd"),
        ("augmentation.new_people.height=0.1", "new_people.share"),
        ("backbone.featurs=3", "featurs"),
        ("backbone._target_=absent_module.Net", "there is no module absent_module"),
        ("--config-dir absent", "does not exist"),
        ("backbone._target_=os.system", "is not a Backbone"),
    ],
)
def test_a_bad_setting_stops_before_any_work(args, message, capsys):
    assert message in refusal(capsys, "train", "cache_dir=cache", *args.split())
    assert not [path for path in Path().rglob("*") if path.is_file()]


def test_cfg_job_prints_values(capsys):
    assert gsi("train", "--cfg", "job") == 0
    printed = yaml.safe_load(capsys.readouterr().out)
    assert printed["backbone"]["features"] == 1024
    assert printed["sampling"]["batch_size"] == 64


def test_geinet_has_the_papers_layers():
    sizes = [tuple(p.shape) for p in GeiNet((1, 120, 80)).parameters() if p.ndim > 1]
    assert sizes == [(18, 1, 7, 7), (45, 18, 5, 5), (1024, 45 * 26 * 16)]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("cosine", [0.05, 0.5, 1, 0.5, 0]),
        ("constant", [0.05, 0.5, 1, 1, 1]),
        ("steps", [0.05, 0.5, 1, 0.1, 0.001]),
    ],
)
def test_the_rate_warms_up_and_follows_its_schedule(schedule, expected):
    config = OptimizerConfig(lr=1, warmup_epochs=2, schedule=schedule)
    scheduler = config.scheduler(config.optimizer([{"params": [torch.zeros(1)]}]), 10, 100)
    rates = [scheduler.lr_lambdas[0](step) for step in (0, 9, 20, 60, 100)]
    assert rates == pytest.approx(expected)


def test_evaluate_scores_a_checkpoint_as_training_did(tmp_path, capsys):
    metrics = run("train", tmp_path / "a", *TINY, "data.views=[72,90]")
    assert 0.3 < metrics["rank1/cycle"] < 1
    assert metrics["synthetic"]
    assert "SYNTHETIC" in capsys.readouterr().out
    best = tmp_path / "a" / "checkpoints" / "best.ckpt"
    for form in ("numba", "torch"):
        assert (
            run("evaluate", tmp_path / form, f"checkpoint={best}", f"rasterizer={form}", *QUIET)
            == metrics
        )
    for name in ("best", "last"):
        assert "optimizer_states" not in torch.load(best.with_stem(name), weights_only=True)


@pytest.mark.parametrize("representation", ["gsi_joints", "gsi_lines"])
def test_a_seed_gives_the_same_weights_through_either_rasterizer(tmp_path, representation):
    for name in ("rasterizer=numba", "rasterizer=torch", "seed=1"):
        run("train", tmp_path / name, *TINY, f"representation={representation}", name)
    assert same_weights(tmp_path / "rasterizer=numba", tmp_path / "rasterizer=torch")
    assert not same_weights(tmp_path / "rasterizer=numba", tmp_path / "seed=1")


@pytest.mark.parametrize("args", [[*TINY, "validation=true", "trainer.patience=2"], PLUS])
def test_a_resumed_run_ends_like_an_unbroken_one(tmp_path, monkeypatch, capsys, args):
    args = [*args, "trainer.max_epochs=4"]
    unbroken = run("train", tmp_path / "unbroken", *args)
    step = GaitModule.training_step

    def failing(module, *arguments):
        if module.current_epoch == 2:
            raise OSError("the power failed")
        return step(module, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(callbacks, "TRAINING_PER_SAVE", 0)
        patch.setattr(GaitModule, "training_step", failing)
        refusal(capsys, "train", *args, "hydra.run.dir=broken")
    assert run("train", tmp_path / "broken", *args) == unbroken
    assert "Resuming" in capsys.readouterr().err
    assert same_weights(tmp_path / "broken", tmp_path / "unbroken")
    assert checkpoint.load(tmp_path / "broken")[0] == checkpoint.load(tmp_path / "unbroken")[0]


def test_another_runs_folder_is_never_overwritten(tmp_path, capsys):
    run("train", tmp_path, *TINY)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "seed=0, not 1" in refusal(capsys, "train", *TINY, "seed=1", f"hydra.run.dir={tmp_path}")
    assert gsi("train", *TINY, f"hydra.run.dir={tmp_path}") == 0
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_any_representations_fuse_into_one_checkpoint(tmp_path):
    args = ["representation=[gsi_lines,gei,body_measures]", "data.subjects=5"]
    metrics = run("train", tmp_path / "a", *TINY, *args)
    assert run("evaluate", tmp_path / "b", f"checkpoint={tmp_path / 'a'}", *QUIET) == metrics
    assert [*checkpoint.load(tmp_path / "a")[0].model.representation] == [
        "gsi_lines",
        "gei",
        "body_measures",
    ]


def test_transfer_to_other_subjects(plus_run, geinet_run, tmp_path, capsys):
    metrics = run(
        "evaluate", tmp_path / "a", f"checkpoint={plus_run}", "data=synthetic", *SMALL_DATA, *QUIET
    )
    assert metrics["probes/walk"] == 24
    run("train", tmp_path / "b", *PLUS, f"init={plus_run}", "optimizer.lr=1e-9")
    name = "embedder.backbones.joint_time.attention.weight"
    torch.testing.assert_close(
        checkpoint.load(tmp_path / "b")[1][name], checkpoint.load(plus_run)[1][name]
    )
    assert "same representation" in refusal(capsys, "train", *PLUS, f"init={geinet_run}")


def test_walks_that_a_model_was_trained_on_are_never_scored(geinet_run, capsys):
    args = [f"checkpoint={geinet_run}", "data.protocol.train_share=0.2", *QUIET]
    assert "was trained on 39 of the walks" in refusal(capsys, "evaluate", *args)


def test_a_bad_checkpoint_is_named_and_never_run(geinet_run, capsys):
    good = (geinet_run / "checkpoints" / "best.ckpt").read_bytes()
    middle = len(good) // 2
    Path("cut.ckpt").write_bytes(good[:middle])
    Path("flipped.ckpt").write_bytes(good[:middle] + bytes(300) + good[middle + 300 :])
    torch.save({"gsi_lightning": Intruder()}, "code.ckpt")
    torch.save({"weight": torch.ones(1)}, "foreign.ckpt")
    torch.save({"gsi_lightning": {"format": 99}}, "future.ckpt")
    for path in Path().glob("*.ckpt"):
        assert str(path) in refusal(capsys, "evaluate", f"checkpoint={path}")
    assert not Path("ran").exists()


def test_a_branch_of_a_fused_model_scores_like_a_model_of_its_own(plus_run, people, tmp_path):
    args = ["data=folder", f"data.root={people}", "validation=true", *QUIET]
    own = run("train", tmp_path / "own", "representation=gait_statistics", *args)
    run("evaluate", tmp_path / "parts", f"checkpoint={plus_run}", "by_branch=true", *QUIET)
    parts = RunRecord.load(tmp_path / "parts").scores.parts
    assert parts["only gait_statistics"].metrics == pytest.approx(own, abs=1e-3)
    assert "without joint_time" in (tmp_path / "parts" / "tables" / "branches_1.csv").read_text()


def test_patience_stops_in_time_and_keeps_the_best_epoch(tmp_path, monkeypatch):
    scores, weights = [0.5, 0.9, 0.7, 0.8, 0.95], []

    def scripted(history, trainer, module):
        weights.append(module.embedder.backbones["gsi_joints"].embedding[0].weight.detach().clone())
        history.epochs.append({callbacks.MONITORED: scores[trainer.current_epoch]})

    monkeypatch.setattr(callbacks.History, "on_train_epoch_end", scripted)
    run("train", tmp_path, *TINY, "validation=true", "trainer.patience=2", "trainer.max_epochs=5")
    assert len(weights) == 4
    saved = checkpoint.load(tmp_path)[1]["embedder.backbones.gsi_joints.embedding.0.weight"]
    assert [torch.equal(saved, each) for each in weights] == [False, True, False, False]


def test_a_fused_cosine_is_the_weighted_mean_of_the_branches():
    args = [
        "representation=[body_measures,gait_statistics]",
        "representation.body_measures.weight=6",
    ]
    embedder = Embedder(recipe_of(*args).model)
    features = {name: torch.rand(2, *shape) - 0.3 for name, shape in embedder.shapes.items()}
    own = {
        name: torch.cosine_similarity(*embedder.whiteners[name](each), dim=0)
        for name, each in features.items()
    }
    fused = torch.cosine_similarity(*embedder.fuse(features), dim=0)
    torch.testing.assert_close(fused, (6 * own["body_measures"] + 2 * own["gait_statistics"]) / 8)


def test_the_first_runs_data_is_harder_across_views_and_in_other_clothes():
    # Whitened joint statistics need no training, and so show the simulator's own costs quickly.
    args = ["data=demo", "data.subjects=45", "data.views=[0,90]", "data.protocol.train_share=0.4"]
    metrics = run("train", Path("run"), *args, "representation=gait_statistics", *QUIET)
    same_view = metrics["rank1/walk/nm/same_view"]
    assert metrics["rank1/walk/nm/cross_view"] < same_view - 0.1
    assert metrics["rank1/walk/cl/same_view"] < same_view - 0.05
