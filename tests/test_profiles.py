"""The profile with its nose, heels and toes, and poses that have collapsed."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.extraction import CycleExtractor
from gsi_lightning.rendering.profiles import ProfileImage, ProfileMeasures
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.profile import HEELS, TOES
from gsi_lightning.sources.recording import Recording
from gsi_lightning.sources.synthetic import camera
from gsi_lightning.training.datasets import suited_to_data
from tests.helpers import DEVICES, cycles_of, recipe_of, recording, refusal, skeleton, stroll

WITH_PROFILE = CycleExtractor(extras={"profile"})


def with_feet(view=90, names=("FootLeft", "FootRight")):
    """A walk whose toes are 15 cm ahead of its ankles."""
    joints = stroll().joints
    toes = joints[:, body.ANKLES] + (0.15, 0, 0)
    points = camera.place(np.concatenate([joints, toes], axis=1), view).astype(np.float32)
    hidden = np.zeros(points.shape[:2], bool)
    return Recording(np.arange(len(points)) / 30, points, (*body.JOINTS, *names), hidden)


@pytest.mark.parametrize("view", [20, 90, 250])
@pytest.mark.parametrize("names", [("FootLeft", "FootRight"), ("LBigToe", "right_foot_index")])
def test_toes_are_turned_with_the_body_and_lacking_heels_lie_on_the_ankles(view, names):
    walk = with_feet(view, names)
    walk.points[10:14, -1], walk.points[40, -2] = np.nan, 9.0
    profile = WITH_PROFILE.extract(walk).disjoint["profile"]
    ankles = profile[:, :, body.ANKLES]
    np.testing.assert_allclose(profile[:, :, TOES, 0] - ankles[..., 0], 0.15, atol=0.01)
    np.testing.assert_allclose(profile[:, :, HEELS], ankles, atol=1e-6)


def test_a_videos_profile_comes_from_the_image():
    walk, other = with_feet(), camera.place(stroll().joints, 90)
    other[:, body.WRISTS, 1] += 0.3
    pixels = np.concatenate([other, other[:, body.ANKLES]], axis=1)[..., :2] * (50, -50)
    seen = WITH_PROFILE.extract(replace(walk, pixels=pixels.astype(np.float32))).disjoint
    raised = seen["profile"][:, :, body.WRISTS, 1] - seen["joints"][:, :, body.WRISTS, 1]
    assert raised.mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("draw", [ProfileImage(), ProfileMeasures()])
def test_neither_swapped_legs_nor_the_start_of_a_cycle_matter(draw, device):
    profile = to_tensors(WITH_PROFILE.extract(with_feet()).disjoint)["profile"]
    left, right = zip(body.HIPS, body.KNEES, body.ANKLES, HEELS, TOES, strict=True)
    changed = profile.clone()
    changed[:, ::3, [*left, *right]] = profile[:, ::3, [*right, *left]]
    found = draw({"profile": changed.roll(7, dims=1).to(device)}).cpu()
    assert (found - draw({"profile": profile})).abs().mean() < 1e-5
    other = to_tensors(WITH_PROFILE.extract(recording(skeleton(1))).disjoint)["profile"]
    assert not torch.allclose(draw({"profile": other[:1]}), found[:1], atol=0.05)


FAULTS = {
    "upside down": lambda offsets: offsets * (1, -1, 1),
    "shrunk": lambda offsets: offsets * 0.3,
    "lying": lambda offsets: offsets[..., [1, 0, 2]],
}


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("fault", FAULTS)
def test_collapsed_poses_are_left_out(fault, axes):
    clean = skeleton(strides=4)
    broken, frames = clean.copy(), [40, 41, 75]
    hips = clean[frames][:, [body.HIP_CENTER]]
    broken[frames] = hips + FAULTS[fault](clean[frames] - hips)
    extraction = CycleExtractor().extract(recording(broken[..., :axes]))
    assert (extraction.unsound, extraction.is_poor) == (3, False)
    expected = cycles_of(clean[..., :axes])["joints"]
    np.testing.assert_allclose(extraction.disjoint["joints"], expected, atol=0.05)


def test_a_pose_that_grows_as_it_comes_nearer_is_sound():
    joints = skeleton(view=0, strides=6)[..., :2]
    zoom = np.geomspace(1, 6, len(joints))[:, None, None]
    assert CycleExtractor().extract(recording(joints * zoom)).unsound == 0


def test_gsi_plus_has_profile_branches_for_videos_alone(people, capsys):
    args = ["experiment=gsi_plus", "data=folder", f"data.root={people}"]

    def branches(*args):
        return set(suited_to_data(recipe_of(*args)).model.representation)

    assert branches(*args) == {"limb_templates", "joint_time", "gait_statistics"}
    assert "profile_image" in branches(*args, "video_only=[]")
    assert "no videos" in refusal(capsys, "train", *args, "representation.profile_image.weight=3")
    for name in ("ann/1.mp4", "ann/2.mp4", "ben/1.mp4"):
        Path("clips", name).parent.mkdir(parents=True, exist_ok=True)
        Path("clips", name).touch()
    assert len(branches(*args[:2], "data.root=clips")) == 5
