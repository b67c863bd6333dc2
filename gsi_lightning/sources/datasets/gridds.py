"""GRIDDS: Kinect v2 skeletons by Nunes et al., github.com/joaofnunes/gridds."""

import re
from pathlib import Path

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.skeleton_tables import CUT_OFF
from gsi_lightning.sources.formats.tables import is_number, read_table
from gsi_lightning.sources.recording import Reader, Recording
from gsi_lightning.sources.source import Clip, Label, Request, Source, walk_tree

WALK = re.compile(r"(\d+)_(\d+)_coordinates\.csv", re.IGNORECASE)
KINECT_V2 = Conventions(joints="kinect25", fps=30)
UNTRACKED, TRACKED = 0, 2


class GriddsReader(Reader):
    """One joint a row: frame, x, y, z, two colour coordinates and the tracking state."""

    def read(self, path: Path) -> list[Recording]:
        table = read_table(path)
        starts = [at for at, row in enumerate(table.head()) if sum(map(is_number, row[:7])) >= 5]
        if not starts or table.cells.width < 7:
            raise InputError("it does not have GRIDDS's seven columns")
        rows = table.below(starts[0] - 1).numbers([0, 1, 2, 3, 6])
        frames = rows[: len(rows) // 25 * 25].reshape(-1, 25, 5)
        if not len(frames) or (frames[..., 0] != frames[:, :1, 0]).any():
            raise InputError("its frames do not have 25 rows each; copy it again")
        state = frames[..., 4]
        points = np.where((state > UNTRACKED)[..., None], frames[..., 1:4], np.nan)
        time = KINECT_V2.seconds(frames[:, 0, 0], counted=True)
        problem = CUT_OFF if len(rows) % 25 else ""
        return [KINECT_V2.recording(points, KINECT_V2.layout(), time, state >= TRACKED, problem)]


class Gridds(Source):
    def clips(self, request: Request) -> list[Clip]:
        root = self.folder()
        if "silhouette" in request.needs:
            raise InputError(
                "data=gridds reads the skeletons only; use representation=gsi_joints or "
                "gsi_lines, or give folders of its silhouettes to data=folder"
            )
        reader = GriddsReader()
        clips = [
            Clip(folder / name, reader, Label(match[1], match[2].zfill(2)))
            for folder, names in walk_tree(root)
            for name in sorted(names)
            if (match := WALK.fullmatch(name))
        ]
        if not clips:
            raise InputError(f"{root} holds no GRIDDS walks, such as 007/007_05_coordinates.csv")
        return clips

    def conventions(self) -> Conventions:
        return KINECT_V2

    def reader_for(self, path: Path, conventions: Conventions, request: Request) -> Reader:
        if WALK.fullmatch(path.name):
            return GriddsReader()
        return super().reader_for(path, conventions, request)
