from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from PIL import Image

from gsi_lightning import Gallery, load_model
from gsi_lightning.data.batches import to_tensors
from gsi_lightning.models.config import ModelConfig
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.recognition import gallery_file
from gsi_lightning.recognition.explaining import explain, explanation_of
from gsi_lightning.recognition.importance import Importance
from gsi_lightning.recognition.video_frames import VideoFrames
from gsi_lightning.recognition.walk import Walk
from gsi_lightning.recognition.walks import WalkReader
from gsi_lightning.registry import describe
from gsi_lightning.rendering.representation import Representation
from gsi_lightning.reporting.postures import what_the_feet_do
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.video.reader import VideoReader
from tests.helpers import QUICK, QUIET, cycles_of, recording, run, skeleton


class LateKnees(Representation):
    """It sees nothing but the knees in the sixth eighth of a cycle of 30 frames."""

    pictorial = False

    def __call__(self, cycles, rasterizer="auto"):
        return cycles["joints"][:, None, 19:23, body.KNEES].flatten(3)


def linear_embedder(**branches):
    flatten = {"backbone": {"_target_": "flatten"}}
    config = ModelConfig(representation={name: own | flatten for name, own in branches.items()})
    return Embedder(config).eval()


def first_cycle(take):
    return to_tensors(cycles_of(skeleton(0, take))[:1])


def test_only_the_joint_and_the_phase_that_a_model_sees_matter():
    embedder = linear_embedder(knees=describe(Representation, "knees", LateKnees))
    cycle = first_cycle(0)
    importance = Importance(embedder, cycle, cycle)
    joints = importance.of_joints()
    assert [name for name, lost in joints.items() if abs(lost) > 1e-6] == ["knees"]
    assert np.flatnonzero(np.abs(importance.of_phases()) > 1e-6).tolist() == [5]

    knees = cycle["joints"][0, 19:23, body.KNEES]
    moves = torch.tensor([[0.03, 0, 0], [-0.03, 0, 0], [0, 0.03, 0], [0, -0.03, 0]])
    cosines = [torch.cosine_similarity((knees + m).flatten(), knees.flatten(), 0) for m in moves]
    assert joints["knees"] == pytest.approx(1 - np.mean(cosines), rel=0.01)


def test_regions_mark_the_body_and_not_the_background():
    importance = Importance(
        linear_embedder(discs={"_target_": "gsi_joints"}), first_cycle(0), first_cycle(1)
    )
    (lost,) = importance.of_regions("discs")
    row, column = np.unravel_index(lost.argmax(), lost.shape)
    assert (
        importance.probe_templates["discs"][0, 0, row : row + 10, column : column + 10].max() > 0.9
    )
    assert lost[0, 0] == 0 < lost.max()


def test_phases_are_named_by_what_the_feet_do():
    joints = torch.zeros(1, 32, 17, 3)
    joints[0, :, body.ANKLES[0], 0] = 0.6 * torch.sin(torch.arange(32) * torch.pi / 16)
    names = [what_the_feet_do({"joints": joints}, "joints", at / 32) for at in (3, 8, 13, 16)]
    assert names == ["feet parting", "feet apart", "feet closing", "feet passing"]
    assert what_the_feet_do({"joints": joints / 10}, "joints", 0.25) == ""


def test_a_model_without_images_is_explained_by_its_branches_own_cosines(people):
    args = ["representation=[gait_statistics,body_measures]", "data=folder", f"data.root={people}"]
    run("train", Path("run"), *args, *QUICK, *QUIET)
    model = load_model("run")
    gallery = Gallery("g.npz", model)
    gallery.enroll("ann", people / "p20" / "w0.csv")
    result = gallery.identify(people / "p21" / "w1.csv")
    page = explanation_of(model, result, VideoFrames(model.reader()))

    probe, enrolled = (model.embed(people / name) for name in ("p21/w1.csv", "p20/w0.csv"))
    for name, share in page.branches.items():
        columns = model.embedder.branch_columns()[f"only {name}"]
        assert share == pytest.approx(probe[columns] @ enrolled[columns], abs=1e-5)
    assert sum(page.branches.values()) == pytest.approx(result.ranking[0].similarity, abs=1e-5)
    assert (len(page.branches), len(page.phases), page.templates) == (2, 8, [])
    explain(model, result, "why.png")
    assert np.ptp(Image.open("why.png"))


@pytest.fixture
def filmed():
    """A walk from 2 s on, in the right half of a video whose frames there grow ever brighter."""
    with av.open("clip.mp4", "w") as output:
        stream = output.add_stream("libx264", 10, width=128, height=64)
        for number in range(50):
            image = np.zeros((64, 128, 3), np.uint8)
            image[:, 64:] = 5 * number
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        output.mux(stream.encode())
    walk = recording(skeleton()[:20], fps=10)
    pixels = np.linspace((1.4, 0.3), (1.6, 0.7), 17) * np.ones((20, 1, 1))
    return Walk("clip.mp4#2", replace(walk, time=walk.time + 2, pixels=pixels))


def test_the_frame_shows_that_walker_in_that_cycle(filmed, geinet_run, monkeypatch):
    reads = []

    def read_many(_, paths, workers):
        reads.extend(paths)
        return [[filmed]]

    monkeypatch.setattr(WalkReader, "read_many", read_many)
    videos = VideoFrames(load_model(geinet_run).reader())
    content, span = filmed.recording.content(), np.array([0.5, 1.5])

    image, seconds = videos.frame(filmed.name, content, span)
    assert seconds == pytest.approx(3)
    assert image == pytest.approx(np.full(image.shape, 150), abs=3)
    assert videos.frame(filmed.name, "another walk's", span) is None
    assert reads == [Path("clip.mp4")]
    Path("clip.mp4").unlink()
    assert videos.frame(filmed.name, content, span) is None


def test_an_enrolled_video_is_not_read_again_unless_it_has_changed(filmed, monkeypatch):
    reads = []

    def read_many(_, paths, workers):
        reads.extend(paths)
        return [[]]

    monkeypatch.setattr(WalkReader, "read_many", read_many)
    walk = recording(skeleton(0, 1)[::3], fps=10)
    pixels = np.tile(filmed.recording.pixels[0], (len(walk.time), 1, 1))
    monkeypatch.setattr(VideoReader, "fetch", lambda _: None)
    monkeypatch.setattr(VideoReader, "read", lambda *_: [replace(walk, pixels=pixels)])
    gallery = Gallery("g.npz")
    gallery.enroll("ann", "clip.mp4")
    (entry,) = gallery_file.read(gallery.path).entries
    videos, span = VideoFrames(gallery.reader()), entry.sample["span"]

    image, seconds = videos.frame(entry.walk, entry.content, span, entry)
    assert seconds == pytest.approx(span.mean(), abs=0.051)
    assert image == pytest.approx(np.full(image.shape, 50 * seconds), abs=3)
    assert not reads
    with open("clip.mp4", "ab") as file:
        file.write(b"changed")
    assert videos.frame(entry.walk, entry.content, span, entry) is None
    assert reads == [Path("clip.mp4")]
