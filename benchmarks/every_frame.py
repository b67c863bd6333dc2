"""The baseline for videos. It stands alone so that its workers, like ours, import no torch."""

from pathlib import Path

import av
import mediapipe as mp
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

from gsi_lightning.skeleton.topology import LAYOUTS
from gsi_lightning.sources.recording import Recording


def every_frame(bundle: Path, path: Path) -> Recording:
    """MediaPipe with its default settings, masks included."""
    options = vision.PoseLandmarkerOptions(
        BaseOptions(str(bundle)), vision.RunningMode.VIDEO, output_segmentation_masks=True
    )
    poses = []
    with vision.PoseLandmarker.create_from_options(options) as task, av.open(str(path)) as video:
        for at, frame in enumerate(video.decode(video=0)):
            image = mp.Image(
                mp.ImageFormat.SRGB, np.ascontiguousarray(frame.to_ndarray(format="rgb24"))
            )
            found = task.detect_for_video(image, 40 * at).pose_world_landmarks
            poses.append(
                [(-m.x, -m.y, m.z) for m in found[0]] if found else np.full((33, 3), np.nan)
            )
    points, hidden = np.array(poses, np.float32), np.zeros((len(poses), 33), bool)
    return Recording(np.arange(len(poses)) / 25, points, LAYOUTS["mediapipe33"], hidden)
