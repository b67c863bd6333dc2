import numpy as np
import pytest

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.extraction import CycleExtractor
from gsi_lightning.errors import InputError
from gsi_lightning.rendering.gsi import GsiJoints, GsiLines
from gsi_lightning.skeleton import topology as body
from gsi_lightning.skeleton.alignment import align, walking_axis
from gsi_lightning.skeleton.cleaning import Segment, mark_missing
from gsi_lightning.skeleton.cycles import skeleton_strides
from gsi_lightning.skeleton.projection import project
from gsi_lightning.sources.synthetic import camera
from tests.helpers import cycles_of, recording, skeleton, stroll


def templates(joints, heading="auto"):
    cycles = to_tensors(cycles_of(joints, heading=heading))
    return np.concatenate([GsiJoints()(cycles), GsiLines(scale="fit")(cycles)])


def distances(joints):
    return np.linalg.norm(joints[..., None, :] - joints[..., None, :, :], axis=-1)


@pytest.mark.parametrize("heading", ["auto", "torso", "none"])
def test_alignment_preserves_every_distance(heading):
    joints = np.random.default_rng(0).normal(size=(5, 30, 17, 3))
    aligned = align(joints, heading, "remove")
    np.testing.assert_allclose(distances(aligned), distances(joints), atol=1e-9)
    assert not aligned[:, :, body.HIP_CENTER].any()


@pytest.mark.parametrize("heading", ["auto", "torso"])
@pytest.mark.parametrize("view", [0, 18, 54, 126, 180, 250, 300])
def test_moving_turning_and_mirroring_leave_the_template_unchanged(view, heading):
    expected = templates(skeleton(), heading)
    moved = skeleton(view=view) + np.array([3, 0.5, -2])
    for joints in (moved, moved * (-1, 1, 1), (moved * (-1, 1, 1))[:, body.MIRRORED]):
        assert np.abs(templates(joints, heading) - expected).mean() < 2e-4


def test_the_walker_faces_right():
    for view in (90, 270):
        joints = cycles_of(skeleton(view=view))["joints"]
        assert (joints[:, :, body.WRISTS, 0] - joints[:, :, body.ELBOWS, 0]).mean() > 0.01


def test_the_heading_survives_a_twisted_torso_and_an_offset_between_the_legs():
    joints = skeleton()
    for pair in (body.HIPS, body.SHOULDERS):  # as Kinect sees a side view
        joints[:, pair, 0] += (0.15, -0.15)
    joints[:, [body.KNEES[0], body.ANKLES[0]]] += (0.1, 0, -0.3)  # as MediaPipe does
    assert abs(np.degrees(walking_axis(joints[None, :33], "torso"))) > 30
    assert abs(np.degrees(walking_axis(joints[None, :33], "auto"))) < 5


@pytest.mark.parametrize("fps", [15, 25, 30, 60, 120])
def test_cycles_last_one_stride_at_any_frame_rate(fps):
    spans = cycles_of(skeleton(strides=6, fps=fps), fps)["span"]
    assert len(spans) == 5
    np.testing.assert_allclose(np.diff(spans), stroll().traits["stride_seconds"], atol=0.05)
    assert (spans[1:, 0] >= spans[:-1, 1]).all()


def test_left_right_swaps_change_no_cycle():
    joints = skeleton(strides=6)
    swapped = np.random.default_rng(0).random((len(joints), 1, 1)) < 0.4
    mixed = np.where(swapped, joints[:, body.MIRRORED], joints)
    np.testing.assert_array_equal(cycles_of(mixed)["span"], cycles_of(joints)["span"])


@pytest.mark.parametrize("view", range(0, 181, 18))
def test_2d_poses_and_silhouettes_give_cycles_from_every_view(view):
    errors = {"2D poses": [], "silhouettes": []}
    for subject in range(7):
        walk = stroll(subject, fps=25)
        noise = np.random.default_rng(subject).normal(0, 0.8, (len(walk.time), 17, 2))
        poses = recording(camera.perspective(camera.place(walk.joints, view)) * 500 + noise, 25)
        masks = type(poses)(walk.time, silhouettes=camera.film(walk, view, False, False))
        for cut in (
            CycleExtractor().extract(poses),
            CycleExtractor(needs={"silhouette"}).extract(masks),
        ):
            assert len(cut.disjoint)
            assert not cut.partial
            errors[cut.kind] += [*np.diff(cut.disjoint["span"]) / walk.traits["stride_seconds"] - 1]
    assert np.abs(errors["2D poses"]).max() < 0.2
    assert np.abs(errors["silhouettes"]).max() < 0.1


