"""The default pose estimator: MediaPipe's PoseLandmarker, which is imported on first use."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.files import default_cache_dir
from gsi_lightning.sources.video.estimator import Estimate, Image, Pose, PoseEstimator

DEFAULT_POSE_MODEL = "full"
MAX_PEOPLE = 4  # in one image; others are found in the squares around what moves


class MediaPipe(PoseEstimator):
    """BlazePose (Bazarevsky et al., 2020), which gives 3D skeletons and masks too."""

    pose_model: str = DEFAULT_POSE_MODEL
    """`full`, or the path of a PoseLandmarker bundle."""
    cache_dir: Path | None = None

    joints = "mediapipe33"

    @property
    def bundle(self) -> Path:
        if self.pose_model == DEFAULT_POSE_MODEL:
            return (self.cache_dir or default_cache_dir()) / "models" / "pose_landmarker_full.task"
        return Path(self.pose_model).expanduser()

    def estimate(self, image: Image) -> list[Pose]:
        with self.session(following=False) as estimate:
            return estimate(image, 0)

    @contextmanager
    def session(self, following: bool) -> Iterator[Estimate]:
        with closing(Landmarker(self.bundle, following)) as landmarker:
            yield landmarker

    def fetch(self) -> None:
        from gsi_lightning.sources.video.pose_model import fetch_bundle, is_sound

        _mediapipe_version()
        if self.pose_model == DEFAULT_POSE_MODEL:
            fetch_bundle(self.bundle)
        elif not is_sound(self.bundle):
            raise InputError(f"pose_model={self.pose_model} is not a PoseLandmarker .task bundle")

    def key(self) -> str:
        return _pose_model_key(self.pose_model)


class Landmarker:
    """Finds several people in each image or, if `following`, tracks one from call to call."""

    def __init__(self, bundle: Path, following: bool) -> None:
        from mediapipe.tasks.python import BaseOptions, vision

        options = vision.PoseLandmarkerOptions(
            BaseOptions(model_asset_buffer=bundle.read_bytes()),
            running_mode=vision.RunningMode.VIDEO if following else vision.RunningMode.IMAGE,
            num_poses=1 if following else MAX_PEOPLE,
            # At 0.5 a small or dim walker is missed or lost; below it, crowds gain ghosts.
            min_pose_detection_confidence=0.3 if following else 0.4,
            min_pose_presence_confidence=0.2 if following else 0.5,
            min_tracking_confidence=0.2,
            output_segmentation_masks=following,
        )
        try:
            self.task = vision.PoseLandmarker.create_from_options(options)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"pose_model={bundle} is not a PoseLandmarker bundle") from error
        self.following = following
        self.clock, self.last_time = 0, 0.0

    def close(self) -> None:
        self.task.close()

    def __call__(self, image: Image, time: float) -> list[Pose]:
        import mediapipe as mp

        height, width = image.shape[:2]
        # Reading a mask aborts the process unless the width is a multiple of 4.
        padded = np.zeros((height, width + -width % 4, 3), np.uint8)
        padded[:, :width] = image
        given = mp.Image(mp.ImageFormat.SRGB, padded)
        if self.following:
            # MediaPipe's clock must run forwards, even when we step back a few frames.
            self.clock += max(1, round(1000 * abs(time - self.last_time)))
            self.last_time = time
            result = self.task.detect_for_video(given, self.clock)
        else:
            result = self.task.detect(given)

        poses = []
        for person, marks in enumerate(result.pose_landmarks):
            values = np.array([(mark.x, mark.y, mark.visibility) for mark in marks], np.float32)
            pixels = values[:, :2] * np.array([padded.shape[1], height], np.float32)
            # MediaPipe's y points down.
            world = [(-mark.x, -mark.y, mark.z) for mark in result.pose_world_landmarks[person]]
            mask = None
            if self.following:
                soft = result.segmentation_masks[person].numpy_view().reshape(padded.shape[:2])
                mask = soft[:, :width].copy()  # The view dies with the result.
            poses.append(Pose(pixels, values[:, 2], np.array(world, np.float32), mask))
        return poses


@cache
def _pose_model_key(pose_model: str) -> str:
    if pose_model != DEFAULT_POSE_MODEL:
        bundle = Path(pose_model).expanduser()
        if not bundle.is_file():
            raise InputError(f"pose_model={pose_model} does not exist; give a .task file or `full`")
        pose_model = hashlib.sha256(bundle.read_bytes()).hexdigest()
    return f"mediapipe {_mediapipe_version()} {pose_model}"


def _mediapipe_version() -> str:
    try:
        return version("mediapipe")
    except PackageNotFoundError as error:
        raise InputError(
            "videos need MediaPipe, which is not installed, and has no build for Linux on ARM or "
            "for Intel Macs; read them on another machine, or give skeleton files"
        ) from error
