"""Skeletons or silhouettes in `.npy`, `.npz` and pickled arrays."""

from dataclasses import replace
from pathlib import Path
from tokenize import TokenError

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.files import ARCHIVE_ERRORS
from gsi_lightning.silhouette.aligned import cropped, is_aligned
from gsi_lightning.sources.formats import people
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.images import silhouette_recording
from gsi_lightning.sources.formats.pickles import load_array
from gsi_lightning.sources.formats.skeleton_tables import split_columns
from gsi_lightning.sources.recording import MAX_BYTES, MAX_FRAMES, Reader, Recording, check_limit

ARRAY_SUFFIXES = {".npy", ".npz", ".pkl"}
WALK_KEYS = ("joints", "keypoints", "landmarks", "poses", "skeleton", "silhouettes", "masks")
TIME_KEYS = ("time", "times", "timestamp", "timestamps", "t", "seconds", "elapsed_time")
RATE_KEYS = ("fps", "frame_rate", "framerate", "rate")


class ArrayReader(Reader):
    conventions: Conventions = Conventions()

    def read(self, path: Path) -> list[Recording]:
        return self.walks_in(load_arrays(path))

    def walks_in(self, arrays: dict[str, np.ndarray]) -> list[Recording]:
        """One walk, unless the poses jump from one body to another."""
        walks = people.with_ids({"": lambda: self.walk_in(arrays)})
        return people.finished(walks)

    def walk_in(self, arrays: dict[str, np.ndarray]) -> Recording:
        walk = _frames_in(arrays)
        check_limit(len(walk), MAX_FRAMES, "frames")
        conventions, stamps = self.conventions, _first(arrays, TIME_KEYS, walk.shape[:1])
        if walk.ndim == 2:
            leading, walk = split_columns(walk, len(conventions.layout()))
            stamps = leading if stamps is None else stamps
        if stamps is not None:
            time = conventions.from_clock(stamps.astype(float))
        if stamps is None or time.basis == "guess":
            numbers = np.arange(len(walk)) if stamps is None else stamps
            time = conventions.from_numbers(numbers.astype(float), _own_rate(arrays))
        if holds_silhouettes(walk):
            recording = silhouette_recording(time, walk)
            return replace(recording, aligned=cropped(walk)) if is_aligned(walk) else recording
        if walk.ndim != 3 or not 2 <= walk.shape[2] <= 5:
            raise InputError(f"its shape is {walk.shape}; save it as (frames, joints, 2 to 4)")
        confidence = _first(arrays, ("confidence", "visibility", "scores"), walk.shape[:2])
        return conventions.recording(walk[..., :4], conventions.layout(), time, confidence)


class CocoArrayReader(ArrayReader):
    """One walk of a dataset whose poses are COCO's, with or without OpenPose's neck."""

    def read(self, path: Path) -> list[Recording]:
        arrays = load_arrays(path)
        shape = _frames_in(arrays).shape
        if len(shape) != 3 or shape[1] not in (17, 18) or shape[2] > 4:
            raise InputError(f"its shape is {shape}; save poses as (frames, 17 or 18, 3)")
        conventions = self.conventions.model_copy(update={"joints": f"coco{shape[1]}"})
        return [ArrayReader(conventions=conventions).walk_in(arrays)]


def holds_silhouettes(array: np.ndarray) -> bool:
    return array.ndim == 3 and min(array.shape[1:]) >= 16


def load_arrays(path: Path, max_bytes: int = MAX_BYTES) -> dict[str, np.ndarray]:
    check_limit(path.stat().st_size, max_bytes, "bytes")
    if path.suffix.lower() == ".pkl":
        return {"": load_array(path.read_bytes())}
    try:
        with path.open("rb") as file:
            loaded = np.load(file)
            if isinstance(loaded, np.ndarray):
                return {"": loaded}
            check_limit(sum(item.file_size for item in loaded.zip.infolist()), max_bytes, "bytes")
            return {key.lower(): np.asarray(array) for key, array in loaded.items()}
    except InputError:
        raise
    except (*ARCHIVE_ERRORS, MemoryError, TokenError, SyntaxError) as error:
        raise InputError(
            "it is cut off, or holds Python objects; save plain arrays with numpy.save"
        ) from error


def _frames_in(arrays: dict[str, np.ndarray]) -> np.ndarray:
    candidates = [array for key, array in arrays.items() if key in WALK_KEYS][:1]
    for min_axes in (3, 2):
        candidates = candidates or [array for array in arrays.values() if array.ndim >= min_axes]
    if len(candidates) != 1 or candidates[0].dtype.kind not in "biuf" or candidates[0].ndim < 2:
        raise InputError("it must hold one numeric array of frames, or one named `joints`")
    walk = candidates[0]
    if walk.ndim == 4 and 1 in walk.shape:  # An axis for a single person or channel.
        walk = walk.squeeze(walk.shape.index(1))
    if not walk.size:
        raise InputError("it holds no frames")
    return walk


def _own_rate(arrays: dict[str, np.ndarray]) -> float | None:
    for shape in ((), (1,)):
        rate = _first(arrays, RATE_KEYS, shape)
        if rate is not None and 5 <= rate.item() <= 2000:
            return float(rate.item())
    return None


def _first(
    arrays: dict[str, np.ndarray], keys: tuple[str, ...], shape: tuple[int, ...]
) -> np.ndarray | None:
    found = (arrays[key] for key in keys if key in arrays)
    return next((a for a in found if a.shape == shape and a.dtype.kind in "biuf"), None)
