"""A report's files: the page in a browser, its tables and its figures."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from gsi_lightning.reporting.chart import STYLE, bar_style, line_style
from gsi_lightning.reporting.contents import Report
from gsi_lightning.reporting.record import find_runs
from gsi_lightning.reporting.table import Table
from tests.helpers import QUICK, QUIET, gsi, refusal, write_people

pytestmark = pytest.mark.figures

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
        cut_off = (
            "[...document.querySelectorAll('.scroll')].some(e => e.scrollWidth > e.clientWidth)"
        )
        assert page.viewport_size["width"] == 1280
        assert not page.evaluate(cut_off)
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
        assert page.locator("table").first.get_attribute("id") == "by_condition"
        assert page.locator("#subjects th[scope=row]").all_text_contents() == NAMES
        assert page.locator("b").count() == 0
        for part in (
            "against pixel size",
            "(CMC)",
            "(ROC)",
            "Learning",
            "Gallery \\ probe",
            "Worst confusions",
            "Drop in Rank-1",
            "The brighter a pixel",
            "torch 2.",
        ):
            assert part in page.text_content("body")


def test_a_folder_without_runs_is_named(capsys):
    assert "nowhere holds no runs" in refusal(capsys, "report", "nowhere")


def test_results_csv_has_each_runs_metrics_as_plain_numbers(sweep):
    table = pd.read_csv(sweep / "tables" / "results.csv")
    assert list(table) == ["setting", "seed", "fold", "metric", "value"]
    assert table["value"].dtype == float
    for folder, record in find_runs([sweep]).items():
        name = f"GSI-Joints, {record.config['size']:g} px"
        own = table[(table["setting"] == name) & (table["seed"] == record.config["seed"])]
        tested = own[~own["metric"].str.startswith("validation/")]
        expected = json.loads((folder / "metrics.json").read_text())
        assert dict(zip(tested["metric"], tested["value"], strict=True)) == pytest.approx(expected)


def test_figures_fit_a_column_and_their_legends_fit_them(sweep):
    names = ["WWW " * 30, "a setting with a long name that differs only at its very end: two"]
    report = Report(find_runs([sweep]), names)
    assert {"by_condition", "pixel_size", "cmc", "learning"} <= set(report.charts)
    for name, chart in report.charts.items():
        pdf = (sweep / "figures" / f"{name}.pdf").read_bytes()
        assert b"/MediaBox [ 0 0 244.8 " in pdf  # 3.4 inches
        assert b"/Type3" not in pdf
        assert Image.open(sweep / "figures" / f"{name}.png").width == 1020
        with matplotlib.rc_context(STYLE):
            drawn = chart.figure.get_tightbbox()
        assert drawn.x0 > -0.01, name
        assert drawn.x1 < 3.41, name
        assert drawn.y1 < chart.figure.get_figheight() + 0.01, name


def test_twenty_settings_look_different_without_colour():
    lines = {(line_style(at)["marker"], line_style(at)["linestyle"]) for at in range(20)}
    assert len(lines) == 20
    assert len({bar_style(at)["hatch"] for at in range(8)}) == 8


def test_a_new_report_removes_only_the_last_ones_figures(sweep, capsys):
    assert gsi("report", sweep, "out=page", "names=['Small, 1 px',Large]", "reference=Large") == 0
    assert "against Large" in capsys.readouterr().out
    assert '\n"Small, 1 px",' in Path("page/tables/results.csv").read_text()
    shutil.copy("page/figures/pixel_size.pdf", "page/figures/kept.pdf")
    assert gsi("report", next(iter(find_runs([sweep]))), "out=page") == 0
    assert Path("page/figures/kept.pdf").exists()
    assert not list(Path("page/figures").glob("pixel_size.*"))


def test_latex_has_rules_labels_minus_signs_and_the_best_in_bold():
    rows = [["a-1", "-2.5", "50.0 (40.1 to 60.2)"], ["b", "+1.0", "49.9"]]
    latex = Table("gains", "Gains", ["Setting", "Gain", "Score"], rows).with_best().latex()
    assert r"a-1 & $-$2.5 & \textbf{50.0} \\" in latex
    assert r"b & \textbf{+1.0} & 49.9 \\" in latex
    assert all(part in latex for part in (r"\toprule", r"\bottomrule", r"\label{tab:gains}"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_every_table_and_figure_compiles_within_two_columns(sweep):
    tables = [path.read_text() + r"\clearpage" for path in sweep.glob("tables/*.tex")]
    figures = [rf"\noindent\includegraphics{{{path}}}\par" for path in sweep.glob("figures/*.pdf")]
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\textwidth7.1in"
    parts = [preamble, r"\begin{document}", *tables, *figures, r"\end{document}"]
    Path("paper.tex").write_text("\n".join(parts))
    log = subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "paper"], text=True)
    assert "Overfull \\hbox" not in log
