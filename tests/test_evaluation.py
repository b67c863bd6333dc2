from pathlib import Path

import numpy as np
import pytest
import torch

import gsi_lightning
from gsi_lightning.data.protocol import Protocol
from gsi_lightning.data.trials import Trial
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation import matching
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.models.distances import GALLERY_BLOCK
from gsi_lightning.sources.source import Label
from tests.helpers import as_table, refusal, run, skeleton, write_people
from tests.test_api import SHORT, SMALL


@pytest.mark.parametrize(
    ("views", "distance", "expected"),
    [  # by OpenGait's evaluator, commit 0efafd4
        ("all", "euclidean", (84.6085, 71.0231, 55.9983)),
        ("all", "cosine", (85.7614, 71.8717, 56.7381)),
        ("paper", "euclidean", (85.4795, 70.9890, 55.4410)),
        ("paper", "cosine", (86.1338, 71.7538, 55.9960)),
    ],
)
def test_it_reproduces_the_outside_figures(shared, tmp_path, views, distance, expected):
    args = ["data=casia_b", f"data.views={views}", f"distance={distance}", "wandb.mode=disabled"]
    metrics = run("evaluate", tmp_path, f"embeddings={shared / 'casia_b_scoring.npz'}", *args)
    found = [100 * metrics[f"rank1/walk/{name}/cross_view"] for name in ("nm", "bg", "cl")]
    assert found == pytest.approx(expected, abs=0.005)
    assert 100 * metrics["rank1/walk"] == pytest.approx(np.mean(found))
    assert "Published: same-view" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("distance", "compiled"), [("cosine", False), ("euclidean", False), ("euclidean", True)]
)
def test_it_agrees_with_a_slow_obvious_version(distance, compiled, monkeypatch):
    if compiled:
        monkeypatch.setattr(matching, "MIN_COMPILED_PAIRS", 0)
    monkeypatch.setattr(matching, "MAX_PAIRS", 200)
    monkeypatch.setattr("gsi_lightning.models.distances.GALLERY_BLOCK", 3)
    rng = np.random.default_rng(0)
    subject = rng.integers(12, size=120)
    vectors = rng.normal(size=(12, 8))[subject] + rng.normal(size=(120, 8)) + 1
    labels = [Label(str(name), str(at)) for at, name in enumerate(subject)]
    trial = Trial(np.arange(25), np.arange(25, 120))
    metrics = score(torch.tensor(vectors).float(), np.arange(120), labels, trial, distance).metrics

    if distance == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    apart = np.linalg.norm(vectors[25:, None] - vectors[:25], axis=-1)
    same = subject[25:, None] == subject[:25]
    ranks = [np.flatnonzero(row[near.argsort()]) + 1 for row, near in zip(same, apart, strict=True)]
    precision = [np.mean((np.arange(len(own)) + 1) / own) if len(own) else 0 for own in ranks]
    equal = min(max((apart[same] > t).mean(), (apart[~same] <= t).mean()) for t in apart.flat)
    assert metrics["rank1/walk"] == pytest.approx(np.mean([1 in own for own in ranks]))
    assert metrics["rank5/walk"] == pytest.approx(np.mean([(own <= 5).any() for own in ranks]))
    assert metrics["map/walk"] == pytest.approx(np.mean(precision))
    assert metrics["eer/walk"] == pytest.approx(equal, abs=0.005)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_many_pairs_get_the_distances_of_the_plain_formula(dtype):
    rng = np.random.default_rng(0)
    gallery = rng.normal(size=(GALLERY_BLOCK + 10, 3, 8)) / 8
    probes = rng.normal(size=(100, 3, 8)) / 8
    expected = -np.linalg.norm(probes[:, None] - gallery, axis=-1).mean(axis=-1)
    assert expected.size >= matching.MIN_COMPILED_PAIRS

    probes, gallery = torch.tensor(probes, dtype=dtype), torch.tensor(gallery, dtype=dtype)
    np.testing.assert_allclose(matching.compare(probes, gallery, "euclidean"), expected, atol=1e-6)
    to_themselves = matching.compare(gallery, gallery, "euclidean").diagonal()
    np.testing.assert_allclose(to_themselves, 0, atol=1e-3)


LABELS = [Label(subject, walk) for walk in "12" for subject in "abc"]
TRIAL = Trial(np.arange(3), np.arange(3, 6))


def test_a_walk_without_a_cycle_is_a_listed_miss():
    scores = score(
        torch.eye(3)[[0, 1, 2, 0, 0, 2, 1]], np.array([0, 1, 2, 3, 3, 3, 4]), LABELS, TRIAL
    )
    assert (scores.metrics["probes/walk"], scores.metrics["probes/cycle"]) == (3, 4)
    assert scores.metrics["rank1/walk"] == pytest.approx(2 / 3)
    assert scores.metrics["rank1/cycle"] == 3 / 4
    assert scores.missed == ["c/2"]


