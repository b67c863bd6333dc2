"""The same walk gives the same cycles, wherever the camera stood and whatever the file's axes."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gsi_lightning import Gallery, InputError, load_model, read_walk
from gsi_lightning.skeleton import topology as body
from gsi_lightning.sources.synthetic import camera
from tests.helpers import QUIET, as_table, run, skeleton

WALK = skeleton(3, view=70)
PIXELS = camera.perspective(skeleton(3)) * -900 + (960, 400)


def cycles(source, **settings):
    return read_walk(source, joints="gsi17", **settings).cycles()["joints"].numpy()


def turned(joints, axis, degrees):
    return joints @ Rotation.from_euler(axis, degrees, degrees=True).as_matrix().T


@pytest.mark.parametrize(
    ("axis", "degrees"), [("x", -15), ("x", 9), ("x", 25), ("z", 12), ("y", 180)]
)
def test_a_pitched_rolled_or_turned_camera_changes_nothing(axis, degrees):
    np.testing.assert_allclose(cycles(turned(WALK, axis, degrees)), cycles(WALK), atol=5e-3)


def test_depth_may_run_either_way():
    np.testing.assert_allclose(cycles(WALK * (1, 1, -1)), cycles(WALK), atol=1e-4)
    for degrees, up in ((90, "z"), (-90, "-z"), (180, "-y")):
        np.testing.assert_allclose(
            cycles(turned(WALK, "x", degrees), up=up), cycles(WALK), atol=1e-4
        )


def test_a_stated_depth_axis_serves_where_the_camera_is_not_at_the_origin():
    centred = WALK - WALK[:, [body.HIP_CENTER]].mean(axis=0)
    np.testing.assert_allclose(cycles(centred * (1, 1, -1), away="-z"), cycles(WALK), atol=1e-4)
    np.testing.assert_allclose(cycles(turned(centred, "y", 90), away="x"), cycles(WALK), atol=1e-4)
    np.testing.assert_allclose(cycles(WALK - (0, 0, 20), away="z"), cycles(WALK), atol=1e-4)


def test_the_papers_alignment_leaves_the_tilt_in():
    walk = read_walk(turned(skeleton(3), "x", 12), joints="gsi17")
    head = walk.cycles("torso", tilt="keep")["joints"][:, :, body.HEAD].mean(dim=(0, 1))
    assert abs(np.degrees(np.arctan2(*head[[2, 1]].tolist()))) == pytest.approx(12, abs=1)


@pytest.mark.slow
def test_kgbd_is_identified_from_any_camera(unpacked):
    root = unpacked("kgbd")
    run(
        "train",
        Path("run"),
        "representation=gait_statistics",
        "data=kgbd",
        f"data.root={root}",
        *QUIET,
    )
    gallery = Gallery("g.npz", load_model("run"))
    people = sorted(root.glob("Data/Person*"))[74:]
    gallery.enroll_all((folder.name, folder / "1.txt") for folder in people)
    probes = [read_walk(folder / "2.txt", fps=30).recording for folder in people]
    joints = [body.to_gsi17(each.points, each.hidden, each.layout)[0] for each in probes]

    def rank1(change, **settings):
        walks = [read_walk(change(each), joints="gsi17", fps=30, **settings) for each in joints]
        named = [answer.ranking[0].person for answer in gallery.identify_all(walks)]
        return np.mean([name == folder.name for name, folder in zip(named, people, strict=True)])

    clean = rank1(lambda each: each)
    assert clean > 0.9
    assert rank1(lambda each: turned(each, "x", 15)) >= clean - 0.021
    assert rank1(lambda each: each * (1, 1, -1)) == clean
    assert rank1(lambda each: turned(each, "x", 90), up="z") == clean


@pytest.mark.parametrize("third", [None, "depth", "confidence"])
def test_normalised_coordinates_never_pass_for_metres(third):
    extra = {
        "depth": skeleton(3)[..., 2:] / 10 - 0.6,
        "confidence": np.full_like(WALK[..., 2:], 0.9),
    }
    near = (PIXELS - PIXELS.mean(axis=(0, 1))) * 2.6 + (1500, 540)
    values = np.concatenate([near / (3000, 1080), *([extra[third]] if third else [])], axis=-1)
    with pytest.raises(InputError, match=r"data\.image_size"):
        cycles(values, up="-y")
    np.testing.assert_allclose(cycles(values, image_size=(3000, 1080)), cycles(PIXELS), atol=1e-3)


@pytest.mark.parametrize("lowest", [0.97, 0.8, 1, 0])
def test_a_confidence_beside_metres_is_no_depth(lowest):
    flat = skeleton(3)[..., :2]
    third = np.random.default_rng(0).uniform(lowest, 1 if lowest else 0, (*flat.shape[:2], 1))
    found = read_walk(np.concatenate([flat, third], axis=-1), joints="gsi17", up="y").cycles()
    np.testing.assert_array_equal(found["joints"], cycles(flat, up="y"))
    assert not found["hidden"].any()


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_depth_between_0_and_1_is_still_a_depth(noise):
    joints = skeleton(3) - (0, 0, 5.5) + np.random.default_rng(0).normal(0, noise, WALK.shape)
    assert np.ptp(cycles(joints)[..., 2]) > 0.3


@pytest.mark.parametrize("placeholder", [-1, -9999])
def test_a_placeholder_is_no_position(placeholder):
    marked, missing = PIXELS - (700, 200), PIXELS - (700, 200)
    marked[30:34, body.WRISTS], missing[30:34, body.WRISTS] = placeholder, np.nan
    marked[50:53, body.KNEES[0]], missing[50:53, body.KNEES[0]] = placeholder, np.nan
    np.testing.assert_array_equal(cycles(marked), cycles(missing))


@pytest.mark.parametrize(
    ("form", "marks"), [(",.0f", ",."), (",.0f", ".,"), (",.1f", ",."), (",.1f", ".,")]
)
def test_millimetres_with_thousands_marks(form, marks):
    header = as_table(WALK, "\t").splitlines()[0]
    rows = ["\t".join(format(value, form) for value in frame.ravel()) for frame in WALK * 1000]
    Path("mm.tsv").write_text("\n".join([header, *rows]).translate(str.maketrans(",.", marks)))
    np.testing.assert_allclose(cycles("mm.tsv", unit="mm"), cycles(WALK), atol=0.02)


def test_metres_with_three_decimals_after_a_comma_stay_metres():
    header = as_table(WALK, ";").splitlines()[0]
    rows = [";".join(f"{value:.3f}" for value in frame.ravel()) for frame in WALK + 10]
    Path("m.csv").write_text("\n".join([header, *rows]).replace(".", ","))
    np.testing.assert_allclose(cycles("m.csv"), cycles(WALK), atol=0.02)


def test_one_absent_z_column_does_not_flatten_the_walk():
    Path("walk.csv").write_text(as_table(WALK).replace("left_knee_z", "remark"))
    with pytest.raises(InputError, match="left_knee has no z column"):
        read_walk("walk.csv")


def test_a_joint_that_is_never_seen_is_named():
    joints = WALK.copy()
    joints[:, body.ANKLES[1], 2] = np.nan
    with pytest.raises(InputError, match="right_ankle has no position"):
        cycles(joints)


def test_a_hip_centre_at_the_origin_is_a_position_unless_the_body_is_elsewhere():
    raised = WALK.copy()
    raised[:, body.HIP_CENTER, 1] += 0.07  # A Kinect puts it above the hips.
    centred = raised - raised[:, [body.HIP_CENTER]]
    np.testing.assert_allclose(cycles(centred), cycles(centred + np.array([0, 0, 3])), atol=1e-4)

    unused, midway = raised.copy(), raised.copy()
    unused[:, body.HIP_CENTER] = 0
    midway[:, body.HIP_CENTER] = raised[:, body.HIPS].mean(axis=1)
    np.testing.assert_allclose(cycles(unused), cycles(midway), atol=1e-4)