@pytest.mark.parametrize("axes", [2, 3])
def test_standing_still_gives_no_cycle(axes):
    jitter = np.random.default_rng(0).normal(0, 0.008, (300, 17, 3))
    assert not len(cycles_of((skeleton()[:1] + jitter)[..., :axes]))


def test_short_gaps_are_bridged_and_long_ones_split():
    joints = skeleton(strides=8)
    whole = cycles_of(joints)
    joints[20:23] = joints[120:150] = np.nan
    cut = CycleExtractor().extract(recording(joints))
    assert (cut.bridged, cut.splits, cut.detected) == (1, 1, len(joints) - 33)
    assert not ((cut.cycles["span"][:, 0] < 5) & (cut.cycles["span"][:, 1] > 4)).any()
    np.testing.assert_allclose(cut.disjoint["joints"][0], whole["joints"][0], atol=0.05)


def test_steps_without_a_whole_cycle_give_one_template():
    cut = CycleExtractor().extract(recording(skeleton(strides=1.05)))
    assert cut.partial
    assert len(cut.cycles) == 1


def test_zero_and_infinite_points_are_missing():
    marked = mark_missing(np.array([[[0, 0, 0], [0, 1, 0], [np.inf, 1, 1.0]]]))
    assert np.isnan(marked).all(axis=-1).tolist() == [[True, False, True]]


def test_fit_fills_the_canvas_and_metric_keeps_height():
    joints = to_tensors(cycles_of(skeleton()))["joints"]

    def height(joints, scale):
        return float(np.ptp(project(joints[:1], 120, 80, scale)[..., 1].numpy()))

    assert height(joints, "fit") == pytest.approx(height(0.8 * joints, "fit")) == pytest.approx(104)
    assert height(0.8 * joints, "metric") == pytest.approx(0.8 * height(joints, "metric"))


@pytest.mark.parametrize(
    ("layout", "right_knee", "left_wrist", "head"),
    [  # from each format's own documentation
        ("mediapipe33", 26, 15, 7.5),
        ("kinect20", 17, 6, 3),
        ("kinect25", 17, 6, 3),
        ("coco17", 14, 9, 3.5),
        ("coco18", 9, 7, 16.5),
        ("h36m17", 2, 13, 10),
    ],
)
def test_layouts_map_by_name(layout, right_knee, left_wrist, head):
    names = body.LAYOUTS[layout]
    points = np.arange(len(names), dtype=float).reshape(1, -1, 1)
    joints, _ = body.to_gsi17(points, np.zeros((1, len(names)), bool), names)
    picked = joints[0, [body.KNEES[1], body.WRISTS[0], body.HEAD], 0]
    assert picked.tolist() == [right_knee, left_wrist, head]


def test_a_layout_without_legs_names_what_it_lacks():
    with pytest.raises(InputError, match="left_knee"):
        body.to_gsi17(np.ones((1, 1, 3)), np.zeros((1, 1), bool), ["head"])


@pytest.mark.parametrize("view", [90, 270])
def test_a_hidden_far_wrist_stays_the_far_one(view):
    walk = recording(skeleton(view=view))
    far = max(body.WRISTS, key=lambda joint: walk.points[:, joint, 2].mean())
    walk.hidden[:, far] = True
    cycle = CycleExtractor().extract(walk).cycles[0]
    (hidden,) = np.flatnonzero(cycle["hidden"].any(axis=0))
    assert cycle["joints"][:, hidden, 2].mean() > 0.1


@pytest.mark.parametrize("turn", range(55, 75, 3))
def test_no_cycle_has_a_turn_in_its_middle(turn):
    joints = skeleton(strides=4)
    joints -= joints[:, [body.HIP_CENTER]]
    joints[turn:] *= (-1, 1, -1)
    spans = skeleton_strides(Segment(np.arange(len(joints)) / 30, joints, None)).spans
    shares = (turn / 30 - spans[:, 0]) / np.diff(spans)[:, 0]
    assert len(spans) > 4
    assert not ((shares > 0.4) & (shares < 0.6)).any()
