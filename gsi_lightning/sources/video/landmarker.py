"""MediaPipe's PoseLandmarker, with arrays in and out."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import mediapipe as mp
import numpy as np
from jaxtyping import Float
from mediapipe.tasks.python import BaseOptions, vision

from gsi_lightning.errors import InputError
from gsi_lightning.silhouette.frames import Silhouette, normalise
from gsi_lightning.skeleton.topology import LAYOUTS
from gsi_lightning.sources.video.decoding import Frame

_NAMES = LAYOUTS["mediapipe33"]
HIPS = [_NAMES.index("left_hip"), _NAMES.index("right_hip")]
SHOULDERS = [_NAMES.index("left_shoulder"), _NAMES.index("right_shoulder")]
OUTLINE = [_NAMES.index(name) for name in ("nose", "left_ankle", "right_ankle")] + HIPS


@dataclass(frozen=True)
class Sighting:
    """One person in one frame."""

    number: int
    time: float
    world: Float[np.ndarray, "33 3"]
    pixels: Float[np.ndarray, "33 2"]
    visibility: Float[np.ndarray, " 33"]
    silhouette: Silhouette
    in_frame: bool

    @property
    def place(self) -> Float[np.ndarray, " 2"]:
        return self.pixels[HIPS].mean(axis=0)

    @property
    def trunk(self) -> float:
        return float(np.linalg.norm(self.pixels[SHOULDERS].mean(axis=0) - self.place))

    @property
    def height(self) -> float:
        return float(np.ptp(self.pixels[:, 1]))


class Landmarker:
    """Finds up to `people` in each frame. With `follow`, it tracks them from call to call."""

    def __init__(self, bundle: Path, people: int, follow: bool = True) -> None:
        options = vision.PoseLandmarkerOptions(
            BaseOptions(model_asset_buffer=bundle.read_bytes()),
            running_mode=vision.RunningMode.VIDEO if follow else vision.RunningMode.IMAGE,
            num_poses=people,
            # At 0.5 a small or dim walker is missed or lost; below it, crowds gain ghosts.
            min_pose_detection_confidence=0.3 if people == 1 else 0.5,
            min_pose_presence_confidence=0.2 if people == 1 else 0.5,
            min_tracking_confidence=0.2,
            output_segmentation_masks=follow,
        )
        try:
            self.task = vision.PoseLandmarker.create_from_options(options)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"pose_model={bundle} is not a PoseLandmarker bundle") from error
        self.follow = follow
        self.clock, self.last_time = 0, 0.0

    def close(self) -> None:
        self.task.close()

    def __call__(self, frame: Frame) -> list[Sighting]:
        height, width = frame.image.shape[:2]
        # Reading a mask aborts the process unless the width is a multiple of 4.
        padded = np.zeros((height, width + -width % 4, 3), np.uint8)
        padded[:, :width] = frame.image
        image = mp.Image(mp.ImageFormat.SRGB, padded)
        if self.follow:
            # MediaPipe's clock must run forwards, even when we step back a few frames.
            self.clock += max(1, round(1000 * abs(frame.time - self.last_time)))
            self.last_time = frame.time
            result = self.task.detect_for_video(image, self.clock)
        else:
            result = self.task.detect(image)

        sightings = []
        for person, marks, world in zip(
            count(), result.pose_landmarks, result.pose_world_landmarks
        ):
            values = np.array([(mark.x, mark.y, mark.visibility) for mark in marks], np.float32)
            pixels = values[:, :2] * np.array([padded.shape[1] / height, 1], np.float32)
            mask = np.zeros((1, 1), np.uint8)
            if self.follow:
                soft = result.segmentation_masks[person].numpy_view().reshape(padded.shape[:2])
                mask = (soft[:, :width] * 255).astype(np.uint8)
            sightings.append(
                Sighting(
                    frame.number,
                    frame.time,
                    np.array([(mark.x, mark.y, mark.z) for mark in world], np.float32),
                    pixels,
                    values[:, 2],
                    normalise(mask),
                    in_frame=_inside(pixels[OUTLINE], width / height),
                )
            )
        return sightings


def _inside(pixels: Float[np.ndarray, "joint 2"], aspect: float) -> bool:
    slack = 0.03
    return bool(((pixels > -slack) & (pixels < (aspect + slack, 1 + slack))).all())
