"""Simulated walks, written as other pose tools write theirs.

The orders of the joints are spelled out from those tools' manuals, apart from the package's.
"""

import json
from pathlib import Path

import numpy as np

from gsi_lightning import read_walk
from gsi_lightning.skeleton.topology import JOINTS
from tests.helpers import skeleton

SIZE = (1920, 1080)
COCO = (
    "Nose LEye REye LEar REar LShoulder RShoulder LElbow RElbow LWrist RWrist LHip RHip LKnee "
    "RKnee LAnkle RAnkle"
)
HALPE = f"{COCO} Top Neck Hip LBigToe RBigToe LSmallToe RSmallToe LHeel RHeel"
WHOLE_BODY = f"{COCO} LBigToe LSmallToe LHeel RBigToe RSmallToe RHeel" + " Nose" * 110
COCO_18 = (
    "Nose Neck RShoulder RElbow RWrist LShoulder LElbow LWrist RHip RKnee RAnkle LHip LKnee "
    "LAnkle REye LEye REar LEar"
)
BODY_25 = COCO_18.replace("RHip", "Hip RHip") + " LBigToe LSmallToe LHeel RBigToe RSmallToe RHeel"
H36M = (
    "Hip RHip RKnee RAnkle LHip LKnee LAnkle Spine Neck Throat Head LShoulder LElbow LWrist "
    "RShoulder RElbow RWrist"
)
AZURE = (
    "Hip Spine Spine Throat Neck LShoulder LElbow LWrist LWrist LWrist LWrist Neck RShoulder "
    "RElbow RWrist RWrist RWrist RWrist LHip LKnee LAnkle LBigToe RHip RKnee RAnkle RBigToe Head "
    "Nose LEye LEar REye REar"
)
MPI_3DHP = (
    "Top Neck RShoulder RElbow RWrist LShoulder LElbow LWrist RHip RKnee RAnkle LHip LKnee "
    "LAnkle Hip Spine Head"
)
LIMBS = COCO.split(" ", 5)[5]
CENTRAL = {
    "Head": "head",
    "Throat": "neck",
    "Neck": "shoulder_center",
    "Spine": "spine_center",
    "Hip": "hip_center",
}


def in_order(joints, order):
    """Points that the simulator lacks lie off their nearest joint, so that a mix-up shows."""
    named = dict(zip(JOINTS, joints.swapaxes(0, 1), strict=True))
    off = (named["head"] - named["shoulder_center"]) / 2

    def point(name):
        side = "left" if name[0] == "L" else "right"
        if name in CENTRAL:
            return named[CENTRAL[name]]
        if name.endswith(("Toe", "Heel")):
            return named[f"{side}_ankle"] - off
        if name.endswith("Ear"):
            return named["head"]
        return named.get(f"{side}_{name[1:].lower()}", named["head"] + off)

    return np.stack([point(name) for name in order.split()], axis=1).astype(float)


def pixels(subject=0, take=0, view=90, **options):
    return skeleton(subject, take, view, **options)[..., :2] * (200, -200) + (900, 600)


def scored(points, score=0.9):
    return np.concatenate([points, np.full((*points.shape[:-1], 1), score)], axis=-1)


def scene(order, *walks):
    """Each frame's (id, joints), listed in a changing order."""
    rng = np.random.default_rng(0)
    walks = [in_order(walk, order) for walk in walks]
    frames = []
    for at in range(max(map(len, walks))):
        present = [(who + 4, walk[at]) for who, walk in enumerate(walks) if at < len(walk)]
        present = [(who, joints) for who, joints in present if not np.isnan(joints).all()]
        frames.append([present[i] for i in rng.permutation(len(present))] if at else present)
    return frames


def write_json(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))
    return path


def openpose(folder, *walks, order=BODY_25, name="clip"):
    for at, bodies in enumerate(scene(order, *walks)):
        people = [
            {"person_id": [-1], "pose_keypoints_2d": np.nan_to_num(scored(joints)).ravel().tolist()}
            for _, joints in bodies
        ]
        write_json(f"{folder}/{name}_{at:012}_keypoints.json", {"version": 1.3, "people": people})
    return folder


