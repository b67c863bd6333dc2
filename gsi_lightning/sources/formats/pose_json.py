"""The JSON of OpenPose, AlphaPose, MMPose and Azure Kinect's body tracker."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from gsi_lightning.errors import InputError
from gsi_lightning.names import label_key
from gsi_lightning.skeleton import topology
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.detections import (
    NOBODY,
    Detections,
    frame_timeline,
    unnamed_layout,
    walks_of_each,
)
from gsi_lightning.sources.formats.joint_names import estimator_names, standard_names
from gsi_lightning.sources.formats.numbering import split_number
from gsi_lightning.sources.formats.tables import file_start
from gsi_lightning.sources.recording import Reader, Recording, check_limit

JSON_TOOLS = "OpenPose, AlphaPose, MMPose or Azure Kinect"
MAX_JSON_BYTES = 2**29  # Parsed JSON takes several times its size in memory.
_POSE_KEY = re.compile(
    r'"(keypoints|pose_keypoints(_2d)?|joint_positions)"\s*:\s*\[\s*[-\[\dN]'
    r'|"(instance_info|keypoint_id2name|instances|num_bodies)"\s*:\s*[\[{\d]'
    r'|"people"\s*:\s*\[\s*\][\s\S]*"people"'
)
_OPENPOSE_FRAME = re.compile(r'\s*\{[^{]*"people"\s*:\s*\[\s*(\]|\{[^"]*"(person_id|\w*keypoints))')


class JsonPose(NamedTuple):
    frame: int
    person: str
    numbers: list
    """As the file has them: a list for each joint, or x, y and score in one flat list."""


class PoseJsonReader(Reader):
    """One file that holds all frames. Its keys tell which tool wrote it."""

    conventions: Conventions = Conventions()

    def read(self, path: Path) -> list[Recording]:
        content, conventions = load_json(path), self.conventions
        with expecting_poses():
            keys = _first_keys(content)
            if "people" in keys and isinstance(content, dict):
                raise InputError(f"it is one frame of OpenPose; give its folder, {path.parent}")
            if "frames" in keys and "bodies" in _first_keys(content["frames"]):
                conventions = conventions.with_defaults(unit="mm", up="-y")
                recordings = {"": _azure_kinect(content, conventions)}
            elif keys & {"instance_info", "instances"}:
                recordings = {"": _mmpose(content, conventions)}
                if recordings[""].points.shape[-1] == 3:
                    conventions = conventions.with_defaults(unit="m", up="z")
            else:
                recordings = {
                    name: flat_detections(poses, conventions)
                    for name, poses in _flat_poses(content).items()
                    if poses
                }
        return walks_of_each(recordings, conventions)


def load_json(path: Path) -> Any:
    check_limit(path.stat().st_size, MAX_JSON_BYTES, "bytes of JSON")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is cut off or not JSON ({error}); export it again") from error


@contextmanager
def expecting_poses() -> Iterator[None]:
    """Turn what goes wrong in JSON of another shape into a message."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = (
            f"it lacks {error}"
            if isinstance(error, KeyError)
            else "some values are of another kind"
        )
        raise InputError(
            f"it is not as {JSON_TOOLS} writes it: {fault}; export it again"
        ) from error


def holds_poses(path: Path) -> bool:
    """Whether a JSON file starts like a walk, and not like settings or notes."""
    return bool(_POSE_KEY.search(file_start(path)))


def is_openpose_frame(path: Path) -> bool:
    return bool(_OPENPOSE_FRAME.match(file_start(path)))


def openpose_poses(frame: int, content: Any) -> list[JsonPose]:
    poses = []
    for person in content["people"]:
        numbers = person.get("pose_keypoints_2d") or person.get("pose_keypoints")
        if numbers:
            poses.append(JsonPose(frame, _id(person.get("person_id")), numbers))
    return poses


def flat_detections(poses: list[JsonPose], conventions: Conventions) -> Detections:
    values = _stacked(poses).reshape(len(poses), -1, 3)
    timeline, frame = frame_timeline([pose.frame for pose in poses], conventions)
    layout = unnamed_layout(values.shape[1], conventions)
    ids = [pose.person for pose in poses]
    return Detections(timeline, frame, ids, values[..., :2], values[..., 2], layout)


