import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from playwright.sync_api import sync_playwright

from gsi_lightning.data.trials import Trial
from gsi_lightning.evaluation.scoring import score
from gsi_lightning.reporting import comparison, tables
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.sources.source import Label
from tests.helpers import QUICK, QUIET, gsi, refusal, write_people

NAMES = ["<b>x</b>", "=1+1", "a_b&c"]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    root = write_people(tmp_path_factory.mktemp("odd"), range(7), takes=4)
    rows = [
        [
            f"p{at}/w{take}.csv",
            name,
            take % 2 * 90,
            "$^_" if take == 3 else "nm",
            "train" if at < 4 else "test",
        ]
        for at, name in enumerate([*"abcd", *NAMES])
        for take in range(4)
    ]
    with open(root / "manifest.csv", "w", newline="") as file:
        csv.writer(file).writerows([["path", "subject", "view", "condition", "split"], *rows])
    args = [
        "data=folder",
        f"data.root={root}",
        "canvas=[36,24]",
        "backbone.features=2",
        "radius=1,3",
        "seed=0,1",
    ]
    assert gsi("train", "-m", *args, *QUICK, *QUIET, f"hydra.sweep.dir={root / 'sweep'}") == 0
    return root / "sweep"


def test_names_stay_text_in_csv_and_latex(sweep):
    with open(sweep / "tables" / "subjects.csv") as file:
        assert [row[0] for row in csv.reader(file)][1:] == ["<b>x</b>", "'=1+1", "a_b&c"]
    latex = (sweep / "tables" / "subjects.tex").read_text()
    assert r"\textless{}b\textgreater{}x" in latex
    assert r"a\_b\&c & " in latex


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_page_is_whole_and_self_contained_in_a_browser(sweep):
    assert gsi("report", sweep, "out=elsewhere") == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address := Path("elsewhere/report.html").absolute().as_uri())
        assert requests == [address]
        assert not complaints
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.body.scrollWidth <= window.innerWidth")
        assert page.locator("#subjects th[scope=row]").all_text_contents() == NAMES
        assert page.locator("b").count() == 0
        for part in (
            "against pixel size",
            "CMC and ROC",
            "Learning",
            "Gallery \\ probe",
            "Worst confusions",
            "drop %",
            "torch 2.",
        ):
            assert part in page.inner_text("body")


def test_a_folder_without_runs_is_named(capsys):
    assert "nowhere holds no runs" in refusal(capsys, "report", "nowhere")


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


def test_the_interval_is_the_binomial_one():
    (only,) = grouped(setting("a", np.arange(100) < 50))
    assert only.interval("walk") == pytest.approx((0.402, 0.598), abs=0.015)


def test_pairing_tells_a_small_gain_from_noise():
    subjects = np.arange(100)
    settings = grouped(
        setting("a", subjects < 50), setting("b", subjects < 58), setting("c", subjects >= 42)
    )
    (table,) = tables.comparison(settings)
    assert [row[2] for row in table.rows] == ["", "+8.0", "+8.0"]
    assert [row[3].split(" (")[0] for row in table.rows] == [
        "reference",
        "better",
        "within the noise",
    ]
    assert "No setting is named best" in table.note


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
    (table,) = tables.comparison(grouped(first, second))
    assert table.rows[1][2:4] == ["", "other training subjects: validation differs"]


def test_a_perfect_score_on_few_probes_is_uncertain():
    for count, lowest in ((1, 0.207), (20, 0.839)):  # by Wilson's formula
        (only,) = grouped(setting("a", np.ones(count, bool)))
        assert only.interval("walk") == pytest.approx((lowest, 1), abs=0.001)
    (table,) = tables.comparison(
        grouped(setting("a", np.zeros(2, bool)), setting("b", np.ones(2, bool)))
    )
    assert table.rows[1][3] == "too few subjects to tell"