def alphapose(path, *walks, order=HALPE, tracked=False):
    results = [
        {
            "image_id": f"{at}.jpg",
            "category_id": 1,
            "keypoints": scored(joints).ravel().tolist(),
            "idx": who if tracked else [0.0],
        }
        for at, bodies in enumerate(scene(order, *walks))
        for who, joints in bodies
    ]
    return write_json(path, sorted(results, key=lambda result: result["image_id"]))


def mmpose(path, *walks, order=COCO, names=None):
    frames = []
    for at, bodies in enumerate(scene(order, *walks)):
        instances = [
            {"keypoints": joints.tolist(), "keypoint_scores": [0.9] * len(joints)}
            for _, joints in bodies
        ]
        frames.append({"frame_id": at + 1, "instances": instances})
    meta = {"keypoint_id2name": dict(enumerate(names or []))}
    return write_json(path, {"meta_info": meta, "instance_info": frames} if names else frames)


def azure(path, *walks, fps=30):
    frames = []
    for at, present in enumerate(scene(AZURE, *walks)):
        bodies = [
            {"body_id": who, "joint_positions": (joints * (-1000, -1000, 1000)).tolist()}
            for who, joints in present
        ]
        stamp = 200_000 + round(at * 1e6 / fps)
        frames.append({"bodies": bodies, "num_bodies": len(bodies), "timestamp_usec": stamp})
    return write_json(path, {"frames": frames})


def label_frames(*walks, extras="", with_scores=True):
    for bodies in scene(COCO, *walks):
        lines = []
        for who, joints in bodies:
            points = np.nan_to_num(joints) / SIZE
            box = [*points.mean(axis=0), *np.ptp(points, axis=0)]
            numbers = [0, *box, *(scored(points) if with_scores else points).ravel()]
            lines.append(" ".join(f"{number:g}" for number in numbers) + extras.format(who) + "\n")
        yield "".join(lines)


def ultralytics(folder, *walks, **options):
    Path(folder).mkdir(parents=True)
    for at, text in enumerate(label_frames(*walks, **options), start=1):
        if text:
            Path(folder, f"clip_{at}.txt").write_text(text)
    return folder


def table(path, header_rows, values, separator=","):
    rows = [*header_rows, *([f"{v:.6g}".replace("nan", "") for v in row] for row in values)]
    Path(path).write_text("".join(separator.join(row) + "\n" for row in rows))
    return path


def deeplabcut(path, *walks, names=None, scores=0.9):
    parts = names or f"Head {LIMBS}".split()
    frames = max(map(len, walks))
    values = [np.arange(frames)[:, None]]
    for walk in walks:
        own = scored(in_order(walk, f"Head {LIMBS}"))
        own[..., 2] = scores
        own = own.reshape(len(own), -1)
        values.append(np.pad(own, [(0, frames - len(own)), (0, 0)], constant_values=np.nan))
    columns = [
        ("DLC_resnet50", f"ind_{who + 1}", part, value)
        for who in range(len(walks))
        for part in parts
        for value in ("x", "y", "likelihood")
    ]
    rows = list(zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True))
    return table(path, rows if len(walks) > 1 else [rows[0], *rows[2:]], np.hstack(values))


def trc(path, joints, order=f"Neck Head {LIMBS}", unit="m", fps=30, names=None):
    points, names = in_order(joints, order), names or order.split()
    count = len(points)
    rows = [
        ["PathFileType  4", "(X/Y/Z) walk"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [f"{fps:.1f}", f"{fps:.1f}", str(count), str(len(names)), unit],
        ["Frame#", "Time", "\t\t\t".join(names)],
        ["", "", *(f"{axis}{at + 1}" for at in range(len(names)) for axis in "XYZ")],
        [],
    ]
    frames = np.arange(count)[:, None]
    return table(path, rows, np.hstack([frames + 1, frames / fps, points.reshape(count, -1)]), "\t")


def assert_is(walk, joints, first_joint=0, atol=2e-3, fps=30):
    """It gives the cycles that the simulator's own joints give."""
    found, expected = walk.cycles(), read_walk(joints, joints="gsi17", fps=fps).cycles()
    np.testing.assert_allclose(found["seconds"], expected["seconds"], atol=2e-3)
    np.testing.assert_allclose(
        found["joints"][:, :, first_joint:], expected["joints"][:, :, first_joint:], atol=atol
    )
