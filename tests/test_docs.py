"""The manual's commands, examples and links, taken from its own pages."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from gsi_lightning.cli.usage import COMMANDS
from gsi_lightning.skeleton.topology import JOINTS, LAYOUTS
from gsi_lightning.training import composing
from tests.helpers import CHECKOUT, GSI, QUICK, QUIET, as_table, gsi, skeleton

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
NAMES = ["ann", "ben", *(f"person{number}" for number in range(8))]


def blocks(page, language):
    text = (CHECKOUT / page).read_text().replace(".mp4", ".csv")  # Skeletons are much quicker.
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("gsi ")]


def write_walk(path, subject, take):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(as_table(skeleton(subject, take)))


def run_tutorial_and_api(docs):
    pytest.importorskip("onnxruntime", reason="ONNX Runtime has no build for this Python")
    for subject, name in enumerate(NAMES):
        for take in (1, 2):
            write_walk(f"walks/{name}/{take}.csv", subject, take)
    write_walk("new/visitor.csv", 0, 3)
    order = [JOINTS.index(name) if name in JOINTS else 0 for name in LAYOUTS["kinect25"]]
    np.save("kinect.npy", 1000 * skeleton(0, 1)[:, order])

    for args in commands(docs / "tutorial.md"):
        assert gsi(*args, *(QUICK + QUIET if args[0] == "train" else [])) == 0, args
    assert Path("why", "001_visitor-csv.png").exists()
    made = {}
    exec("".join(blocks(docs / "api.md", "python")), made)
    assert made["result"].ranking[0].person == "ann"
    assert made["same"].cycles()["joints"] == pytest.approx(made["cycles"]["joints"], abs=1e-3)
    assert made["gallery"].people() == {"ann": 2}


def test_the_tutorial_and_then_the_api_examples_run():
    run_tutorial_and_api(CHECKOUT / "docs")


def write_extension(page):
    """Each block of the page that starts with a file's name, and a dataset for them."""
    for block in blocks(page, "python") + blocks(page, "yaml"):
        path = Path(block.splitlines()[0].removeprefix("# "))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block)
    for subject, name in enumerate(NAMES):
        for take in (1, 2):
            write_walk(f"lab/{name}_{take}.csv", subject, take)
    return commands(page)


@pytest.mark.slow
def test_the_page_on_own_classes_runs():
    for args in write_extension("docs/extending.md"):
        options = [*QUICK, *QUIET] if args[0] == "train" else QUIET
        output = subprocess.check_output([*GSI, *args, *options], text=True)
        assert "Scores on lab" in output


@pytest.mark.slow
def test_the_page_on_training_from_python_runs():
    made = {}
    exec("".join(blocks("docs/python.md", "python")), made)
    assert made["saved"].metrics["rank1/cycle"] == pytest.approx(
        made["scorer"].scores.metrics["rank1/cycle"]
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem != "extending"], ids=lambda page: page.name
)
def test_every_key_and_option_in_a_command_exists(page):
    assert_commands_compose(page)


def assert_commands_compose(page):
    for command, *args in commands(page):
        assert command in COMMANDS
        if command in ("train", "evaluate", "prepare"):
            one_job = [
                re.sub(r"=range\(.*", "=0", arg if "[" in arg else arg.split(",")[0])
                for arg in args
                if "=" in arg
            ]
            assert composing.compose(command, one_job)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        if file.startswith("https://"):
            continue
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    assert gsi(command, "--help") == 0
    assert f"gsi {command}" in capsys.readouterr().out
