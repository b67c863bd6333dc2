"""Who trains and who is scored, however a dataset's labels are written."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from gsi_lightning import load_model
from gsi_lightning.reporting.record import RunRecord
from tests.helpers import (
    QUICK,
    QUIET,
    TINY,
    as_table,
    gsi,
    refusal,
    run,
    skeleton,
    write_people,
)

LINEAR = ["experiment=body_size", *QUIET]
HEADER = ["path", "subject", "view", "split"]


@pytest.fixture
def rows():
    """Eight subjects in two views, of whom the last four train."""
    write_people(Path("walks"), range(8), takes=4)
    return [
        [
            f"p{subject}/w{take}.csv",
            str(subject + 1),
            str(take % 2 * 90),
            "train" if subject > 3 else "test",
        ]
        for subject in range(8)
        for take in range(4)
    ]


def manifest(rows, header=HEADER):
    with open("walks/manifest.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return ["data=folder", "data.root=walks", *LINEAR]


def scores(folder, args):
    run("train", Path(folder), *args)
    return RunRecord.load(Path(folder)).scores


@pytest.mark.parametrize(
    ("column", "spelling"),
    [(2, "90.0"), (2, "090"), (2, "90°"), (2, "90,0"), (1, "1.0"), (1, " 1 "), (3, "Testing")],
)
def test_another_spelling_in_one_row_changes_nothing(rows, column, spelling):
    expected = scores("clean", manifest(rows))
    rows[3][column] = spelling
    assert scores("odd", manifest(rows)) == expected


@pytest.mark.parametrize("name", ["set", "Subset", "used for"])
def test_the_split_holds_under_any_name(rows, name):
    found = scores("run", manifest(rows, [*HEADER[:3], name]))
    assert sorted(found.details["walk"].subjects) == ["1", "2", "3", "4"]


def test_names_that_differ_in_case_or_unicode_form_are_one_subject(rows):
    for row, name in zip(rows, ["Zoë", "zoe\u0308", "ZOË", "Zoë"], strict=False):
        row[1] = name
    assert sorted(scores("run", manifest(rows)).details["walk"].subjects) == ["2", "3", "4", "Zoë"]


def test_a_blank_view_is_refused(rows, capsys):
    rows[0][2] = ""
    assert "1/w0 has no view" in refusal(capsys, "train", *manifest(rows))


def test_one_file_under_two_subjects_is_refused(rows, capsys):
    message = refusal(capsys, "train", *manifest([*rows, ["./p0/w0.csv", "2", "0", "test"]]))
    assert "w0.csv is listed as 1" in message
    assert scores("twice", manifest([*rows, rows[0]])) == scores("once", manifest(rows))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.txt", 'Age 34, height 1.80 m. Says "my left knee hurts'),
        ("notes.txt", ""),
        ("about.csv", "age,height\n34,1.80\n"),
    ],
)
def test_notes_beside_the_walks_are_no_probes(name, text):
    root = write_people(Path("walks"))
    args = ["data=folder", "data.root=walks", *LINEAR]
    expected = scores("clean", args)
    for folder in root.iterdir():
        (folder / name).write_text(text)
    assert scores("noted", args) == expected


@pytest.mark.parametrize("layout", ["{s}/{w}/{v}.csv", "{s}/{w}/{v}/{v}.csv", "{s}/{v}/{w}.csv"])
def test_views_are_read_from_folders(layout):
    for subject in range(5):
        for take in range(2):
            for view in (36, 90):
                path = Path(
                    "walks", layout.format(s=f"p{subject}", w=f"nm-0{take + 1}", v=f"{view:03}")
                )
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(as_table(skeleton(subject, take, view)))
    found = scores("run", ["data=folder", "data.root=walks", *LINEAR])
    assert found.gallery_views == found.probe_views == ["036", "090"]
    assert found.metrics["probes/walk"] == 4


def test_numbered_walks_in_folders_of_days_are_not_views():
    for subject in range(5):
        for take in range(4):
            path = Path(f"walks/p{subject}/day{take // 2}/{take % 2 + 1}.csv")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(as_table(skeleton(subject, take)))
    assert scores("run", ["data=folder", "data.root=walks", *LINEAR]).probe_views == [""]


def test_training_subjects_are_refused_in_another_view_and_through_init(tmp_path, capsys):
    run("train", tmp_path / "first", *TINY)
    overlapping = ["data.views=[72]", "data.protocol.train_share=0.3"]
    assert "3 of the subjects" in refusal(capsys, "evaluate", "checkpoint=first", *overlapping)
    assert "3 of the subjects" in refusal(capsys, "train", *TINY, "init=first", *overlapping)

    other_people = [*TINY, "data.seed=1"]
    run("train", tmp_path / "second", *other_people, "init=first")
    back = ["checkpoint=second", "data.seed=0", *overlapping]
    assert "3 of the subjects" in refusal(capsys, "evaluate", *back)
    assert "trained on" in refusal(capsys, "train", *TINY, "init=first", "validation=true")


def test_a_renamed_subject_is_known_by_any_one_of_their_walks(geinet_run, people, capsys):
    write_people(Path("other"), range(40, 45))
    shutil.copy(people / "p0" / "w0.csv", "other/p44/w3.csv")
    args = [f"checkpoint={geinet_run}", "data.root=other", "data.name=other", *QUIET]
    assert "trained on 4 of the walks" in refusal(capsys, "evaluate", *args)


def test_other_people_under_the_same_names_take_a_name_for_their_dataset(geinet_run, capsys):
    write_people(Path("other"), range(40, 45))
    for at, folder in enumerate(sorted(Path("other").iterdir())):
        folder.rename(folder.with_name(f"p{at}"))
    args = [f"checkpoint={geinet_run}", "data.root=other", *QUIET]
    assert "data.name" in refusal(capsys, "evaluate", *args)
    assert run("evaluate", Path("run"), *args, "data.name=second_lab")["probes/walk"] == 4


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_exported_embeddings_score_as_their_model_does_with_its_misses(distance):
    root = write_people(Path("walks"), range(12))
    (root / "p11" / "w2.csv").write_text(as_table(skeleton()[[0] * 60]))
    expected = run(
        "train", Path("run"), "data=folder", "data.root=walks", *LINEAR, f"distance={distance}"
    )
    assert gsi("export", "checkpoint=run", "what=embeddings") == 0
    found = run("evaluate", Path("file"), "embeddings=embeddings.npz", "data=folder", *QUIET)
    assert found == pytest.approx(expected, abs=1e-3)
    assert found["rank1/walk"] <= 0.9


def test_embeddings_with_labels_from_a_data_frame():
    subjects = np.repeat(np.arange(73.0, 78), 4)
    arrays = {"subject": subjects, "walk": ["nm-01", "nm-01", "nm-05", "nm-05"] * 5}
    np.savez("e.npz", embedding=np.eye(5).repeat(4, axis=0), view=[0.0, 90.0] * 10, **arrays)
    metrics = run("evaluate", Path("run"), "embeddings=e.npz", "data=casia_b", *QUIET)
    assert (metrics["probes/walk"], metrics["rank1/walk"]) == (6, 1)


def test_early_stopping_watches_the_whitened_model():
    """At a rate that changes no weight, every epoch must score as the finished model does."""
    args = [*QUICK, *QUIET, "experiment=gsi_plus", "data.subjects=20", "data.views=[18,90]"]
    run("train", Path("run"), *args, "validation=true", "trainer.patience=1", "optimizer.lr=1e-12")
    record = json.loads(Path("run/run.json").read_text())
    watched = record["history"][0]["validation/rank1/cycle"]
    assert watched == pytest.approx(record["validation"]["rank1/cycle"])


def test_the_test_subjects_shape_no_weight():
    root = write_people(Path("walks"), range(10))
    args = ["experiment=gsi_plus", "data=folder", "data.root=walks", *QUICK, *QUIET]
    run("train", Path("a"), *args)
    (root / "p9" / "w0.csv").write_text(as_table(skeleton(99)))
    run("train", Path("b"), *args)
    assert load_model("a").identity == load_model("b").identity


def test_batch_norm_has_the_statistics_of_the_final_weights(geinet_run, people):
    model = load_model(geinet_run)
    templates = torch.cat([model.templates(path)["gsi_joints"] for path in people.glob("p?/*.csv")])
    network = model.embedder.backbones["gsi_joints"]
    normalised = []
    network.embedding[1].register_forward_hook(lambda _, __, out: normalised.append(out.clone()))
    with torch.no_grad():
        network(templates)
    assert normalised[0].std(dim=0).median() == pytest.approx(1, abs=0.3)
