"""GaitGraph's table, which holds the 2D poses of all of CASIA-B's walks."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.recording import MAX_BYTES, Reader, Recording, check_limit

WALK_NAME = r"\d{3}-(?:nm|bg|cl)-\d\d-\d{3}"
POSES = Conventions(joints="coco17", fps=25, dimensions=2)


class GaitGraphReader(Reader):
    """2D COCO poses, one frame a row, under keys such as `./001-nm-01-090/000042.jpg`."""

    timing: Timing = Timing()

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
        stated = self.timing.model_dump(include={"fps", "speed"}, exclude_none=True)
        conventions = POSES.model_copy(update=stated)
        return [_walk(frames, conventions) for frames in rows.partition_by("walk")]


def is_gaitgraph(head: list[list[str]]) -> bool:
    if len(head) < 2 or head[0][:2] != ["image_name", "nose_x"]:
        return False
    return bool(re.search(WALK_NAME, head[1][0].lower()))


def walks_by_subject(path: Path, timing: Timing) -> list[Recording]:
    """For a table outside the dataset, whose labels would otherwise keep its people apart."""
    walks = GaitGraphReader(timing=timing).read(path)
    return [replace(walk, person=walk.part[:3]) for walk in walks]


def _walk(frames: pl.DataFrame, conventions: Conventions) -> Recording:
    part = frames["walk"][0]
    values = frames.drop("walk", "frame").to_numpy().reshape(-1, 17, 3)
    try:
        time = conventions.from_numbers(frames["frame"].to_numpy())
        return replace(conventions.recording(values, conventions.layout(), time), part=part)
    except InputError as error:
        return Recording(np.zeros(0), part=part, problem=str(error))
