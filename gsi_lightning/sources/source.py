"""A dataset: which files it has, how each is read, and whose walks they are."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.registry import Registered
from gsi_lightning.settings import Settings
from gsi_lightning.sources.formats.arrays import ARRAY_SUFFIXES, ArrayReader
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.conversions import CONVERSIONS
from gsi_lightning.sources.formats.frame_files import FrameFilesReader, frame_files
from gsi_lightning.sources.formats.gridds import GRIDDS_NAME, GriddsReader
from gsi_lightning.sources.formats.images import IMAGE_SUFFIXES, EnergyReader, FramesReader
from gsi_lightning.sources.formats.pose_json import PoseJsonReader
from gsi_lightning.sources.formats.skeleton_tables import TABLE_SUFFIXES, TableReader
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.formats.trc import TrcReader
from gsi_lightning.sources.recording import Modality, Reader
from gsi_lightning.sources.video.choosing import PoseModel, estimator_of
from gsi_lightning.sources.video.landmarker import DEFAULT_POSE_MODEL
from gsi_lightning.sources.video.reader import VIDEO_SUFFIXES, VideoReader

WALK_SUFFIXES = VIDEO_SUFFIXES | ARRAY_SUFFIXES | TABLE_SUFFIXES | {".json", ".trc"}


class Label(NamedTuple):
    """Whose walk this is, and which one."""

    subject: str
    """The person's name or number."""
    walk: str
    """The walk's name among that person's, such as `nm-01`."""
    view: str = ""
    """The camera's angle or name, such as `090`, if the dataset has several."""
    condition: str = ""
    """A group of walks that is also scored on its own, such as `coat`."""
    split: str = ""
    """`train`, `gallery`, `probe` or `test`. If it is empty, the protocol decides."""

    def __str__(self) -> str:
        return "/".join(filter(None, self[:3]))


class Clip(NamedTuple):
    """One file of a dataset, or one folder of silhouettes, and what reads it."""

    path: Path
    """The file or folder."""
    reader: Reader
    """What reads it, usually from `Source.reader_for`."""
    label: Label | None
    """Whose walk it holds. With None, `Source.label` is asked for each walk in the file."""
    parts: tuple[str, ...] = ("",)
    """The names of the walks that it should hold, which count as misses if it cannot be read."""
    track: str = ""
    """Which person to take if it shows several. By default it is the main walker."""


@dataclass(frozen=True)
class Request:
    """What a run wants from a source."""

    needs: frozenset[Modality]
    cache_dir: Path
    pose_model: PoseModel = DEFAULT_POSE_MODEL

    def video_reader(
        self, timing: Timing, passes: tuple[tuple[int, int], ...] | None = None
    ) -> VideoReader:
        estimator = estimator_of(self.pose_model, self.cache_dir)
        return VideoReader(estimator=estimator, timing=timing, passes=passes)


class Source(Settings, Registered):
    """Says which files a dataset has, and whose walks they hold. Subclass it for your own.

    Its settings are pydantic fields, which users set as `data.KEY`.

    Example:
        >>> class Lab(Source):
        ...     def clips(self, request):
        ...         clips = []
        ...         for path in sorted(self.folder().glob("*_*.csv")):
        ...             reader = self.reader_for(path, self.conventions(), request)
        ...             clips.append(Clip(path, reader, Label(*path.stem.split("_"))))
        ...         return clips
        >>> data = gsi.dataset(Lab, root="lab")
    """

    root: Path | None = None
    """The folder that holds the dataset. Nothing is written there."""

    synthetic: ClassVar[bool] = False
    """Whether it is simulated. Its scores are then marked SYNTHETIC."""
    exact_labels: ClassVar[bool] = False
    """Whether its labels stay as they are. Otherwise spellings such as `90` and `090` are one."""

    @abstractmethod
    def clips(self, request: Request) -> list[Clip]:
        """List the dataset's files. A subclass must define this.

        Args:
            request: Its `needs` says whether the model takes a `skeleton`, a `silhouette` or both.
        """

    def label(self, clip: Clip, part: str) -> Label:
        """The label of one of the walks in a clip."""
        assert clip.label is not None
        return clip.label._replace(walk=f"{clip.label.walk}#{part}") if part else clip.label

    def conventions(self) -> Conventions:
        """The units, axes and joints of its skeleton files. Its models read new files alike."""
        return Conventions()

    def folder(self) -> Path:
        """The dataset's root, which must exist."""
        if self.root is None:
            raise InputError("data.root is not set; give the dataset's folder as data.root=PATH")
        if not self.root.expanduser().is_dir():
            raise InputError(f"data.root={self.root} is not a folder; check the path")
        return self.root.expanduser()

    def reader_for(self, path: Path, conventions: Conventions, request: Request) -> Reader:
        """The reader for a file, or for a folder of silhouettes."""
        return default_reader(path, conventions, request)


def default_reader(path: Path, conventions: Conventions, request: Request) -> Reader:
    """Our reader for a file, by its name, or for a folder of poses or silhouettes."""
    suffix = path.suffix.lower()
    if path.is_dir() and frame_files(path):
        return FrameFilesReader(conventions=conventions)
    if path.is_dir():
        return FramesReader(timing=conventions.timing())
    if GRIDDS_NAME.fullmatch(path.name):
        return GriddsReader(timing=conventions.timing())
    if suffix in VIDEO_SUFFIXES:
        return request.video_reader(conventions.timing())
    if suffix in ARRAY_SUFFIXES:
        return ArrayReader(conventions=conventions)
    if suffix in TABLE_SUFFIXES:
        return TableReader(conventions=conventions)
    if suffix in IMAGE_SUFFIXES:
        return EnergyReader()
    if suffix == ".json":
        return PoseJsonReader(conventions=conventions)
    if suffix == ".trc":
        return TrcReader(conventions=conventions)
    if suffix in CONVERSIONS:
        raise InputError(f"{path}: {CONVERSIONS[suffix]}")
    raise InputError(f"{path} is not a kind of walk; use {', '.join(sorted(WALK_SUFFIXES))}")


def walk_tree(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder under `root` with its files' names, through links and without hidden files."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        status = os.stat(folder)
        if (status.st_dev, status.st_ino) in seen:
            subfolders.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MAC")))
        yield Path(folder), [name for name in names if name[0] != "."]


def files_under(root: Path) -> list[Path]:
    return natsorted(folder / name for folder, names in walk_tree(root) for name in names)
