"""Training on several datasets at once, and losses that see the batches of all processes."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import gsi_lightning as gsi
from tests.helpers import QUICK, QUIET, SMALL_NET, refusal, run, write_people
from tests.test_field_protocols import OU_MVLP, SHORT, coco, write_set

BOTH = ["data=[folder,synthetic]", "data.synthetic.subjects=5", "data.synthetic.views=[90]"]


def test_the_command_trains_on_both_and_scores_each_as_evaluate_does():
    write_people(Path("wälks"))
    args = [*BOTH, "data.folder.root=wälks", *QUICK, *QUIET, *SMALL_NET]
    metrics = run("train", Path("run"), *args)
    assert len(gsi.load_model("run").metadata.subjects) == 4 + 3
    first = run("evaluate", Path("first"), "checkpoint=run", *QUIET)
    second = run("evaluate", Path("second"), "checkpoint=run", "data=synthetic", *QUIET, *SECOND)
    assert metrics == first | {f"synthetic/{key}": value for key, value in second.items()}
    assert "Scores on SYNTHETIC data" in Path("run/report.html").read_text()


SECOND = ["data.subjects=5", "data.views=[90]"]


def test_namesakes_are_two_people_and_each_row_comes_from_its_own_dataset():
    write_set("a", OU_MVLP, coco)
    write_set("b", OU_MVLP, lambda subject, take: coco(subject + 20, take)[: 20 + take])
    datasets = [gsi.dataset("ou_mvlp", root=name, name=name) for name in "ab"]
    joined = gsi.build(datasets, experiment="gaitgraph2")[1]
    alone = gsi.build(datasets[1], experiment="gaitgraph2")[1].store
    assert joined.subjects == ["00001", "00003", "b/00001", "b/00003"]
    expected = alone.tensors(np.array([7]))["poses"]
    assert torch.equal(joined.store.tensors(np.array([27]))["poses"], expected)
    batch = next(iter(joined.train_dataloader()))
    for row, window in zip(batch["index"], batch["cycles"]["poses"], strict=True):
        own = joined.store.tensors(row.numpy()[None])["poses"][0]
        assert (window[:, None] == own).flatten(2).all(dim=2).any(dim=1).all()


def test_a_test_subject_who_trains_in_the_other_dataset_is_caught():
    write_people(Path("a"), range(5))
    write_people(Path("b"), range(4, 9))
    datasets = [gsi.dataset("folder", root=name, name=name) for name in "ab"]
    with pytest.raises(gsi.InputError, match="trained on 3 of the walks"):
        gsi.build(datasets)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([*BOTH, "data.root=a"], "as in data.folder.root"),
        (["data=[folder,folder]"], "twice"),
        (["data=[synthetic,gridds]"], "closed set"),
        (["data=[folder,ou_mvlp]", "data.folder.root=a", "data.ou_mvlp.root=b"], "of one kind"),
    ],
)
def test_datasets_that_cannot_be_joined_are_refused(capsys, args, cause):
    write_people(Path("a"))
    write_set("b", OU_MVLP, coco)
    assert cause in refusal(capsys, "train", *args, *QUIET)


@pytest.mark.slow
def test_two_processes_learn_what_one_does_from_both_batches():
    Path("plain.py").write_text(
        "import torch, gsi_lightning as gsi\n"
        "class Mean(gsi.Backbone):\n"
        "    takes_sequences = True\n"
        "    def __init__(self, shape):\n"
        "        super().__init__()\n"
        "        self.layer = torch.nn.Linear(51, 8)\n"
        "    def forward(self, joints):\n"
        "        return self.layer(joints.mean(dim=2).flatten(1))\n"
    )
    # Each window holds all of a walk's ten frames, so that no random number plays a part.
    write_set("ou", OU_MVLP, lambda subject, take: coco(subject, take)[:10])
    Path("conf/backbone").mkdir(parents=True)
    Path("conf/backbone/mean.yaml").write_text("_target_: plain.Mean")
    args = ["--config-dir=conf", "representation=joint_sequence", "backbone=mean", "loss=triplet"]
    args += ["data=ou_mvlp", "data.root=ou", "sampling.window=10", "sampling.least_batches=1"]
    args += ["optimizer=sgd", "schedule=constant", "optimizer.warmup_epochs=0", *SHORT[2:]]
    args += ["trainer.max_steps=1", "trainer.precision=32-true", "trainer.accelerator=cpu"]
    one = run("train", Path("one"), *args, "sampling.batch_size=8")
    two = run("train", Path("two"), *args, "sampling.batch_size=4", "trainer.devices=2")
    assert two == pytest.approx(one, abs=1e-3)
    states = [gsi.load_model(name).embedder.state_dict() for name in ("one", "two")]
    torch.testing.assert_close(*states)
    assert json.loads(Path("two/run.json").read_text())["history"][0]["train/loss"] > 0
