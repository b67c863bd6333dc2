"""Which frames of a clip the pose model looks at. Many frames hold nobody, and few need a look."""

from collections import deque
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Bool, UInt8

from gsi_lightning.sources.video.decoding import Frame
from gsi_lightning.sources.video.landmarker import Landmarker, Sighting

GRID = (40, 30)  # cells across and down in which motion is measured
MIN_CHANGE = 16  # grey levels in one cell
SEARCH_INTERVAL = 0.19  # seconds between looks at an empty scene that moves
RETRY_FOR = 0.3  # seconds after losing someone in full view in which every frame gets a look
CENSUS_INTERVAL = 0.5  # seconds between looks for a second person
MAX_PEOPLE = 4


class Scanner(ExitStack):
    """Feed it frames in order; it collects `sightings`."""

    def __init__(self, bundle: Path) -> None:
        super().__init__()
        self.bundle = bundle
        self.sightings: list[Sighting] = []
        self.landmarker = self._open(people=1, follow=True)
        self.census: Landmarker | None = None
        self.crowded = False
        self.skipped: deque[Frame] = deque(maxlen=4)
        self.scene = np.zeros(GRID[::-1], np.uint8)
        self.looked_at = self.seen_at = self.counted_at = -np.inf

    def feed(self, frame: Frame) -> None:
        scene = _thumbnail(frame)
        moved = cv2.absdiff(scene, self.scene) > MIN_CHANGE
        following = frame.time - self.seen_at < RETRY_FOR
        searching = frame.time - self.looked_at > SEARCH_INTERVAL and moved.any()
        if not following and not searching:
            self.skipped.append(frame)
            return
        found = self.landmarker(frame)
        in_view = any(seen.in_frame for seen in found)
        if in_view and self.skipped:
            found = self._catch_up(frame) or found
        self.skipped.clear()
        self.scene, self.looked_at = scene, frame.time
        self.sightings += found
        if in_view:
            self.seen_at = frame.time
        elif found:  # Someone at the edge, who enters or leaves, needs only the odd look.
            self.seen_at = -np.inf
        if found and not self.crowded:
            self._look_for_others(frame, found[0], moved)

    def _catch_up(self, frame: Frame) -> list[Sighting]:
        """Someone has appeared: go over the frames that were just skipped, and back to this one."""
        for earlier in self.skipped:
            self.sightings += self.landmarker(earlier)
        return self.landmarker(frame)

    def _look_for_others(
        self, frame: Frame, followed: Sighting, moved: Bool[np.ndarray, "30 40"]
    ) -> None:
        """Following several people costs half as much again, so it starts only on evidence."""
        if frame.time - self.counted_at < CENSUS_INTERVAL:
            return
        height, width = frame.image.shape[:2]
        across = (np.arange(GRID[0]) + 0.5) / GRID[0] * width / height - followed.place[0]
        down = (np.arange(GRID[1])[:, None] + 0.5) / GRID[1] - followed.place[1]
        reach = 0.5 * followed.height
        if not (moved & ((np.abs(across) > reach) | (np.abs(down) > 1.6 * reach))).any():
            return
        self.counted_at = frame.time
        self.census = self.census or self._open(MAX_PEOPLE, follow=False)
        if any(np.linalg.norm(seen.place - followed.place) > reach for seen in self.census(frame)):
            self.landmarker, self.crowded = self._open(MAX_PEOPLE, follow=True), True

    def _open(self, people: int, follow: bool) -> Landmarker:
        return self.enter_context(closing(Landmarker(self.bundle, people, follow)))


def _thumbnail(frame: Frame) -> UInt8[np.ndarray, "30 40"]:
    grey = cv2.cvtColor(np.ascontiguousarray(frame.image), cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, GRID, interpolation=cv2.INTER_AREA).astype(np.uint8)
