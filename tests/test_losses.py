"""The losses against their formulas, and whether each of them trains a model."""

import itertools
import math

import pytest
import torch
from torch.nn.functional import normalize

import gsi_lightning as gsi
from gsi_lightning.models.objective import LossConfig, Objective
from tests.test_api import SHORT

LABELS = torch.arange(4).repeat_interleave(3)
FEATURES = torch.randn(12, 6, generator=torch.Generator().manual_seed(0))


def objective(shape=(6,), **settings):
    torch.manual_seed(0)
    return Objective(LossConfig(**settings).terms(), {"b": torch.Size(shape)}, 4)


def value(made, features=FEATURES, labels=LABELS):
    return made("b", features, labels, new_people=bool((labels < 0).any())).item()


def test_cross_entropy_with_label_smoothing():
    made = objective(cross_entropy=1, dropout=0, label_smoothing=0.2)
    logs = made.classify({"b": FEATURES}).log()
    expected = -(0.8 * logs[range(12), LABELS] + 0.2 * logs.mean(dim=1)).mean()
    assert value(made) == pytest.approx(expected.item())


def test_triplet():
    apart = torch.cdist(normalize(FEATURES), normalize(FEATURES))
    breaches = [
        apart[a, p] - apart[a, n] + 0.3
        for a, p, n in itertools.permutations(range(12), 3)
        if LABELS[a] == LABELS[p] != LABELS[n]
    ]
    expected = torch.stack([each for each in breaches if each > 0]).mean()
    assert value(objective(triplet=1, triplet_margin=0.3)) == pytest.approx(expected.item(), 1e-5)


def test_supervised_contrastive():
    made = objective(contrastive=1, temperature=0.5)
    vectors = normalize(made.losses["contrastive"]["b"][0].head(FEATURES))
    logs = (vectors @ vectors.T / 0.5).fill_diagonal_(-math.inf).log_softmax(dim=1)
    positive = (LABELS[:, None] == LABELS).fill_diagonal_(False)
    assert value(made) == pytest.approx(-logs[positive].mean().item(), 1e-5)


def test_arcface():
    made = objective(arcface=1, arcface_margin=0.2, arcface_scale=10)
    (centres,) = made.parameters()
    angles = (normalize(FEATURES) @ normalize(centres).T).acos()
    angles = angles + 0.2 * torch.eye(4)[LABELS]
    expected = torch.nn.functional.cross_entropy(10 * angles.cos(), LABELS)
    assert value(made) == pytest.approx(expected.item(), 1e-5)


def test_terms_add_up_by_weight_and_parts_are_averaged():
    alone = value(objective(triplet=1)), value(objective(arcface=1))
    assert value(objective(triplet=2, arcface=0.5)) == pytest.approx(2 * alone[0] + 0.5 * alone[1])
    parts = torch.stack([FEATURES, FEATURES.roll(1, 0)], dim=2)
    second = value(objective(triplet=1), FEATURES.roll(1, 0))
    assert value(objective((6, 2), triplet=1), parts) == pytest.approx((alone[0] + second) / 2)


@pytest.mark.parametrize("settings", [{"cross_entropy": 1, "dropout": 0}, {"arcface": 1}])
def test_a_classifier_leaves_out_made_up_people(settings):
    made, labels = objective(**settings), LABELS.where(LABELS < 2, -LABELS)
    assert value(made, labels=labels) == pytest.approx(value(made, FEATURES[:6], LABELS[:6]))
    assert value(made, labels=-1 - LABELS) == 0


def test_a_branch_has_its_own_learning_rate():
    data = gsi.dataset("synthetic", subjects=10, views=[90])
    rates = {"optimizer": {"branch_lr": {"joint_time": 1e-12}}, "experiment": "gsi_plus"}
    before = gsi.build(data, **rates)[0].embedder.backbones
    after = gsi.train(data, **rates, **SHORT).model.embedder.backbones
    for name, unchanged in (("joint_time", True), ("limb_templates", False)):
        first, second = (next(each[name].parameters()) for each in (before, after))
        assert torch.allclose(first, second, atol=1e-7) == unchanged


@pytest.fixture(scope="module")
def hard_data():
    """Across views, where an untrained network has much to gain."""
    return gsi.dataset("synthetic", subjects=80, views=[18, 90], protocol={"train_share": 0.75})


def score(data, **settings):
    return gsi.train(data, **SHORT | settings).metrics["map/cycle"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "cross_entropy"},
        {"loss": "triplet"},
        {"loss": "contrastive"},
        {"loss": "arcface"},
        {"optimizer": "sgd", "schedule": "steps", "lr": 0.1},
    ],
    ids=str,
)
def test_geinet_learns(hard_data, settings):
    small = {"canvas": (36, 24), "size": 2, "backbone": {"features": 64}}
    untrained = score(hard_data, **small, lr=1e-12, max_epochs=1)
    trained = score(hard_data, **small, **{"lr": 0.01, "max_epochs": 5} | settings)
    assert trained > untrained + 0.2


@pytest.mark.slow
def test_each_trained_branch_of_gsi_plus_learns(hard_data):
    settings = SHORT | {"experiment": "gsi_plus", "by_branch": True, "whitening": None}
    untrained = gsi.train(hard_data, **settings | {"lr": 1e-12, "max_epochs": 1})
    trained = gsi.train(hard_data, **settings | {"max_epochs": 4})
    for name in ("only limb_templates", "only joint_time"):
        before, after = (run.record.scores.parts[name].metrics for run in (untrained, trained))
        assert after["map/cycle"] > before["map/cycle"] + 0.1


def test_training_uses_overlapping_cycles_and_silhouettes_keep_their_subjects(monkeypatch):
    data = gsi.dataset("synthetic", subjects=5, views=[90])
    settings = {"experiment": "gsi_plus", "representation": ["joint_time", "gei"]}
    module, datamodule = gsi.build(data, **settings)
    assert not datamodule.store.disjoint[datamodule.training_rows].all()

    labels = {}

    def note(branch, features, own, new_people):
        labels[branch] = own
        return features.sum()

    monkeypatch.setattr(module.objective, "forward", note)
    monkeypatch.setattr(module, "log", lambda *_, **__: None)
    batch = datamodule.on_after_batch_transfer(next(iter(datamodule.train_dataloader())), 0)
    module.training_step(batch, 0)
    assert torch.equal(labels["gei"], batch["subject"])
    assert (labels["joint_time"] < 0).any()