def _flat_poses(content: Any) -> dict[str, list[JsonPose]]:
    """The poses of each recording in AlphaPose's results, or in OpenPose's frames put together."""
    keys = _first_keys(content)
    if content == []:
        raise InputError(NOBODY)
    if isinstance(content, list) and {"image_id", "keypoints"} <= keys:
        return _alphapose(content)
    if "people" in keys:
        frames = [(str(at), frame) for at, frame in enumerate(content)]
    elif keys and isinstance(content, dict) and "people" in _first_keys(list(content.values())):
        frames = list(content.items())
    else:
        raise InputError(
            f"it is not the JSON of {JSON_TOOLS}; save its joints as a table or an array, as "
            "docs/data.md describes"
        )
    recordings: dict[str, list[JsonPose]] = {}
    for image, frame in frames:
        name, number = _image_number(image)
        recordings.setdefault(name, []).extend(openpose_poses(number, frame))
    return recordings


def _alphapose(results: list) -> dict[str, list[JsonPose]]:
    ids = [_id(result.get("idx")) for result in results]
    is_tracked = set(ids) != {"0"}  # Without a tracker, everybody is number 0.
    recordings: dict[str, list[JsonPose]] = {}
    for result, person in zip(results, ids, strict=True):
        name, number = _image_number(str(result["image_id"]))
        pose = JsonPose(number, person if is_tracked else "", result["keypoints"])
        recordings.setdefault(name, []).append(pose)
    return recordings


def _mmpose(content: Any, conventions: Conventions) -> Detections:
    """Its inferencer writes a list of frames. Its demos put that beside the joints' names."""
    frames, names = content, []
    if isinstance(content, dict):
        frames = content["instance_info"]
        by_number = content.get("meta_info", {}).get("keypoint_id2name", {})
        names = [by_number[number] for number in sorted(by_number, key=int)]
    if "keypoints" in _first_keys(frames):
        raise InputError("it holds the poses of one image; run MMPose on the video")
    poses, scores = [], []
    for frame in frames:
        for body in frame["instances"]:
            poses.append(JsonPose(frame["frame_id"], _id(body.get("track_id")), body["keypoints"]))
            scores.append(body.get("keypoint_scores") or [1] * len(body["keypoints"]))
    points = _joints(poses)
    _, joints, axes = points.shape

    layout = estimator_names(names)
    if len(layout) != joints or topology.lacking_joints([*layout, "head"]):
        is_lifted = (joints, axes) == (17, 3)
        layout = unnamed_layout(joints, conventions, "h36m17" if is_lifted else None)
    timeline, frame = frame_timeline([pose.frame for pose in poses], conventions)
    ids = [pose.person for pose in poses]
    confidence = np.array(scores, float).reshape(len(poses), joints)
    return Detections(timeline, frame, ids, points, confidence, layout)


def _azure_kinect(content: Any, conventions: Conventions) -> Detections:
    frames = content["frames"]
    poses = [
        JsonPose(at, _id(body.get("body_id")), body["joint_positions"])
        for at, frame in enumerate(frames)
        for body in frame["bodies"]
    ]
    points = _joints(poses)
    layout = standard_names(content.get("joint_names", []))
    if len(layout) != points.shape[1]:
        usual = "azure32" if points.shape[1] == 32 else None
        layout = unnamed_layout(points.shape[1], conventions, usual)
    stamps = np.array([frame["timestamp_usec"] for frame in frames], float)
    timeline = conventions.from_clock(stamps, ticks_per_second=1e6)
    frame = np.array([pose.frame for pose in poses])
    return Detections(timeline, frame, [pose.person for pose in poses], points, None, layout)


def _stacked(poses: list[JsonPose]) -> Float[np.ndarray, "body ..."]:
    if not poses:
        raise InputError(NOBODY)
    if len({len(pose.numbers) for pose in poses}) > 1:
        raise InputError("its poses differ in their number of joints; export it with one model")
    return np.array([pose.numbers for pose in poses], float)


def _joints(poses: list[JsonPose]) -> Float[np.ndarray, "body joint axis"]:
    points = _stacked(poses)
    if points.ndim != 3 or points.shape[2] not in (2, 3):
        raise InputError("its joints do not have two or three coordinates each; export it again")
    return points


def _first_keys(content: Any) -> set[str]:
    """The keys of an object, or of the first one in a list."""
    first = content[0] if isinstance(content, list) and content else content
    return set(first) if isinstance(first, dict) else set()


def _id(value: Any) -> str:
    """Ids come as `3`, `3.0` or `[3]`, and -1 means that there is none."""
    while isinstance(value, list):
        value = value[0] if value else None
    return "" if value in (None, -1) else label_key(value)


def _image_number(image: str) -> tuple[str, int]:
    numbered = split_number(re.sub(r"\.[a-zA-Z]\w*$", "", image))
    if numbered is None:
        raise InputError(f"its image {image} has no frame number; run the estimator on the video")
    return numbered
