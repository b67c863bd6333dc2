"""Models that take sequences: their inputs, their networks and their use."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import gsi_lightning as gsi
from gsi_lightning.data import sequences
from gsi_lightning.data.extraction import CycleExtractor
from gsi_lightning.data.sampling import Sampling
from gsi_lightning.data.sequence_augmentation import SequenceAugmentation
from gsi_lightning.models.backbones.gaitgraph2 import GaitGraph2
from gsi_lightning.models.backbones.resnets import DeepGaitV2, GaitBase, ResidualBlock
from gsi_lightning.recognition.explaining import explain
from gsi_lightning.recognition.exporting import export_onnx
from gsi_lightning.rendering.sequences import SkeletonMaps
from gsi_lightning.skeleton.topology import BONES, HEAD
from tests.helpers import (
    DEVICES,
    QUIET,
    onnx_session,
    recording,
    refusal,
    run,
    skeleton,
    write_people,
)
from tests.helpers import gsi as command
from tests.test_field_protocols import GAITBASE, OU_MVLP, SHORT, write_set

POSES = CycleExtractor(needs=frozenset(), sequences=frozenset({"skeleton"}))
FRAMES = (1, 30, 64, 44)


def poses_of(joints, fps=30.0):
    found = POSES.extract(recording(joints, fps))
    return found.tensors(np.flatnonzero(found.whole))["poses"]


def count(module):
    return sum(weights.numel() for weights in module.parameters())


def test_the_networks_have_their_published_sizes():
    for network, before_strips in ((GaitBase(FRAMES), 4_896_960), (DeepGaitV2(FRAMES), 11_098_816)):
        assert network.strip_maps.numel() == 2_097_152
        assert count(network) - 2_097_152 == before_strips
    assert count(GaitGraph2((3, 30, 17))) == pytest.approx(350_822, rel=0.02)


def test_only_the_temporal_network_minds_the_order_and_no_sequence_sees_another():
    torch.manual_seed(0)
    clips = torch.rand(3, 1, 6, 64, 44)
    shuffled = clips[:, :, [3, 0, 5, 1, 4, 2]]
    for kind, minds in ((GaitBase, False), (DeepGaitV2, True)):
        network = kind(FRAMES, width=4).eval()
        features = network(clips)
        assert features.shape == (3, 256, 16)
        assert torch.allclose(features, network(shuffled), atol=1e-6) != minds
        torch.testing.assert_close(features[1:2], network(clips[1:2]))


def test_the_temporal_convolution_is_a_3d_one():
    torch.manual_seed(0)
    block, maps = ResidualBlock(4, 4, 1, temporal=True).eval(), torch.randn(10, 4, 6, 5)
    hidden = block.first(maps).relu()
    volumes = hidden.unflatten(0, (2, 5)).transpose(1, 2)
    kernel = block.temporal[0].weight[..., None]
    mixed = torch.conv3d(volumes, kernel, padding=(1, 0, 0)).transpose(1, 2).flatten(0, 1)
    expected = (block.second((hidden + block.temporal[1](mixed)).relu()) + maps).relu()
    torch.testing.assert_close(block(maps, 5), expected)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("form", ["torch", "numba"])
def test_skeleton_maps_equal_the_formula_at_every_pixel(form, device):
    poses = poses_of(skeleton(view=40))[:, :5].clone()
    poses[..., 3] = torch.rand(1, 5, 17, generator=torch.Generator().manual_seed(0))
    poses[0, 1, 7, 3] = 0
    found = SkeletonMaps()({"poses": poses.to(device)}, form).cpu().numpy()[0]

    for frame, pose in enumerate(poses[0].double().numpy()):
        points = pose[:, :2] * (1, -1) * 85 / np.ptp(pose[:, 1])  # around the square's middle
        top, bottom = max(points[:, 1].min() - 24, -64), min(points[:, 1].max() + 24, 64)
        rows, columns = np.mgrid[:64, :44]
        pixels = np.stack([columns - 21.5, rows + 0.5], axis=-1) * (bottom - top) / 64 + (0, top)
        for channel, shapes in enumerate([BONES, [(joint, joint) for joint in range(17)]]):
            expected = np.zeros((64, 44))
            for first, second in shapes:
                start, axis = points[first], points[second] - points[first]
                along = ((pixels - start) @ axis / max(axis @ axis, 1e-12)).clip(0, 1)
                squared = ((pixels - start - along[..., None] * axis) ** 2).sum(axis=-1)
                value = min(pose[first, 3], pose[second, 3]) * np.exp(-squared / 128)
                expected = np.maximum(expected, value)
            np.testing.assert_allclose(found[channel, frame], expected, atol=1e-5)


def test_a_3d_sequence_is_the_same_from_any_view_and_at_any_rate():
    side = poses_of(skeleton())
    for other in (poses_of(skeleton(view=50)), poses_of(skeleton(fps=60.0), 60.0)):
        assert other.shape[1] == pytest.approx(side.shape[1], abs=2)
        assert (other[0, :20] - side[0, :20]).abs().mean() < 0.02


def test_a_sequence_needs_no_cycle_and_a_long_one_is_covered_in_pieces(monkeypatch):
    glimpse = POSES.extract(recording(skeleton()[:9]))
    assert (glimpse.whole.tolist(), glimpse.partial) == ([True], True)
    assert glimpse.frames["poses"][:, HEAD, 1].min() > 0.4

    monkeypatch.setattr(sequences, "MAX_WHOLE_FRAMES", 40)
    long = POSES.extract(recording(skeleton(strides=6.0)))
    pieces = long.ranges[long.whole]
    assert len(set(np.diff(pieces).ravel())) == 1
    assert np.diff(pieces).max() <= 40
    assert {at for piece in pieces for at in range(*piece)} == set(range(len(long.frames)))
    seconds = np.diff(long.disjoint["span"])[:, 0]
    lengths = long.lengths(np.flatnonzero(long.cycles["disjoint"] & ~long.whole))
    np.testing.assert_allclose(lengths, seconds * 25, atol=1)


def test_windows_stay_inside_their_walks():
    ranges, rng = np.tile([[0, 100], [100, 107]], (500, 1)), np.random.default_rng(0)
    ordered, unordered = (Sampling(ordered=flag).windows(ranges, rng) for flag in (True, False))
    for windows in (ordered, unordered):
        assert set(windows[0::2].ravel()) == set(range(100))
        assert set(windows[1::2].ravel()) == set(range(100, 107))
    assert (np.diff(ordered[0::2]) == 1).all()
    assert np.ptp(unordered[0::2], axis=1).min() > 90


@pytest.mark.parametrize("key", ["rotate", "perspective", "flip", "erase"])
def test_augmentation_changes_its_share_of_the_windows_and_their_frames_alike(key):
    torch.manual_seed(0)
    images = torch.rand(1, 2, 1, 64, 44).expand(200, 2, 3, 64, 44).contiguous()
    changed = SequenceAugmentation(**{key: 0.3}).images(images)
    differs = (changed - images).abs().amax(dim=(1, 2, 3, 4)) > 1e-3
    assert differs.float().mean() == pytest.approx(0.3, abs=0.1)
    assert (changed[:, :, 0] == changed[:, :, 2]).all()
    if key == "flip":
        torch.testing.assert_close(changed[differs], images[differs].flip(4), atol=1e-4, rtol=0)


FUSED = [
    "representation=[gait_statistics,joint_sequence]",
    "backbone=gaitgraph2",
    "loss=gaitbase",
    *SHORT,
]


@pytest.mark.parametrize(
    "model",
    [
        GAITBASE,
        ["experiment=skeletongait", "backbone.blocks=[1,1,1,1]", *GAITBASE[1:]],
        FUSED,
    ],
    ids=["gaitbase", "skeletongait", "fused"],
)
def test_scoring_export_and_galleries_agree(model):
    if model is GAITBASE:
        write_set("walks", OU_MVLP)
        data, files = "data=ou_mvlp", sorted(Path("walks/00002").rglob("*.pkl"))
    else:
        write_people(Path("walks"), range(5), takes=2)
        data, files = "data=folder", sorted(Path("walks/p4").iterdir())
    metrics = run("train", Path("run"), *model, data, "data.root=walks")
    assert command("export", "checkpoint=run", "what=embeddings", *QUIET) == 0
    again = run("evaluate", Path("again"), "embeddings=embeddings.npz", data, *QUIET)
    assert again == pytest.approx(metrics, abs=1e-3)

    loaded, exported = gsi.load_model("run"), np.load("embeddings.npz")
    own = np.isin(exported["subject"], ["00002", "p4"]) & exported["whole"]
    whole_walk = exported["embedding"][own][0]
    mean = loaded.embed_walk(files[0]).mean
    np.testing.assert_allclose(mean.T.reshape(whole_walk.shape), whole_walk, atol=1e-4)

    export_onnx(loaded, "model.onnx")
    inputs = {name: batch.numpy() for name, batch in loaded.templates(files[0]).items()}
    (vectors,) = onnx_session("model.onnx").run(None, inputs)
    np.testing.assert_allclose(vectors, loaded.embed_cycles(files[0]), atol=1e-3)
    if model is FUSED:
        unit = vectors.mean(axis=0) / np.linalg.norm(vectors.mean(axis=0))
        assert unit @ loaded.embed(files[0]) > 0.99

    gallery = gsi.Gallery("people.npz", loaded)
    gallery.enroll_all([("ann", files[0]), ("ben", files[1])])
    result = gsi.Gallery("people.npz", loaded).identify(files[1])
    assert result.ranking[0].person == "ben"
    explain(loaded, result, "why.png")
    if model is not FUSED:
        assert command("export", "checkpoint=run", "what=templates", *QUIET) == 0
        assert len(list(Path("templates").rglob("*.png"))) >= 10


def test_gaitgraph2_learns_and_is_validated_at_its_last_step(people):
    args = ["experiment=gaitgraph2", "data=folder", f"data.root={people}", "validation=true"]
    args += ["sampling.batch_size=16", "sampling.window=12", "sampling.least_batches=20", *QUIET]
    run("train", Path("run"), *args, "trainer.max_steps=45", "trainer.patience=5")
    history = json.loads(Path("run/run.json").read_text())["history"]
    assert len(history) == 3
    assert history[2]["train/loss"] < history[0]["train/loss"] / 2
    assert all("validation/rank1/walk" in epoch for epoch in history)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["representation=silhouettes"], "GeiNet does not take"),
        (["backbone=gaitbase"], "representation.gsi_joints does not give"),
        (["experiment=gaitbase", "backbone=gaitgraph2"], "representation=joint_sequence"),
        (["experiment=gaitgraph2", "backbone=gaitbase"], "sequences of images"),
        (["sampling.window=20"], "concerns sequences"),
        (["experiment=gaitgraph2", "augmentation.view=5"], "cycles"),
        (["experiment=gaitgraph2", "augmentation.sequences.erase=1"], "changes images"),
        (["trainer.max_epochs=null"], "never end"),
    ],
)
def test_what_does_not_fit_together_is_refused(capsys, args, cause):
    assert cause in refusal(capsys, "train", *args)
