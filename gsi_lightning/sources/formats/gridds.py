"""The skeleton files of GRIDDS, such as `007_05_coordinates.csv`."""

import re
from pathlib import Path

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.skeleton_tables import CUT_OFF
from gsi_lightning.sources.formats.tables import is_number, read_table
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.recording import Reader, Recording

GRIDDS_NAME = re.compile(r"(\d+)_(\d+)_coordinates\.csv", re.IGNORECASE)
KINECT_V2 = Conventions(joints="kinect25", fps=30)
UNTRACKED, TRACKED = 0, 2


class GriddsReader(Reader):
    """One joint a row: frame, x, y, z, two colour coordinates and the tracking state."""

    timing: Timing = Timing()

    def read(self, path: Path) -> list[Recording]:
        table = read_table(path)
        starts = [at for at, row in enumerate(table.head()) if sum(map(is_number, row[:7])) >= 5]
        if not starts or table.cells.width < 7:
            raise InputError("it does not have GRIDDS's seven columns")
        rows = table.below(starts[0] - 1).numbers([0, 1, 2, 3, 6])
        frames = rows[: len(rows) // 25 * 25].reshape(-1, 25, 5)
        if not len(frames) or (frames[..., 0] != frames[:, :1, 0]).any():
            raise InputError("its frames do not have 25 rows each; copy it again")
        stated = self.timing.model_dump(include={"fps", "speed"}, exclude_none=True)
        conventions = KINECT_V2.model_copy(update=stated)
        state = frames[..., 4]
        points = np.where((state > UNTRACKED)[..., None], frames[..., 1:4], np.nan)
        time = conventions.from_numbers(frames[:, 0, 0])
        problem = CUT_OFF if len(rows) % 25 else ""
        return [
            conventions.recording(points, conventions.layout(), time, state >= TRACKED, problem)
        ]
