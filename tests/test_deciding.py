"""The rate of false accepts, on vectors whose people and sensors are made up."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from gsi_lightning.models.calibration import Calibration
from gsi_lightning.recognition.comparing import BranchSpan, Comparer
from gsi_lightning.recognition.deciding import Rule, Strangers, validation_rule

BRANCHES = {"a": BranchSpan(40, 0.75), "b": BranchSpan(24, 0.25)}
new_comparer = partial(Comparer, branches=BRANCHES, distance="cosine", adapt=True)


def walks_of(people, offset=0.0, noise=0.4):
    """A sensor's `offset` crowds everybody together."""
    return normalize(people + noise * torch.randn_like(people) + offset, dim=1)[:, None]


def shares_named(enrolled, rate, offset, probes=200):
    """Of strangers with any name, and of the enrolled with their own."""
    people, numbers = torch.randn(enrolled, 64), np.arange(enrolled)
    walks = walks_of(people, offset)
    comparer = new_comparer(walks, numbers)
    threshold = Strangers.among(walks, numbers, new_comparer).rule(rate).threshold
    strangers = comparer.to_people(walks_of(torch.randn(probes, 64), offset)).amax(dim=1)
    own = comparer.to_people(walks_of(people[:probes], offset)).diagonal()
    return [(scores >= threshold).float().mean().item() for scores in (strangers, own)]


@pytest.mark.parametrize("offset", [0, 5])
@pytest.mark.parametrize(("enrolled", "galleries"), [(4, 40), (8, 20), (30, 8), (400, 1)])
def test_the_rate_holds_for_any_gallery_and_sensor(enrolled, galleries, offset):
    torch.manual_seed(0)
    probes = 4000 // galleries
    shares = [shares_named(enrolled, 0.02, offset, probes) for _ in range(galleries)]
    strangers, own = np.mean(shares, axis=0)
    assert strangers < 0.04
    assert enrolled < 8 or own > 0.9
    assert enrolled < 30 or strangers > 0.0005  # It is not far more cautious than it must be.


def test_a_walk_from_another_sensor_is_undecided_and_one_of_the_same_is_not():
    torch.manual_seed(0)
    walks, numbers = walks_of(torch.randn(12, 64), offset=3), np.arange(12)
    rule = Strangers.among(walks, numbers, new_comparer).rule(0.01)
    remoteness = new_comparer(walks, numbers).remoteness
    for offset, expected in ((3, "match"), (-3, "undecided")):
        probes = remoteness(walks_of(torch.randn(20, 64), offset)).tolist()
        assert {rule.verdict(0.99, each)[0] for each in probes} == {expected}


def test_a_close_case_is_undecided_and_says_what_helps():
    rule = Rule(0.6, doubt=0.4, advice="more")
    verdicts = [rule.verdict(similarity, 0) for similarity in (0.3, 0.5, 0.6)]
    assert verdicts == [("no match", ""), ("undecided", "more"), ("match", "")]


def test_validation_subjects_calibrate_only_a_gallery_that_looks_like_them():
    torch.manual_seed(0)
    calibration = Calibration.fit(walks_of(torch.randn(30, 64)), np.arange(30), "cosine")
    pair = torch.randn(2, 64)
    assert validation_rule(calibration, walks_of(pair), np.arange(2), 0.01).threshold < 0.6
    assert validation_rule(calibration, walks_of(pair, offset=3), np.arange(2), 0.01) is None
    assert validation_rule(calibration, walks_of(pair), np.zeros(2), 0.01) is None


def test_adapting_undoes_what_varies_between_one_persons_walks():
    torch.manual_seed(0)
    people, nuisance = torch.randn(20, 640), torch.randn(2, 640)
    varied = [walks_of(people + 2 * torch.randn(20, 2) @ nuisance, 2) for _ in range(4)]
    gallery, numbers = torch.cat(varied[:3]), np.tile(np.arange(20), 3)
    right, wide = {}, {"a": BranchSpan(640, 1)}
    for adapt in (False, True):
        scores = Comparer(gallery, numbers, wide, "cosine", adapt).to_people(varied[3])
        right[adapt] = int((scores.argmax(dim=1) == torch.arange(20)).sum())
    assert right[True] == 20 > right[False]


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_the_branches_parts_add_up_to_the_similarity(distance):
    torch.manual_seed(0)
    walks = walks_of(torch.randn(7, 64))
    comparer = new_comparer(walks[:6], np.arange(6), distance=distance)
    parts = comparer.by_branch(walks[6:], 2)
    assert sum(parts.values()) == pytest.approx(comparer.to_walks(walks[6:])[0, 2].item(), abs=1e-5)
