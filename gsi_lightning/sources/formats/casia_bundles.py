"""The CASIA-B files that hold many walks: a subject's archive, and GaitGraph's table."""

import io
import re
import tarfile
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.images import is_image, numbered_frames, read_frame
from gsi_lightning.sources.recording import (
    MAX_BYTES,
    MAX_FRAMES,
    MAX_PIXELS,
    Reader,
    Recording,
    check_limit,
)

FPS = 25
WALK_NAME = r"\d{3}-(?:nm|bg|cl)-\d\d-\d{3}"
FRAME_NAME = re.compile(rf"({WALK_NAME})-\d+\.\w+", re.IGNORECASE)
POSES = Conventions(joints="coco17", fps=FPS, dimensions=2)


class ArchiveReader(Reader):
    """Silhouettes straight from a `.tar.gz`. Nothing is unpacked to disk."""

    slow = True

    def read(self, path: Path) -> list[Recording]:
        walks: dict[str, dict[str, np.ndarray | None]] = defaultdict(dict)
        unpacked = 0
        try:
            with tarfile.open(path) as archive:
                for count, member in enumerate(archive):
                    unpacked += member.size
                    check_limit(unpacked, MAX_BYTES, "bytes unpacked")
                    check_limit(count, MAX_FRAMES, "members")
                    name = PurePosixPath(member.name)
                    match = FRAME_NAME.fullmatch(name.name)
                    wanted = member.isfile() and is_image(name.name)
                    file = archive.extractfile(member) if match and wanted else None
                    if match and file:
                        # Pillow asks for a file number, which a member does not have.
                        image = io.BytesIO(file.read(min(member.size, 4 * MAX_PIXELS)))
                        walks[match[1].lower()][name.stem] = read_frame(image)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise InputError("it is cut off or not a tar archive; copy it again") from error
        if not walks:
            raise InputError("it holds no silhouettes, such as 001-nm-01-090-050.png")
        return [
            numbered_frames(sorted(frames), [frames[name] for name in sorted(frames)], POSES, walk)
            for walk, frames in sorted(walks.items())
        ]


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
