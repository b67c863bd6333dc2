"""Following a message's advice works."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

from gsi_lightning.cli.arguments import parse_args
from gsi_lightning.cli.enroll import EnrollOptions
from gsi_lightning.cli.identify import IdentifyOptions
from gsi_lightning.cli.render import RenderOptions
from gsi_lightning.errors import InputError
from gsi_lightning.settings import parse
from gsi_lightning.sources.reading import Reading
from gsi_lightning.training import composing
from tests.helpers import CHECKOUT, QUIET, as_table, gsi, refusal, skeleton

ADVICE = re.compile(r"(?<![\w.=-])([a-z_]+(?:\.[a-z_]+)*)=([\w.\[\],-]*[\w\]])")
ENROLL = ["gallery=g.npz", "checkpoint=run", "walk.csv"]


def advised_settings():
    """Each key=value in the text of any error. Capitals stand for what the user fills in."""
    found = set()
    for path in CHECKOUT.glob("gsi_lightning/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "InputError":
                texts = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
                found |= set(ADVICE.findall(" ".join(map(str, texts))))
    return sorted(found - {("partial", "True"), ("key", "value")})  # These are no settings.


def is_taken(command, arg):
    try:
        if command in composing.SCHEMAS:
            args = [] if arg.startswith(("data=", "data.views")) else ["data=folder"]
            args = ["data=gait3d"] if arg.startswith("data.partition") else args
            parse(
                composing.SCHEMAS[command],
                composing.resolved(composing.compose(command, [*args, arg])),
            )
        else:
            kind = {"enroll": EnrollOptions, "identify": IdentifyOptions, "render": RenderOptions}[
                command
            ]
            options = parse_args(kind, [*(ENROLL[2:] if command == "render" else ENROLL), arg])
            Reading().for_new_files(options.data)
    except InputError:
        return False
    return True


@pytest.mark.parametrize(("key", "value"), advised_settings())
def test_every_advised_setting_exists(key, value):
    filled = {"[WIDTH,HEIGHT]": "[1920,1080]", "A,B": "a", "NAME": "folder"}
    arg = f"{key}={filled.get(value, value)}"
    if key in [f"data.{name}" for name in Reading().conventions.model_dump()]:
        assert all(is_taken(command, arg) for command in ("train", "render", "enroll", "identify"))
    else:
        assert any(is_taken(command, arg) for command in ("train", "export", "enroll", "identify"))


def with_clock(joints, stamps):
    rows = zip(["time", *map(str, stamps)], as_table(joints).splitlines(), strict=False)
    return "\n".join(map(",".join, rows))


def pixels(joints):
    return joints[..., :2] * (200, -200) + 500


def scores(joints):
    return np.random.default_rng(0).uniform(50, 100, (*joints.shape[:2], 1))


FAULTS = {
    "millimetres": lambda walk: as_table(walk() * 1000),
    "centimetres": lambda walk: as_table(walk() * 100),
    "upside down, in millimetres": lambda walk: as_table(walk() * -1000),
    "z up": lambda walk: as_table(walk()[..., [0, 2, 1]]),
    "60 fps": lambda walk: as_table(walk(fps=60)),
    "slow motion": lambda walk: with_clock(walk(fps=120), np.arange(999) / 30),
    "a stopped clock": lambda walk: with_clock(walk(), [5] * 999),
    "normalised": lambda walk: as_table(pixels(walk()) / 1000),
    "scores as depth": lambda walk: as_table(np.concatenate([pixels(walk()), scores(walk())], -1)),
    "no z for a knee": lambda walk: as_table(walk()).replace("left_knee_z", "remark"),
}
FILLED_IN = {"data.image_size": "[1000,1000]", "data.fps": "30"}


def follow_advice(capsys, *args):
    """Add what each refusal suggests first, until the command succeeds."""
    added = []
    while gsi(*args, *added) != 0:
        message = refusal(capsys, *args, *added)
        key, value = re.search(r"(?:set|perhaps) (data\.\w+)=?([-\w]*)", message).groups()
        added.append(f"{key}={value or FILLED_IN[key]}")
        assert len(added) <= 2, message
    return added


@pytest.mark.parametrize("fault", FAULTS)
def test_the_advice_for_a_file_works_in_every_command(fault, capsys):
    for subject in range(5):
        Path(f"walks/p{subject}").mkdir(parents=True)
        for take in range(2):
            text = FAULTS[fault](lambda s=subject, t=take, **options: skeleton(s, t, **options))
            Path(f"walks/p{subject}/{take}.csv").write_text(text)
    added = follow_advice(capsys, "render", "walks/p0/0.csv")
    assert added
    assert re.match("[23] cycles", capsys.readouterr().out)
    train = ["train", "experiment=body_size", "data=folder", "data.root=walks", "hydra.run.dir=run"]
    follow_advice(capsys, *train, *QUIET)
    common = ["checkpoint=run", "gallery=g.npz", "threads=1", "workers=1", *added]
    assert gsi("enroll", *common, "person=ann", "walks/p4/0.csv") == 0
    assert gsi("identify", *common, "walks/p4/1.csv") == 0
