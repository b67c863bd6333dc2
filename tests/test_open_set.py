"""Open-set scores, against versions that take people out of the gallery and search again."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch

from gsi_lightning.data.trials import Matching, Trial
from gsi_lightning.evaluation import matching
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.sources.source import Label
from tests.helpers import gsi, run

PEOPLE = 7
VIEWS = ("000", "090", "180")


class Walks:
    """Random vectors, in unequal numbers for each person, view and condition."""

    def __init__(self, distance="cosine"):
        rng = np.random.default_rng(0)
        enrolled = [(person, view) for person in range(PEOPLE) for view in range(3)] * 2
        enrolled += rng.integers((PEOPLE, 3), size=(12, 2)).tolist()
        probes = rng.integers((PEOPLE + 1, 3), size=(240, 2)).tolist()  # One is never enrolled.
        self.person, self.view = np.array(enrolled + probes).T
        self.gallery, self.probe = np.split(np.arange(len(self.person)), [len(enrolled)])
        self.condition = np.where(rng.random(len(self.person)) < 0.3, "cl", "nm")
        centres = rng.normal(size=(PEOPLE + 1, 6))
        self.vectors = centres[self.person] + 0.7 * rng.normal(size=(len(self.person), 6))
        self.distance = distance
        if distance == "cosine":
            self.vectors /= np.linalg.norm(self.vectors, axis=1, keepdims=True)

    def scores(self, trial):
        facts = enumerate(zip(self.person, self.view, self.condition, strict=True))
        labels = [Label(str(who), str(at), VIEWS[view], how) for at, (who, view, how) in facts]
        vectors = torch.tensor(self.vectors).float()
        return score(vectors, np.arange(len(labels)), labels, trial, self.distance)

    def nearest(self, probe, gallery):
        apart = np.linalg.norm(self.vectors[gallery] - self.vectors[probe], axis=1)
        return self.person[gallery[apart.argmin()]], apart.min()

    def cross_view_searches(self):
        """Each probe, a gallery of another view, and a weight that makes all cells count alike."""
        for probe in self.probe:
            in_cell = (self.view == self.view[probe]) & (self.condition == self.condition[probe])
            for view in {0, 1, 2} - {self.view[probe]}:
                gallery = self.gallery[self.view[self.gallery] == view]
                yield probe, gallery, 1 / in_cell[self.probe].sum()

    def pooled_searches(self):
        for probe in self.probe:
            ignored = (self.person == self.person[probe]) & (self.view == self.view[probe])
            yield probe, self.gallery[~ignored[self.gallery]], 1

    def named_rightly(self, searches, rate):
        strangers, enrolled = [], []
        for probe, gallery, weight in searches:
            is_own = self.person[gallery] == self.person[probe]
            strangers.append((self.nearest(probe, gallery[~is_own])[1], weight))
            if is_own.any():
                name, apart = self.nearest(probe, gallery)
                enrolled.append((apart if name == self.person[probe] else np.inf, weight))

        def share_within(limit, found):
            return np.average(found[:, 0] < limit, weights=found[:, 1])

        strangers, enrolled = np.array(strangers), np.array(enrolled)
        limits = [each for each in strangers[:, 0] if share_within(each, strangers) <= rate + 1e-9]
        return share_within(max(limits), enrolled)

    def rank1_among(self, searches, size):
        hits, weights = [], []
        for probe, gallery, weight in searches:
            own = self.person[probe]
            right = []
            for others in combinations(set(range(PEOPLE)) - {own}, size - 1):
                kept = gallery[np.isin(self.person[gallery], [own, *others])]
                right.append(self.nearest(probe, kept)[0] == own)
            hits.append(np.mean(right))
            weights.append(weight)
        return np.average(hits, weights=weights)


@pytest.mark.parametrize(("rules", "distance"), [("by_view", "cosine"), ("pooled", "euclidean")])
def test_they_agree_with_searching_each_gallery_again(rules, distance, monkeypatch):
    monkeypatch.setattr(matching, "MAX_PAIRS", 1000)
    walks = Walks(distance)
    searches, trial = [*walks.cross_view_searches()], Trial(walks.gallery, walks.probe)
    if rules == "pooled":
        searches = [*walks.pooled_searches()]
        trial = Trial(walks.gallery, walks.probe, Matching(galleries="pooled", camera=r"\d+"))
    scores = walks.scores(trial)

    for key, rate in (("tpir1/walk", 0.01), ("tpir10/walk", 0.1)):
        assert 0 < scores.metrics[key] == pytest.approx(walks.named_rightly(searches, rate))
    expected = {size: walks.rank1_among(searches, size) for size in (2, 5, PEOPLE)}
    assert dict(scores.details["walk"].by_gallery_size) == pytest.approx(expected)
    assert scores.metrics["rank1_among5/walk"] == pytest.approx(expected[5])
    assert scores.metrics["rank1/walk"] == pytest.approx(expected[PEOPLE])


def test_conditions_with_galleries_of_their_own_count_alike():
    walks = Walks()
    walks.condition[:] = "nm"
    few = walks.gallery[walks.person[walks.gallery] < 3]
    parts = {"a": Trial(walks.gallery, walks.probe[:90]), "b": Trial(few, walks.probe[90:])}
    first, second = (walks.scores(part).metrics for part in parts.values())
    joined = walks.scores(Trial(walks.gallery, walks.probe, conditions=parts)).metrics
    for key in ("tpir10/walk", "rank1_among2/walk"):
        assert joined[key] == pytest.approx((first[key] + second[key]) / 2)
    with_all_three = (first["rank1_among5/walk"] + second["rank1/walk"]) / 2
    assert joined["rank1_among5/walk"] == pytest.approx(with_all_three)


def test_a_walk_without_a_cycle_and_a_tie_are_misses():
    labels = [Label(subject, walk) for walk in "12" for subject in "abc"]
    trial = Trial(np.arange(3), np.arange(3, 6))
    metrics = score(torch.eye(3)[[0, 1, 2, 0, 1]], np.arange(5), labels, trial).metrics
    assert (metrics["tpir1/walk"], metrics["tpir1/cycle"]) == pytest.approx((2 / 3, 1))
    assert metrics["rank1_among2/walk"] == pytest.approx(2 / 3)
    collapsed = score(torch.ones(6, 4), np.arange(6), labels, trial).metrics
    assert collapsed["tpir10/walk"] == collapsed["rank1_among2/walk"] == 0


def test_a_report_shows_them_and_still_opens_runs_that_lack_them():
    walks = Walks()
    np.savez("e.npz", embedding=walks.vectors, subject=walks.person, walk=range(len(walks.person)))
    metrics = run("evaluate", Path("new"), "embeddings=e.npz", "data=folder", "wandb.mode=disabled")
    shown = Path("new/tables/open_set.csv").read_text().splitlines()[1].split(",")[2:]
    assert shown == [f"{100 * metrics[key]:.1f}" for key in ("tpir1/walk", "tpir10/walk")]

    record = json.loads(Path("new/run.json").read_text())
    record["config"]["embeddings"] = "earlier.npz"
    del record["scores"]["facts"]
    for detail in record["scores"]["details"].values():
        del detail["open_set"], detail["by_gallery_size"], detail["subjects_by_condition"]
    record["scores"]["metrics"] = {
        key: value for key, value in metrics.items() if not key.startswith(("tpir", "rank1_"))
    }
    Path("old").mkdir()
    Path("old/run.json").write_text(json.dumps(record))
    assert gsi("report", "old", "out=alone") == gsi("report", "old", "new", "out=both") == 0
    assert "Strangers and the size" not in Path("alone/report.html").read_text()
    assert "Strangers and the size" in Path("both/report.html").read_text()
    assert "earlier,walk,,\n" in Path("both/tables/open_set.csv").read_text()
