"""GaitGraph's table, which holds the 2D poses of all of CASIA-B's walks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.recording import MAX_BYTES, Reader, Recording, check_limit

WALK_NAME = r"\d{3}-(?:nm|bg|cl)-\d\d-\d{3}"
POSES = Conventions(joints="coco17", fps=25, dimensions=2)


class GaitGraphReader(Reader):
    """2D COCO poses, one frame a row, under keys such as `./001-nm-01-090/000042.jpg`."""

    slow = True

    def read(self, path: Path) -> list[Recording]:
        check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        key = pl.nth(0).str.to_lowercase()
        try:
            rows = (
                pl.scan_csv(path, infer_schema=False, truncate_ragged_lines=True, glob=False)
                .select(
                    pl.nth(range(1, 52)).cast(pl.Float32, strict=False),
                    walk=key.str.extract(f"({WALK_NAME})"),
                    frame=key.str.extract(r"(\d+)\.\w+$").cast(pl.Int32, strict=False),
                )
                .drop_nulls()  # A few of the published rows are broken.
                .collect(engine="streaming")
                .unique(["walk", "frame"], keep="first")
                .sort("walk", "frame")
            )
        except pl.exceptions.PolarsError as error:
            raise InputError("it does not have GaitGraph's 52 comma-separated columns") from error
        if rows.is_empty():
            raise InputError("none of its rows has a name such as ./001-nm-01-090/000042.jpg")
        return [_walk(frames) for frames in rows.partition_by("walk")]


def _walk(frames: pl.DataFrame) -> Recording:
    part = frames["walk"][0]
    values = frames.drop("walk", "frame").to_numpy().reshape(-1, 17, 3)
    try:
        time = POSES.from_numbers(frames["frame"].to_numpy())
        return replace(POSES.recording(values, POSES.layout(), time), part=part)
    except InputError as error:
        return Recording(np.zeros(0), part=part, problem=str(error))
