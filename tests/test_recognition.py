import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import normalize

from gsi_lightning import Gallery, InputError, load_model
from gsi_lightning.models.calibration import Calibration
from gsi_lightning.recognition.walks import WalkReader
from gsi_lightning.sources.reading import Reading
from tests.helpers import QUIET, as_table, gsi, onnx_session, refusal, run, skeleton

TESTED = [f"p{at}" for at in range(20, 34)]


@pytest.fixture(params=["geinet_run", "plus_run"])
def trained(request):
    return request.getfixturevalue(request.param)


def identified(capsys, *args):
    capsys.readouterr()
    assert gsi("identify", "format=json", *args) == 0
    return json.loads(capsys.readouterr().out)


def test_the_commands_give_the_rank_1_of_evaluate(trained, people, capsys):
    args = [f"checkpoint={trained}", "gallery=g.npz"]
    for name in TESTED:
        Path("enrolled", name).mkdir(parents=True)
        shutil.copy(people / name / "w0.csv", Path("enrolled", name))
    assert gsi("enroll", *args, "enrolled") == 0
    probes = [people / name / f"w{take}.csv" for name in TESTED for take in "12"]
    answers = identified(capsys, *args, "adapt=false", *probes)
    right = [a["ranking"][0]["person"] == Path(a["walk"]).parent.name for a in answers]
    assert np.mean(right) == pytest.approx(
        json.loads((trained / "metrics.json").read_text())["rank1/walk"]
    )
    assert all(answer["threshold"] for answer in answers)


def test_strangers_are_no_match(plus_run, people):
    gallery = Gallery("g.npz", load_model(plus_run))
    for name in TESTED[:7]:
        gallery.enroll(name, people / name / "w0.csv")
    answers = [gallery.identify(people / name / "w1.csv", false_accept=0.2) for name in TESTED]
    assert sum(answer.person == name for answer, name in zip(answers, TESTED, strict=True)) >= 4
    assert sum(answer.verdict == "no match" for answer in answers[7:]) >= 5


def test_without_a_calibration_nobody_is_named(geinet_run, people):
    gallery = Gallery("g.npz", load_model(geinet_run))
    gallery.enroll("ann", people / "p20" / "w0.csv")
    answer = gallery.identify(people / "p20" / "w1.csv")
    assert (answer.verdict, answer.person) == ("undecided", None)
    answer = gallery.identify(people / "p20" / "w0.csv")
    assert answer.person == "ann"  # It is the enrolled recording itself.
    assert answer.ranking[0].similarity == pytest.approx(1)


@pytest.mark.parametrize("enrolled", [1, 10, 300])
def test_the_threshold_holds_its_rate_for_any_size_of_gallery(enrolled):
    torch.manual_seed(0)
    validation, gallery, strangers = (normalize(torch.randn(n, 64)) for n in (300, enrolled, 8000))
    threshold = Calibration.fit(validation[:, None], np.arange(300), "cosine").threshold(
        0.02, enrolled
    )
    assert 0.01 < ((strangers @ gallery.T).amax(dim=1) >= threshold).float().mean() < 0.03


def test_a_removed_person_leaves_no_trace(plus_run, people, capsys):
    args = [f"checkpoint={plus_run}", "gallery=g.npz"]
    assert gsi("enroll", *args, "person=007", people / "p20") == 0
    before = Path("g.npz").read_bytes()
    assert gsi("enroll", *args, "person=[b]Zoë", people / "p21" / "w0.csv") == 0
    assert gsi("enroll", *args, "person=007", people / "p20" / "w0.csv") == 0
    assert "enrolled as 007" in refusal(capsys, "enroll", *args, "person=bo", people / "p20")
    assert gsi("enroll", "gallery=g.npz") == 0
    assert capsys.readouterr().out.split()[-4:] == ["007", "3", "[b]Zoë", "1"]
    assert gsi("enroll", "gallery=g.npz", "remove=[b]Zoë") == 0
    assert Path("g.npz").read_bytes() == before
    assert "not in" in refusal(capsys, "enroll", "gallery=g.npz", "remove=Zoe")


def test_another_model_and_another_kind_of_skeleton_are_refused(plus_run, geinet_run, people):
    gallery = Gallery("g.npz", load_model(plus_run))
    gallery.enroll("ann", people / "p20" / "w0.csv")
    with pytest.raises(InputError, match="another model"):
        Gallery("g.npz", load_model(geinet_run))
    Path("flat.csv").write_text(as_table(skeleton()[..., :2] * -100))
    with pytest.raises(InputError, match=r"flat\.csv gives 2D poses"):
        gallery.identify("flat.csv")


def test_a_file_that_is_no_gallery_is_left_alone(plus_run, people, capsys):
    Path("notes.txt").write_text("mine")
    args = [f"checkpoint={plus_run}", "gallery=notes.txt", "person=ann", people / "p20"]
    assert "notes.txt" in refusal(capsys, "enroll", *args)
    assert Path("notes.txt").read_text() == "mine"


