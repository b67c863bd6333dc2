"""What moves in a video, measured on small grey copies of its frames."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from jaxtyping import UInt8
from numpy.lib.stride_tricks import sliding_window_view

from gsi_lightning.sources.video.decoding import Frame
from gsi_lightning.sources.video.sighting import Sighting
from gsi_lightning.sources.video.windows import Window

GRID = (40, 30)  # cells across and down of a thumbnail
MIN_CHANGE = 16  # grey levels in one cell
MIN_CHANGED_ROWS = 3
FINE_PIXELS = 4  # of `Frame.image`, in each direction, make one cell in which movers are sought
MIN_FINE_CHANGE = 10
MIN_MOVER_CELLS = 8  # in height; about 60 pixels of a frame in 1080p
BACKGROUND_SHARE = 0.7  # of the cells; people may cover the others
NEIGHBOURS = 4  # frames on either side of a cut
NOISE = 0.5  # grey levels
CUT_RATIO = 2.5  # On KTH's subjects 1 to 12, it finds 99% of the cuts from one clip to another.
Thumbnail = UInt8[np.ndarray, "30 40"]


def thumbnail(frame: Frame) -> Thumbnail:
    return _grey(frame, GRID)


def differ(first: Thumbnail, second: Thumbnail) -> bool:
    """Whether something upright has changed, and not just a shadow on the ground or a speck."""
    changed = (cv2.absdiff(first, second) > MIN_CHANGE).astype(np.uint8)
    return bool(
        cv2.erode(changed, np.ones((MIN_CHANGED_ROWS, 1), np.uint8), borderValue=(0,)).any()
    )


def movers(earlier: Frame, frame: Frame, known: Sequence[Sighting]) -> list[Window]:
    """The smallest square around each thing that has moved, largest first, but for the `known`."""
    rows, columns = (max(1, side // FINE_PIXELS) for side in frame.image.shape[:2])
    change = cv2.absdiff(_grey(earlier, (columns, rows)), _grey(frame, (columns, rows)))
    moved = (change > MIN_FINE_CHANGE).astype(np.uint8)
    for seen in known:
        reach = np.array([0.5, 0.8]) * seen.height
        corners = np.array([seen.place - reach, seen.place + reach]) * rows
        (left, top), (right, bottom) = corners.round().clip(min=0).astype(int)
        moved[top : bottom + 1, left : right + 1] = 0
    # A plain shirt changes only at its edges, which this joins to the legs.
    joined = cv2.morphologyEx(moved, cv2.MORPH_CLOSE, np.ones((7, 3), np.uint8))
    boxes = cv2.connectedComponentsWithStats(joined)[2][1:]
    return [
        Window(np.array([left + width / 2, top + height / 2]) / rows, height / rows)
        for left, top, width, height, _ in sorted(boxes, key=lambda box: -box[4])
        if height >= MIN_MOVER_CELLS
    ]


def _grey(frame: Frame, size: tuple[int, int]) -> UInt8[np.ndarray, "row column"]:
    grey = cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


def scene_cuts(thumbnails: Mapping[int, Thumbnail]) -> list[int]:
    """The numbers of the frames that begin a new scene.

    At a cut, most of the image changes at once. Under a moving camera it does so in every frame,
    so each change is set against those around it.
    """
    if len(thumbnails) < 2:
        return []
    images = np.stack(list(thumbnails.values())).reshape(len(thumbnails), -1).astype(np.int16)
    cells = np.sort(np.abs(np.diff(images, axis=0)), axis=1)
    changes = cells[:, : int(BACKGROUND_SHARE * cells.shape[1])].mean(axis=1)
    around = sliding_window_view(np.pad(changes, NEIGHBOURS), 2 * NEIGHBOURS + 1)
    # The largest is the cut's own, and the next may be another cut's or a damaged frame's.
    usual = np.sort(around, axis=1)[:, -3] + NOISE
    numbers = np.array(list(thumbnails))[1:]
    return numbers[changes > CUT_RATIO * usual].tolist()
