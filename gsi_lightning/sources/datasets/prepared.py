"""Datasets as OpenGait and FastPoseGait prepare them: `<subject>/<type>/<view>/*.pkl`."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from gsi_lightning.errors import InputError
from gsi_lightning.silhouette.aligned import cropped
from gsi_lightning.skeleton.cleaning import mark_missing
from gsi_lightning.skeleton.topology import LAYOUTS
from gsi_lightning.sources.formats.arrays import holds_silhouettes, load_arrays
from gsi_lightning.sources.formats.conventions import MIN_CONFIDENCE, Conventions
from gsi_lightning.sources.formats.timing import Rate
from gsi_lightning.sources.recording import MAX_FRAMES, Modality, Reader, Recording, check_limit
from gsi_lightning.sources.source import Clip, Label, Request, Source

LAYOUT = "<subject>/<type>/<view>/*.pkl"
JOINT_LAYOUTS = {17: LAYOUTS["coco17"], 18: LAYOUTS["coco18"]}
CONTENTS: dict[Modality, str] = {
    "silhouette": "silhouettes, as (frames, 64, 64)",
    "skeleton": "poses, as (frames, 17, 3)",
}
FLIP_ROWS = np.array([1, -1], np.float32)  # An image's rows run downwards.
TRIED_FIRST = 8  # If none of so many sequences can be read, the root or the model is wrong.


class PreparedReader(Reader):
    """One sequence, from its folder or from one of its pickles. Nothing is checked or cleaned."""

    fps: Rate
    files: dict[Modality, str]
    """For each kind that is wanted, a pattern for the names of the files that may hold it."""

    cached = False  # A pickle is as quick to read as a cache entry.
    ending = ".pkl"

    def read(self, path: Path) -> list[Recording]:
        arrays = {modality: self._load(path, modality) for modality in self.files}
        lengths = {len(array) for array in arrays.values()}
        if len(lengths) > 1:
            raise InputError(
                "its silhouettes and poses have different numbers of frames; use a model that "
                "needs only one of them"
            )
        (frames,) = lengths
        check_limit(frames, MAX_FRAMES, "frames")
        fields = _pose_fields(arrays["skeleton"]) if "skeleton" in arrays else {}
        if "silhouette" in arrays:
            fields["aligned"] = cropped(_as_bytes(arrays["silhouette"]))
        return [Recording(np.arange(frames) / self.fps, prepared=True, **fields)]

    def _load(self, path: Path, modality: Modality) -> np.ndarray:
        files = [path]
        if path.is_dir():
            names = [name for name in os.listdir(path) if name.lower().endswith(".pkl")]
            names = [name for name in names if name[0] != "."]
            names.sort(key=lambda name: ("-aligned" not in name, name))
            files = [path / name for name in names if fnmatchcase(name, self.files[modality])]
        if not files:
            raise InputError(f"it holds no pickle with a name like {self.files[modality]}")
        fault = None
        for file in files:
            try:
                array = load_arrays(file)[""]
            except InputError as error:
                fault = InputError(f"{file.name}: {error}")
                continue
            if not len(array):
                fault = InputError("it holds no frames")
            elif _modality_of(array) == modality:
                return array
        raise fault or InputError(f"it holds no {CONTENTS[modality]}, which this model needs")


class Prepared(Source):
    """A dataset in OpenGait's layout, `<subject>/<type>/<view>/*.pkl`.

    The type folder names the walk. Each dataset's protocol says what those names mean.
    """

    fps: Rate = 25
    """The frame rate. It matters only to models that cut walks into cycles."""
    silhouette_file: str = "*"
    """A pattern for the name of the pickle with silhouettes. Aligned ones are preferred."""
    pose_file: str = "*"
    """A pattern for the name of the pickle with poses."""

    exact_labels = True

    def clips(self, request: Request) -> list[Clip]:
        patterns = {"silhouette": self.silhouette_file, "skeleton": self.pose_file}
        files = {modality: patterns[modality] for modality in sorted(request.needs)}
        reader = PreparedReader(fps=self.fps, files=files)
        clips = [Clip(path, reader, label) for path, label in _sequences(self.folder())]
        if not clips:
            raise InputError(f"{self.root} holds no {LAYOUT}; give the folder of the subjects")
        _check_some_can_be_read(clips)
        return clips

    def conventions(self) -> Conventions:
        return Conventions(default_fps=self.fps, joints="coco17", dimensions=2)


def _sequences(root: Path) -> Iterator[tuple[Path, Label]]:
    """No sequence's own folder is opened, because a dataset may have 300,000 of them."""
    for subject in _folders(root):
        for walk in _folders(subject):
            views = _folders(walk)
            # To rename one path takes half as long as to parse each view's whole path.
            sibling = Path(walk, "view")
            for view in views:
                yield sibling.with_name(view.name), Label(subject.name, walk.name, view.name)
            # FastPoseGait's script leaves out one of the two folders above GREW's probes.
            if not views and subject.name in ("03", "probe"):
                yield Path(walk), Label("probe", "03", walk.name)


def _folders(parent: os.PathLike[str]) -> list[os.DirEntry[str]]:
    with os.scandir(parent) as entries:
        found = [each for each in entries if each.is_dir()]
    visible = (each for each in found if not each.name.startswith((".", "__MAC")))
    return sorted(visible, key=lambda each: each.name)


def _check_some_can_be_read(clips: list[Clip]) -> None:
    for clip in clips[:: len(clips) // TRIED_FIRST + 1]:
        try:
            clip.reader.read(clip.path)
            return
        except InputError as error:
            fault = f"{clip.path}: {error}"
    raise InputError(f"{fault}; data.root must hold {LAYOUT} of the kind that the model takes")


def _modality_of(array: np.ndarray) -> Modality | None:
    if array.ndim != 3 or array.dtype.kind not in "biuf":
        return None
    if holds_silhouettes(array):
        return "silhouette"
    return "skeleton" if array.shape[1] in JOINT_LAYOUTS and array.shape[2] in (2, 3) else None


def _as_bytes(masks: np.ndarray) -> np.ndarray:
    """Masks also come as booleans and as fractions."""
    if masks.dtype == np.uint8 and masks.max() > 1:
        return masks
    values = np.nan_to_num(masks.astype(np.float32))
    return (values * (255 if values.max() <= 1 else 1)).clip(0, 255).round().astype(np.uint8)


def _pose_fields(poses: np.ndarray) -> dict:
    poses = poses.astype(np.float32)
    points = mark_missing(poses[..., :2]) * FLIP_ROWS
    confidence = poses[..., 2] if poses.shape[2] == 3 else np.ones(poses.shape[:2], np.float32)
    return {
        "points": points,
        "layout": JOINT_LAYOUTS[poses.shape[1]],
        "hidden": confidence < MIN_CONFIDENCE,
        "confidence": confidence,
    }