def test_a_collapsed_model_scores_nothing():
    assert score(torch.ones(6, 4), np.arange(6), LABELS, TRIAL).metrics["rank1/walk"] == 0


def test_the_view_means_are_what_their_names_say():
    labels = [Label(s, w, v, "nm") for w in "12" for v in ("0", "90") for s in "ab"]
    vectors = torch.eye(2)[[0, 1, 1, 0] * 2]  # The other view looks like the other person.
    metrics = score(vectors, np.arange(8), labels, Trial(np.arange(4), np.arange(4, 8))).metrics
    parts = [metrics[f"rank1/walk/nm/{part}"] for part in ("same_view", "cross_view", "all_views")]
    assert parts == [1, 0, 0.5]
    assert metrics["rank1/walk"] == 0


def test_validation_takes_the_last_fifth_of_the_training_subjects():
    labels = [Label(f"{subject:03}", walk) for subject in range(1, 125) for walk in "12"]
    protocol = Protocol(train_subjects=[(1, 74)], gallery=["1"])
    split = protocol.split(labels, np.ones(248, bool), validation=True)
    parts = split.train, split.validation.walks, split.test.walks
    assert [part.tolist() for part in parts] == [
        [*range(118)],
        [*range(118, 148)],
        [*range(148, 248)],
    ]


def test_a_subject_on_both_sides_is_caught():
    labels = [Label("a", "1", split="train"), Label("a", "2", split="probe")]
    with pytest.raises(InputError, match="subject a in both"):
        Protocol().split(labels, np.ones(2, bool), validation=False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"embedding": np.full((2, 3), np.nan)}, "NaN"),
        ({"embedding": np.ones((3, 3))}, "shapes"),
        ({"walk": ["nm-05", "nm-06"]}, "0 gallery walks"),
    ],
)
def test_a_bad_file_of_embeddings_is_named(capsys, change, cause):
    arrays = {"embedding": np.ones((2, 3)), "subject": [75, 75], "walk": ["nm-01", "nm-05"]}
    np.savez("e.npz", **arrays | change)
    message = refusal(capsys, "evaluate", "embeddings=e.npz", "data=casia_b")
    assert "e.npz" in message
    assert cause in message
    assert not [*Path("runs").iterdir()]


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_parts_are_compared_one_by_one_and_averaged(distance):
    rng = np.random.default_rng(0)
    subject = np.arange(300) % 20
    vectors = (rng.normal(size=(20, 4, 3))[subject] + rng.normal(size=(300, 4, 3))) * (1, 1, 6)
    np.savez("e.npz", embedding=vectors, subject=subject, walk=np.arange(300) // 20)
    args = ["embeddings=e.npz", "data=folder", f"distance={distance}", "wandb.mode=disabled"]
    metrics = run("evaluate", Path("run"), *args)

    if distance == "cosine":
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        apart = 1 - np.einsum("pfk,gfk->pgk", unit[20:], unit[:20])
    else:
        apart = np.linalg.norm(vectors[20:, None] - vectors[:20], axis=2)
    assert metrics["rank1/walk"] == pytest.approx(
        np.mean(apart.mean(axis=2).argmin(axis=1) == subject[20:])
    )


def test_the_classifier_is_scored_on_the_probes_alone_and_calibrates_nothing():
    root = write_people(Path("walks"), range(4), takes=4)
    (root / "p0" / "w3.csv").write_text(as_table(skeleton(1, take=9)))  # It is p1's.
    rules = {"closed_set": True, "gallery": ["w0", "w1", "w2"], "validation_walks": ["w2"]}
    data = gsi_lightning.dataset("folder", root=root, protocol=rules)
    trained = gsi_lightning.train(data, **SHORT | SMALL | {"max_epochs": 15, "lr": 0.01})
    assert trained.metrics["accuracy/walk"] == 0.75
    assert trained.metrics["accuracy/cycle"] == pytest.approx(0.75, abs=0.05)
    assert trained.model.metadata.calibration is None


def test_no_clip_is_matched_with_itself_if_there_is_another():
    walks = [("a", "1#1"), ("a", "1#2"), ("a", "2#1"), ("b", "1#1"), ("b", "1#2")]
    trial = Protocol().trial_among([Label(*walk) for walk in walks], np.ones(5, bool))
    assert (trial.gallery.tolist(), trial.probe.tolist()) == ([0, 1, 3], [2, 4])


def test_walks_are_matched_by_their_whole_rows_and_cycles_by_their_cycles():
    owner, whole = np.arange(6).repeat(2), np.tile([False, True], 6)
    cycles, walks = torch.eye(6)[[0, 1, 2, 0, 1, 0]], torch.eye(6)[[3, 4, 5, 3, 5, 4]]
    vectors = torch.stack([cycles, walks], dim=1).flatten(0, 1)
    metrics = score(vectors, owner, LABELS, TRIAL, whole=whole).metrics
    assert (metrics["rank1/cycle"], metrics["rank1/walk"]) == pytest.approx((2 / 3, 1 / 3))
