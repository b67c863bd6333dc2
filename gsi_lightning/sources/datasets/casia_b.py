"""CASIA-B in any of the forms that it is passed on in. Names are read, never depths."""

import logging
import re
from collections import defaultdict
from pathlib import Path
from typing import Literal

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.archives import ArchiveReader
from gsi_lightning.sources.formats.arrays import (
    ArrayReader,
    CocoArrayReader,
    holds_silhouettes,
    load_arrays,
)
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.gaitgraph import POSES, WALK_NAME, GaitGraphReader
from gsi_lightning.sources.formats.images import EnergyReader, FramesReader, is_image
from gsi_lightning.sources.formats.timing import REAL_TIME
from gsi_lightning.sources.recording import Modality, Reader
from gsi_lightning.sources.source import Clip, Label, Request, Source, walk_tree
from gsi_lightning.sources.video.reader import VIDEO_SUFFIXES, WHOLE_CLIP

log = logging.getLogger(__name__)

CasiaForm = Literal[
    "silhouettes", "archives", "opengait", "geis", "videos", "fastposegait", "gaitgraph"
]
# What each form can give, in order of preference.
GIVES: dict[CasiaForm, set[Modality]] = {
    "silhouettes": {"silhouette"},
    "archives": {"silhouette"},
    "opengait": {"silhouette"},
    "geis": {"silhouette"},
    "videos": {"silhouette", "skeleton"},
    "fastposegait": {"skeleton"},
    "gaitgraph": {"skeleton"},
}
WALK = re.compile(WALK_NAME, re.IGNORECASE)
ARCHIVE = re.compile(r"(\d{3})\.(tar\.gz|tgz|tar)", re.IGNORECASE)
FRAME_NAME = re.compile(rf"({WALK_NAME})-\d+\.\w+$", re.IGNORECASE)
ARCHIVE_READER = ArchiveReader(
    frame_path=f"/{FRAME_NAME.pattern}", example="001-nm-01-090-050.png", timing=POSES.timing()
)
Found = dict[CasiaForm, list[tuple[Path, str]]]


class CasiaB(Source):
    """CASIA-B: 124 people in 11 views, as videos, silhouettes, GEIs or 2D poses."""

    form: CasiaForm | None = None
    """Which form to read if the root holds several. By default the first that suits the model."""

    def clips(self, request: Request) -> list[Clip]:
        root = self.folder()
        found = _survey(root)
        able = [form for form, gives in GIVES.items() if request.needs <= gives]
        chosen = next((f for f in able if f in found and self.form in (f, None)), None)
        if chosen is None:
            held = ", ".join(f"{form} ({len(items)})" for form, items in found.items())
            raise InputError(
                f"{root} holds {held or 'no CASIA-B files'}, but this representation needs "
                f"{' and '.join(sorted(f'{need}s' for need in request.needs))}: "
                f"{' or '.join(able)}" + ("; leave out data.form" if self.form else "")
            )
        log.info("Reading CASIA-B from its %s", chosen)
        clips = _clips(found[chosen], _reader(chosen, request))
        if chosen == "silhouettes":  # Some subjects may not have been unpacked.
            unpacked = {name[:3] for _, name in found[chosen]}
            rest = [item for item in found.get("archives", []) if item[0].name[:3] not in unpacked]
            clips += _clips(rest, ARCHIVE_READER)
        return clips

    def label(self, clip: Clip, part: str) -> Label:
        return clip.label or _label(part)

    def conventions(self) -> Conventions:
        return POSES


def _label(name: str) -> Label:
    subject, condition, number, view = name.lower().split("-")
    return Label(subject, f"{condition}-{number}", view, condition)


def _clips(items: list[tuple[Path, str]], reader: Reader) -> list[Clip]:
    return [Clip(path, reader, _label(name) if name else None) for path, name in items]


def _reader(form: CasiaForm, request: Request) -> Reader:
    readers: dict[CasiaForm, Reader] = {
        "silhouettes": FramesReader(timing=POSES.timing()),
        "archives": ARCHIVE_READER,
        "geis": EnergyReader(),
        "videos": request.video_reader(REAL_TIME, WHOLE_CLIP),
        "fastposegait": CocoArrayReader(conventions=POSES),
        "gaitgraph": GaitGraphReader(),
    }
    return readers.get(form, ArrayReader(conventions=POSES))


def _survey(root: Path) -> Found:
    """Each form's files, with the name of the walk in each; empty for files of many walks."""
    found: Found = defaultdict(list)
    pickles: dict[tuple[Path, str], list[tuple[Path, str]]] = defaultdict(list)
    for folder, names in walk_tree(root):
        matches = (FRAME_NAME.fullmatch(name) for name in names if is_image(name))
        frame = next(filter(None, matches), None)
        if frame:
            found["silhouettes"].append((folder, frame[1]))
            continue
        name = "-".join(folder.parts[-3:])  # of the walk, in the layout of the pickles
        for path in map(folder.joinpath, sorted(names)):
            suffix = path.suffix.lower()
            if WALK.fullmatch(path.stem) and (suffix in VIDEO_SUFFIXES or is_image(path.name)):
                found["videos" if suffix in VIDEO_SUFFIXES else "geis"].append((path, path.stem))
            elif suffix == ".pkl" and WALK.fullmatch(name):
                # Masks and poses may lie side by side, as `0_pose.pkl` and `1_sil.pkl` do.
                kind = re.sub(r"\d{3}|(nm|bg|cl)-\d\d", "", path.stem)
                pickles[folder.parent.parent.parent, kind].append((path, name))
            elif ARCHIVE.fullmatch(path.name):
                found["archives"].append((path, ""))
            elif suffix == ".csv" and "pose" in path.name.lower():
                found["gaitgraph"].append((path, ""))
    for items in pickles.values():
        found[_pickle_form(items)] += items
    return found


def _pickle_form(items: list[tuple[Path, str]]) -> CasiaForm:
    """OpenGait and FastPoseGait use the same paths; the first readable file tells which."""
    for path, _ in items:
        try:
            return "opengait" if holds_silhouettes(load_arrays(path)[""]) else "fastposegait"
        except InputError as error:
            refusal = InputError(f"{path}: {error}")
    raise refusal
