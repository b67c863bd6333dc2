"""Which pose estimator reads a video. Settings and checkpoints hold the choice as a `PoseModel`."""

from pathlib import Path
from typing import Any

from gsi_lightning.errors import InputError
from gsi_lightning.registry import ClassConfig, build, describe
from gsi_lightning.sources.video.estimator import PoseEstimator
from gsi_lightning.sources.video.landmarker import DEFAULT_POSE_MODEL, MediaPipe

PoseModel = str | ClassConfig
"""MediaPipe's bundle, or the description of another estimator."""
MEDIAPIPE = "mediapipe"


def chosen(pose_estimator: Any, pose_model: str | None, otherwise: PoseModel) -> PoseModel:
    """From the user's two settings, of which either may be None.

    The estimator is a name such as `mypose.Mine`, a config, a class or an object.
    """
    if pose_estimator is None:
        return pose_model or otherwise
    if isinstance(pose_estimator, str):
        pose_estimator = {"_target_": pose_estimator}
    config = describe(PoseEstimator, "pose_estimator", pose_estimator)
    if config["_target_"] == MEDIAPIPE:
        return pose_model or config["pose_model"]
    if pose_model not in (None, DEFAULT_POSE_MODEL):
        raise InputError(
            f"pose_model is MediaPipe's bundle, and has no effect on {config['_target_']}; "
            "leave it out"
        )
    return config


def estimator_of(pose_model: PoseModel, cache_dir: Path) -> PoseEstimator:
    if isinstance(pose_model, str):
        return MediaPipe(pose_model=pose_model, cache_dir=cache_dir)
    return build(PoseEstimator, "pose_estimator", pose_model)


def summary(pose_model: PoseModel) -> str:
    """The choice as one line, by which runs are told apart."""
    if isinstance(pose_model, str):
        return pose_model
    settings = [f"{key}={value}" for key, value in pose_model.items() if not key.startswith("_")]
    return " ".join([pose_model["_target_"], *settings])
