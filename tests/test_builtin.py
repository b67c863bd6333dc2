"""The built-in model: on real walks, against an untrained control, and as a checkpoint's name."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import gsi_lightning
from gsi_lightning.errors import InputError
from gsi_lightning.models import checkpoint
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.whitening import Whitener, Whitening
from gsi_lightning.recognition import builtin
from gsi_lightning.recognition.model import Model, load_model
from gsi_lightning.recognition.walk import Walk
from gsi_lightning.rendering.measures import Harmonics
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.synthetic.varied import VariedSimulator
from gsi_lightning.sources.synthetic.viewpoint import Viewpoint
from gsi_lightning.training.builtin import make
from tests.helpers import QUIET, refusal, run, write_people

FEW = ["data=varied", "data.subjects=4", "data.seed=1", "data.name=strangers"]


def simulated(name="001_nm-01", dimensions=3, silhouettes=False):
    reader = VariedSimulator(seed=1, dimensions=dimensions, silhouettes=silhouettes)
    return reader.read(Path(name))[0]


def untrained(model):
    torch.manual_seed(0)
    return Model(model.metadata, Embedder(model.metadata.model).eval(), {})


def rank1(model, gallery, *probe_sets):
    """Each list holds one walk of each person, in the same order."""
    enrolled = np.stack([model.embed(walk) for walk in gallery])
    best = [[(enrolled @ model.embed(walk)).argmax() for walk in probes] for probes in probe_sets]
    return np.mean(np.array(best) == np.arange(len(gallery)))


def read_each(people, name, fps):
    return [gsi_lightning.read_walk(folder / name, fps=fps) for folder in people]


def test_each_recording_goes_to_a_model_that_takes_it():
    filmed = simulated(silhouettes=True)
    cases = [
        ("videos", filmed),
        ("videos", simulated(dimensions=2, silhouettes=True)),
        ("3D skeletons", simulated()),
        ("2D poses", simulated(dimensions=2)),
    ]
    for expected, recording in cases:
        assert builtin.input_of(recording) == expected
        vector = builtin.load(expected).embed(Walk("walk", recording))
        assert np.linalg.norm(vector) == pytest.approx(1)
    assert builtin.input_of(replace(filmed, points=None, hidden=None)) == "silhouettes"
    with pytest.raises(InputError, match=r"ready-made GEI.*folder of silhouettes"):
        builtin.input_of(Recording(np.zeros(1), energy=np.zeros((120, 80), np.uint8)))
    with pytest.raises(InputError, match="does not take sound; use videos"):
        builtin.load("sound")


def test_a_videos_vector_holds_those_of_its_poses_and_its_silhouettes():
    walk = Walk("walk", simulated(dimensions=2, silhouettes=True))
    poses, masks, both = (
        builtin.load(each).embed(walk) for each in ("2D poses", "silhouettes", "videos")
    )
    for own, columns in ((poses, both[: len(poses)]), (masks, both[len(poses) :])):
        assert own @ columns / np.linalg.norm(columns) == pytest.approx(1, abs=1e-4)


def test_it_knows_real_kinect_walkers_better_than_an_untrained_model(unpacked):
    people = sorted(unpacked("kgbd").rglob("Person*"))[:74]
    walks = [read_each(people, name, fps=30) for name in ("1.txt", "2.txt")]
    model = builtin.load("3D skeletons")
    score = rank1(model, *walks)
    assert score > 0.9
    assert score > rank1(untrained(model), *walks) + 0.05


def test_it_knows_real_silhouettes_from_another_view_better_than_an_untrained_model(unpacked):
    people = sorted(path.parent for path in unpacked("casia").parent.rglob("45_1"))[:10]
    walks = [read_each(people, name, fps=25) for name in ("45_1", "00_3", "00_4", "90_3")]
    model = builtin.load("silhouettes")
    score = rank1(model, *walks)
    assert score > 0.5  # Chance is 0.1.
    assert score > rank1(untrained(model), *walks) + 0.1


def test_its_files_are_small_and_hold_only_simulated_people():
    files = list(builtin.FOLDER.iterdir())
    assert sum(file.stat().st_size for file in files) < 15e6
    for file in files:
        metadata, _ = checkpoint.load(file)
        assert list(metadata.trained_on.people) == ["varied"]
        assert metadata.recipe["builtin"] == builtin.VERSION
        assert '"/' not in metadata.model_dump_json()


def test_loading_it_imports_neither_hydra_nor_lightning():
    code = (
        "import sys; from gsi_lightning.recognition import builtin; "
        "[builtin.load(each) for each in builtin.INPUTS]; "
        "print(sorted({'hydra', 'pytorch_lightning'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_evaluate_takes_the_model_that_fits_the_dataset(tmp_path):
    root = write_people(tmp_path / "people", range(20))
    args = ["checkpoint=builtin", "data=folder", f"data.root={root}", "adapt=gallery", *QUIET]
    assert run("evaluate", tmp_path / "scores", *args)["rank1/walk"] == 1

    data = gsi_lightning.dataset("varied", subjects=4, seed=1, name="strangers")
    scored = gsi_lightning.evaluate("builtin", data, overrides=QUIET)
    assert scored.model.identity == builtin.load("videos").identity


def test_evaluate_says_what_is_wrong_with_the_data(capsys):
    command = ["evaluate", "checkpoint=builtin", *QUIET]
    assert "name one with data=NAME" in refusal(capsys, *command)
    for name in ("kgbd", "casia_a", "ccpg"):
        assert "nowhere" in refusal(capsys, *command, f"data={name}", "data.root=nowhere")


def test_a_file_called_builtin_comes_first(capsys):
    Path("builtin").write_text("my own")
    assert "damaged" in refusal(capsys, "evaluate", "checkpoint=builtin", *FEW, *QUIET)


def test_gsi_plus_starts_from_its_networks():
    module, _ = gsi_lightning.build(overrides=["experiment=gsi_plus", "init=builtin", *FEW, *QUIET])
    shipped = builtin.load("3D skeletons").embedder.backbones.state_dict()
    started = module.embedder.backbones.state_dict()
    assert {name.partition(".")[0] for name in started} == {"limb_templates", "joint_time"}
    assert all(torch.equal(started[name], shipped[name]) for name in started)
    with pytest.raises(InputError, match="use it with experiment=gsi_plus"):
        gsi_lightning.build(overrides=["experiment=gei_plus", "init=builtin", *FEW, *QUIET])


def test_the_recipe_makes_a_file_like_the_shipped_one(tmp_path):
    made = load_model(make(builtin.POSES, tmp_path, ("data.subjects=40", "workers=1")))
    shipped = builtin.load("2D poses")
    assert made.metadata.model == shipped.metadata.model
    # These are the first of the shipped model's people, so their mean is close to its own.
    own, full = (each.embedder.whiteners["profile_measures"] for each in (made, shipped))
    assert ((own.mean - full.mean) * full.scale).abs().mean() < 0.06


def test_low_rank_whitening_levels_the_largest_variances_and_keeps_the_others():
    torch.manual_seed(0)
    rotation, _ = torch.linalg.qr(torch.randn(4, 4))
    features = torch.randn(20_000, 4) * torch.tensor([9, 5, 2, 1]) @ rotation
    whitener = Whitener(4, Whitening(rank=2, shrinkage=1e-6))
    one_person = torch.zeros(20_000, dtype=torch.long)
    whitener.fit(features, one_person, one_person)
    deviations = (whitener(features) @ rotation.T).std(dim=0)
    assert deviations == pytest.approx([2, 2, 2, 1], rel=0.03)


def test_harmonics_give_a_swings_size_wherever_the_cycle_starts():
    angle = torch.arange(30) * 2 * torch.pi / 30
    joints = torch.zeros(2, 30, 17, 3)
    for cycle, start in enumerate((0.0, 2.0)):
        joints[cycle, :, body.ANKLES[0], 0] = 0.4 * torch.cos(angle + start)
    expected = torch.zeros(2, 2, 17, 3)
    expected[:, 0, body.ANKLES[0], 0] = 0.2
    assert torch.allclose(
        Harmonics(count=1)({"joints": joints}).view_as(expected), expected, atol=1e-6
    )


def test_a_camera_that_looks_down_is_nearer_to_the_head():
    viewpoint = Viewpoint(view=90, pitch=30, roll=0, distance=5)
    above, left = viewpoint.seen(np.array([[0, 1.9, 0], [0, 0.9, -1]]))
    assert above == pytest.approx([0, 0.75**0.5, 4.5])
    assert left[2] < 5
    assert viewpoint.far_side == 1


def test_a_simulated_coat_widens_the_trunk_and_leaves_the_shins():
    def row_widths(walk):
        names = [f"{subject:03}_{walk}" for subject in range(1, 7)]
        frames = np.concatenate([simulated(name, silhouettes=True).silhouettes for name in names])
        return np.unpackbits(frames, axis=-1).sum(axis=2).mean(axis=0)

    growth = row_widths("cl-01") / row_widths("nm-01")
    assert growth[35:65].mean() > 1.1
    assert growth[95:110].mean() == pytest.approx(1, abs=0.08)
