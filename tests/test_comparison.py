"""The numbers of a report: intervals, pairing, drops, views and the names of its rows."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch

import gsi_lightning
from gsi_lightning.data.trials import Trial
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.reporting import comparison, published, tables
from gsi_lightning.reporting.contents import Report
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.reporting.score_charts import difference_chart
from gsi_lightning.sources.source import Label
from tests.helpers import QUIET, gsi, run


def setting(name, right, seed=0, first=0):
    """A run in which subject i's one probe is right where `right[i]` is."""
    count = len(right)
    labels = [Label(str(first + at), walk) for walk in "12" for at in range(count)]
    probes = np.where(right, np.arange(count), np.roll(np.arange(count), 1))
    vectors = torch.eye(count)[[*range(count), *probes]]
    scores = score(
        vectors, np.arange(2 * count), labels, Trial(*np.arange(2 * count).reshape(2, -1))
    )
    config = {"representation": name, "seed": seed, "data.fold": first}
    return RunRecord(status="finished", config=config, scores=scores)


def grouped(*records):
    return comparison.group({Path(str(at)): record for at, record in enumerate(records)})


def report_of(*records, **options):
    return Report({Path(f"run{at}"): record for at, record in enumerate(records)}, **options)


def table_of(name, *records, **options):
    return next((each for each in report_of(*records, **options).tables if each.name == name), None)


def test_the_interval_is_the_binomial_one():
    (only,) = grouped(setting("a", np.arange(100) < 50))
    assert only.interval("walk") == pytest.approx((0.402, 0.598), abs=0.015)


def test_pairing_tells_a_small_gain_from_noise():
    subjects = np.arange(100)
    settings = grouped(
        setting("a", subjects < 50), setting("b", subjects < 58), setting("c", subjects >= 42)
    )
    (table,) = tables.comparison(settings, settings[0])
    assert [row[1] for row in table.rows] == ["", "+8.0", "+8.0"]
    assert [row[2].split(" (")[0] for row in table.rows] == [
        "reference",
        "better",
        "within the noise",
    ]
    assert "No setting is named best" in table.note

    (axes,) = difference_chart(settings, settings[0]).figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b", "c"]
    ((gains, _, (whiskers,)),) = axes.containers
    assert gains.get_xdata().astype(float) == pytest.approx([8, 8])
    assert [ends[0, 0] > 0 for ends in whiskers.get_segments()] == [True, False]


def test_folds_pool_by_probes_and_seeds_give_the_deviation():
    right = {0: np.arange(10) < 10, 1: np.arange(10) < 6}
    runs = [setting("a", right[seed], seed) for seed in (0, 1)]
    runs += [setting("a", np.arange(30) < 10, seed, first=10) for seed in (0, 1)]
    assert tables.summary(grouped(*runs)).rows[0][2:5] == ["2", "40", "45.0 ± 7.1"]


def test_a_run_and_its_evaluation_count_once():
    trained = setting("a", np.arange(10) < 6)
    again = trained.model_copy(update={"overrides": {"checkpoint": "run"}})
    assert tables.summary(grouped(trained, again)).rows == tables.summary(grouped(trained)).rows


def test_runs_with_and_without_validation_are_not_compared():
    first, second = (
        setting(name, np.arange(100) < count) for name, count in (("a", 50), ("b", 80))
    )
    first.config["validation"], second.config["validation"] = True, False
    table = table_of("comparison", first, second)
    assert table.rows[1][1:3] == ["", "other training subjects: validation differs"]


def test_a_perfect_score_on_few_probes_is_uncertain():
    for count, lowest in ((1, 0.207), (20, 0.839)):  # by Wilson's formula
        (only,) = grouped(setting("a", np.ones(count, bool)))
        assert only.interval("walk") == pytest.approx((lowest, 1), abs=0.001)
    table = table_of("comparison", setting("a", np.zeros(2, bool)), setting("b", np.ones(2, bool)))
    assert table.rows[1][2] == "too few subjects to tell"