def test_one_bad_file_stops_no_other(plus_run, people, capsys):
    args = [f"checkpoint={plus_run}", "gallery=g.npz", "person=ann"]
    assert "absent.csv" in refusal(capsys, "enroll", *args, "absent.csv", people / "p20")
    assert Gallery("g.npz", load_model(plus_run)).people() == {"ann": 3}


def test_writers_at_once_lose_nothing(geinet_run, people):
    model = load_model(geinet_run)
    embeddings = {name: model.embed_walk(people / name / "w0.csv") for name in TESTED}
    with ThreadPoolExecutor(8) as pool:
        [*pool.map(lambda name: Gallery("g.npz", model).enroll(name, embeddings[name]), TESTED)]
    assert [*Gallery("g.npz", model).people()] == TESTED


def test_onnx_runtime_agrees_with_torch(trained, people):
    assert gsi("export", f"checkpoint={trained}", "out=model.onnx") == 0
    assert [path.name for path in Path().iterdir()] == ["model.onnx"]
    assert b"site-packages" not in Path("model.onnx").read_bytes()
    model, session = load_model(trained), onnx_session("model.onnx")
    walk = model.read_walk(skeleton(50, strides=6), joints="gsi17")
    for size in (1, 5):
        inputs = {name: x[:size].contiguous().numpy() for name, x in model.templates(walk).items()}
        np.testing.assert_allclose(
            session.run(None, inputs)[0], model.embed_cycles(walk)[:size], atol=1e-4
        )
    settings = json.loads(session.get_modelmeta().custom_metadata_map["preprocessing"])
    assert settings["heading"] == "auto"
    assert [*settings["representation"]] == [*inputs]


def test_exported_embeddings_and_templates_are_the_models_own(geinet_run, people, tmp_path):
    for what in ("embeddings", "templates"):
        assert gsi("export", f"checkpoint={geinet_run}", f"what={what}") == 0
    args = ["embeddings=embeddings.npz", "data=folder"]
    expected = json.loads((geinet_run / "metrics.json").read_text())
    assert run("evaluate", tmp_path / "scored", *args, *QUIET) == pytest.approx(expected, abs=1e-3)

    path, subject, walk = Path("templates/labels.csv").read_text().splitlines()[1].split(",")[:3]
    own = load_model(geinet_run).templates(people / subject / f"{walk}.csv")["gsi_joints"][0, 0]
    np.testing.assert_allclose(np.array(Image.open(Path("templates", path))) / 255, own, atol=0.003)


def test_identify_explains_each_walk(trained, people, capsys):
    Gallery("g.npz", load_model(trained)).enroll("$ann^$", people / "p20" / "w0.csv")
    identified(
        capsys, f"checkpoint={trained}", "gallery=g.npz", people / "p20" / "w1.csv", "explain=why"
    )
    assert np.ptp(Image.open("why/001_w1-csv.png"))


@pytest.mark.parametrize(
    ("module", "absent"),
    [("main", {"numpy", "torch"}), ("identify", {"hydra", "pytorch_lightning", "matplotlib"})],
)
def test_quick_commands_import_nothing_slow(module, absent):
    code = f"import sys, gsi_lightning.cli.{module}; print(*sys.modules)"
    assert absent.isdisjoint(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_the_workers_that_read_files_import_no_torch():
    modules = "data.preparing", "recognition.contents", "sources.video.scanning"
    imports = ", ".join(f"gsi_lightning.{module}" for module in modules)
    code = f"import sys, {imports}; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_workers_read_many_files_as_this_process_does(people, monkeypatch):
    monkeypatch.setattr("gsi_lightning.recognition.walks.MIN_FILES_FOR_POOL", 2)
    paths = [people / "p0" / "w0.csv", people / "absent.csv", people / "p1" / "w1.csv"]
    reader = WalkReader.of(Reading())
    (first,), error, (last,) = reader.read_many(paths, workers=2)
    assert "absent.csv does not exist" in str(error)
    for walk, path in ((first, paths[0]), (last, paths[2])):
        (alone,) = reader.read(path)
        assert (walk.source, walk.reading) == (alone.source, alone.reading)
        assert walk.recording.content() == alone.recording.content()


def test_embedding_a_walk_imports_no_compiler_of_torch(plus_run, people):
    code = "import sys, gsi_lightning as g; g.load_model(sys.argv[1]).embed(sys.argv[2])"
    command = [sys.executable, "-c", f"{code}; print(*sys.modules)"]
    modules = subprocess.check_output([*command, plus_run, people / "p0" / "w0.csv"], text=True)
    assert {"torch._dynamo", "sympy"}.isdisjoint(modules.split())
