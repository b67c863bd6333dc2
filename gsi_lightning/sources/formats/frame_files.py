"""Folders with a file of poses for each frame, as OpenPose and Ultralytics write them."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats import pose_json, ultralytics
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.detections import walks_of_each
from gsi_lightning.sources.formats.numbering import split_number
from gsi_lightning.sources.formats.tables import START_BYTES, file_start
from gsi_lightning.sources.recording import MAX_FRAMES, Reader, Recording, check_limit

Series = dict[str, int]
"""The files of one recording, with the frame number of each."""
SAMPLED_FILES = 5


class FrameFilesReader(Reader):
    conventions: Conventions = Conventions()

    def read(self, path: Path) -> list[Recording]:
        found = frame_files(path)
        check_limit(sum(map(len, found.values())), MAX_FRAMES, "frames")
        recordings, damaged = {}, []
        for name, series in found.items():
            is_json = next(iter(series)).lower().endswith(".json")
            read: Callable[[Path, int], list] = _openpose_frame if is_json else _label_frame
            bodies = []
            for file, number in series.items():
                try:
                    bodies += read(path / file, number)
                except InputError:  # A bad file costs only its own frame.
                    damaged.append(file)
            if bodies and is_json:
                with pose_json.expecting_poses():
                    recordings[name] = pose_json.flat_detections(bodies, self.conventions)
            elif bodies:
                recordings[name] = ultralytics.detections(bodies, self.conventions)
        problem = f"{len(damaged)} frames are damaged, such as {min(damaged)}" if damaged else ""
        return walks_of_each(recordings, self.conventions, problem)


def frame_files(folder: Path, names: Iterable[str] | None = None) -> dict[str, Series]:
    """The recordings in a folder by their names, as in `NAME_12.txt`. Other files are left out."""
    numbered: dict[tuple[str, str], Series] = {}
    for file in _listing(folder) if names is None else names:
        stem, _, ending = file.rpartition(".")
        if ending.lower() in ("json", "txt") and not file.startswith("."):
            match = split_number(stem)
            if match:
                name, number = match
                numbered.setdefault((name, ending.lower()), {})[file] = number
    found: dict[str, Series] = {}
    for name, ending in natsorted(numbered):
        series = numbered[name, ending]
        if _are_frames(folder, sorted(series), ending):
            found.setdefault(name or "unnamed", series)
    return found


def _listing(folder: Path) -> list[str]:
    with suppress(OSError):  # The folder's reader will say why it cannot be opened.
        return os.listdir(folder)
    return []


def _are_frames(folder: Path, files: list[str], ending: str) -> bool:
    """Whole walks are numbered too, so a few of the files are opened."""
    for file in files[:: max(1, len(files) // SAMPLED_FILES)]:
        with suppress(OSError):
            if ending == "json" and pose_json.is_openpose_frame(folder / file):
                return True
            if ending == "txt":
                rows = _rows(file_start(folder / file))
                # A frame has fewer people than a walk has frames.
                if len(rows) < len(files) and ultralytics.are_labels(rows):
                    return True
    return False


def _openpose_frame(path: Path, number: int) -> list[pose_json.JsonPose]:
    with pose_json.expecting_poses():
        return pose_json.openpose_poses(number, pose_json.load_json(path))


def _label_frame(path: Path, number: int) -> list[ultralytics.Line]:
    check_limit(path.stat().st_size, START_BYTES, "bytes")
    rows = _rows(file_start(path))
    if rows and not ultralytics.are_labels(rows):
        raise InputError("it holds no labels")
    return [ultralytics.Line(number, row) for row in rows]


def _rows(text: str) -> list[list[str]]:
    return [line.split() for line in text.splitlines() if line.strip()]