class Views:
    """Noisy embeddings of 30 people in three views. The walks' first letter is their condition."""

    def __init__(self, gallery=("z1", "z2"), probes=("z3", "a1", "a2", "m1"), seed=0):
        self.labels = [
            Label(str(subject), walk, str(view), walk[0])
            for subject in range(30)
            for walk in (*gallery, *probes)
            for view in (0, 45, 90)
        ]
        self.subject, walk, self.view, self.condition, _ = np.array(self.labels).T
        rng = np.random.default_rng(seed)
        noise = np.where(self.condition == "z", 0.6, 1.0)[:, None]
        vectors = rng.normal(size=(30, 8))[self.subject.astype(int)]
        vectors += noise * rng.normal(size=vectors.shape)
        self.vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        self.enrolled = np.isin(walk, gallery)

    def record(self, name="a"):
        trial = Trial(np.flatnonzero(self.enrolled), np.flatnonzero(~self.enrolled))
        vectors = torch.tensor(self.vectors, dtype=torch.float32)
        scores = score(vectors, np.arange(len(vectors)), self.labels, trial)
        return RunRecord(status="finished", config={"representation": name}, scores=scores)

    def places(self, condition, gallery_view, probe_view):
        """For each probe, where its subject comes among the people, found one by one."""
        gallery = self.enrolled & (self.view == gallery_view)
        probes = ~self.enrolled & (self.condition == condition) & (self.view == probe_view)
        places = []
        for vector, subject in zip(self.vectors[probes], self.subject[probes], strict=True):
            ranking = self.subject[gallery][np.argsort(-self.vectors[gallery] @ vector)]
            places.append([*dict.fromkeys(ranking)].index(subject) + 1)
        return np.array(places)


VIEWS = ["0", "45", "90"]
CROSSING = [(first, second) for first in VIEWS for second in VIEWS if first != second]


def test_the_cmc_ranks_people():
    walks = Views()
    cells = [walks.places(condition, *views) for condition in "zam" for views in CROSSING]
    expected = [np.mean([(own <= rank).mean() for own in cells]) for rank in range(1, 21)]
    scores = walks.record().scores
    assert scores.details["walk"].cmc == pytest.approx(expected)
    assert expected[4] > scores.metrics["rank5/walk"] + 0.02


def test_the_fields_table_and_the_matrices_have_the_means_over_other_views():
    walks = Views()
    hits = {views: (walks.places("a", *views) == 1).mean() for views in CROSSING}
    by_probe = [np.mean([hits[other, view] for other in VIEWS if other != view]) for view in VIEWS]
    by_gallery = [
        np.mean([hits[view, other] for other in VIEWS if other != view]) for view in VIEWS
    ]
    expected = 100 * np.array([*by_probe, np.mean(by_probe)])

    record = walks.record()
    field, matrix = (table_of(name, record) for name in ("probe_views_2", "views_walk_1_2"))
    assert field.header == ["Setting", *VIEWS, "Mean"]
    assert np.array(field.rows[0][1:], float) == pytest.approx(expected, abs=0.051)
    assert matrix.rows[-1][1:] == field.rows[0][1:]
    last_column = np.array([row[-1] for row in matrix.rows[:-1]], float)
    assert last_column == pytest.approx(100 * np.array(by_gallery), abs=0.051)


def test_each_condition_has_the_interval_of_its_own_probes():
    whole = table_of("by_condition", Views().record())
    walks = Views()
    kept = walks.enrolled | (walks.condition == "a")
    walks.labels = [label for label, keep in zip(walks.labels, kept, strict=True) if keep]
    walks.vectors, walks.enrolled = walks.vectors[kept], walks.enrolled[kept]
    alone = table_of("by_condition", walks.record())
    assert [row[1] for row in whole.rows] == ["cross-view", "same view"]
    assert [row[whole.header.index("a")] for row in whole.rows] == [row[-1] for row in alone.rows]
    assert table_of("summary", walks.record()).rows[0][-1] in alone.rows[0][-1]


def test_drops_are_from_the_condition_of_most_of_the_gallery():
    record = Views(gallery=("z1", "z2", "a0")).record()
    metrics, table = record.scores.metrics, table_of("drops_walk", record)
    assert table.header[2:] == ["a", "m"]
    drop = metrics["rank1/walk/z"] - metrics["rank1/walk/a"]
    assert table.rows[0][2].startswith(f"{100 * drop:.1f} (")
    assert table_of("drops_walk", Views(probes=("a1", "m1")).record()) is None


def test_the_report_says_what_was_measured():
    facts = dict(table_of("measured", Views().record()).rows)
    assert facts["Gallery"].startswith("180 walks of 30 people, in 3 views")
    assert (facts["Probes"], facts["Chance"]) == ("360 walks", "3.3% Rank-1")
    assert facts["Condition z"] == "as in the gallery"


def test_a_figure_of_simulated_people_says_so_itself():
    record = Views().record()
    assert not report_of(record).answer_chart.figure.get_supylabel()
    record.config["synthetic"] = True
    marks = {chart.figure.get_supylabel() for chart in report_of(record).charts.values()}
    assert marks == {"SYNTHETIC data"}


def test_nine_cells_of_the_papers_matrices_coincide_as_the_note_says():
    joints, gei = (published.printed_cells(name) for name in ("GSI-Joints", "GEI"))
    assert sum(joints[views] == gei[views] for views in joints) == 9
    matrices = published.TABLES["casia_b"][1:]
    assert [round(float(table.rows[-1][-1]), 1) for table in matrices] == [19.3, 17.4]
    assert all("Nine of the 42" in table.note for table in matrices)


def test_the_best_is_bold_only_among_scores_on_the_same_probes():
    first, second = (setting(name, np.arange(20) < n) for name, n in (("a", 10), ("b", 15)))
    table = table_of("summary", first, second)
    assert {table.header[column] for row, column in table.best if row == 1} >= {"Rank-1", "EER"}
    assert not {"Rank-1", "EER", "Seeds"} & {table.header[c] for row, c in table.best if row == 0}
    assert not table_of("summary", first, setting("c", np.arange(20) < 15, first=50)).best


def named(*runs):
    records = []
    for config, typed in runs:
        record = setting("gsi_joints", np.ones(5, bool))
        config = record.config | {"size": 8.0, "optimizer.lr": 0.001} | config
        records.append(record.model_copy(update={"config": config, "overrides": typed}))
    return [group.name for group in report_of(*records).groups]


def test_rows_are_named_by_no_more_than_what_differs():
    fused = {"representation": "a+b+c+d", "optimizer.lr": 0.004}
    assert named(
        ({}, {"data.root": "/a/long/path", "representation": "gsi_joints"}),
        ({"optimizer.lr": 0.01}, {"optimizer.lr": "0.01"}),
        ({"representation": "gei"}, {"representation": "gei", "trainer.max_epochs": "3"}),
        (fused, {"experiment": "hybrid"}),
        (fused | {"size": 3.0}, {"checkpoint": "builtin"}),
    ) == ["GSI-Joints, lr 0.001", "GSI-Joints, lr 0.01", "GEI", "hybrid", "built-in"]
    assert named(({"size": 2.0}, {"size": "2"}), ({}, {})) == [
        "GSI-Joints, 2 px",
        "GSI-Joints, 8 px",
    ]
    trained = {"branch.gsi_joints.backbone.features": 16, "distance": "cosine"}
    assert named(
        (trained, {"backbone.features": "16"}),
        (trained | {"distance": "euclidean"}, {"checkpoint": "run", "distance": "euclidean"}),
    ) == ["GSI-Joints, distance cosine", "GSI-Joints, distance euclidean"]
    assert named(({"code.Mine": "1f"}, {}), ({"code.Mine": "2e"}, {})) == [
        "GSI-Joints (run0)",
        "GSI-Joints (run1)",
    ]


def test_users_name_the_rows_and_the_reference():
    records = [setting(name, np.arange(50) < count) for name, count in (("z", 20), ("a", 30))]
    table = table_of("comparison", *records, names=["Theirs", "Ours"], reference="ours")
    assert [row[:2] for row in table.rows] == [["Theirs", "-20.0"], ["Ours", ""]]
    with pytest.raises(InputError, match="2 rows; give one for each of these, in this order: z; a"):
        report_of(*records, names=["Ours"])
    with pytest.raises(InputError, match="repeated"):
        report_of(*records, names=["Ours", "ours"])
    with pytest.raises(InputError, match="reference=b is not a row; choose one of: z; a"):
        report_of(*records, reference="b")


def test_another_models_embeddings_pair_with_ours_only_on_the_same_probes(geinet_run):
    assert gsi("export", f"checkpoint={geinet_run}", "what=embeddings", "out=ours.npz", *QUIET) == 0
    ours = dict(np.load("ours.npz"))
    tested = ours["split"] != "train"
    theirs = {name: ours[name][tested][::-1] for name in ("embedding", "subject", "walk")}
    theirs["subject"] = np.char.upper(theirs["subject"])
    np.savez("same.npz", **{name: own[np.argsort(theirs["walk"])] for name, own in theirs.items()})
    theirs["walk"] = np.char.replace(theirs["walk"], "w2", "w3")
    np.savez("other.npz", **{name: own[np.argsort(theirs["walk"])] for name, own in theirs.items()})
    for name in ("same", "other"):
        run("evaluate", Path(name), f"embeddings={name}.npz", "data=folder", *QUIET)

    gsi_lightning.report([geinet_run, "same", "other"], "both")
    with open("both/tables/comparison.csv") as file:
        rows = {row["Setting"]: row for row in csv.DictReader(file)}
    assert rows["same"]["Walks, 95%"] == "within the noise (+0.0 to +0.0)"
    assert rows["other"]["Walks, 95%"] == "other probes"


def test_a_seed_without_scores_on_a_further_dataset_is_left_out_of_its_table():
    trained, scored_again = (setting("a", np.arange(10) < 6, seed) for seed in (0, 1))
    trained.others["second"] = setting("a", np.arange(10) < 3)
    for records in ((trained, scored_again), (scored_again, trained)):
        assert table_of("summary_dataset_2", *records).rows[0][2:5] == ["1", "10", "30.0"]
