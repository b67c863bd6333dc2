"""CASIA's datasets A and C: silhouettes in folders, or in the archives as they are published."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.archives import ARCHIVE_ENDING, ArchiveReader, walk_of_frame
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.images import FramesReader, is_image
from gsi_lightning.sources.source import Clip, Label, Request, Source, walk_tree


class CasiaSilhouettes(Source):
    """Walks are known by the names in their frames' paths, however deep those lie."""

    frame_name: ClassVar[str]
    frame_path: ClassVar[str]
    archive_name: ClassVar[str]
    """These three are regular expressions. The groups of `frame_path` name a frame's walk."""
    example: ClassVar[str]

    def clips(self, request: Request) -> list[Clip]:
        if "skeleton" in request.needs:
            raise InputError(
                "this dataset has silhouettes only; use experiment=gei_plus or representation=gei"
            )
        timing = self.conventions().timing()
        archives = ArchiveReader(frame_path=self.frame_path, example=self.example, timing=timing)
        if self.root and self.root.expanduser().is_file():
            return [Clip(self.root.expanduser(), archives, None)]

        frames = FramesReader(timing=timing, frame_name=self.frame_name)
        unpacked, packed = [], []
        for folder, names in walk_tree(self.folder()):
            paths = (f"{folder.absolute().as_posix()}/{name}" for name in names if is_image(name))
            walk = next(filter(None, (walk_of_frame(path, self.frame_path) for path in paths)), "")
            if walk:
                unpacked.append(Clip(folder, frames, self._label(walk)))
            packed += [folder / name for name in natsorted(filter(self._is_own_archive, names))]
        # An archive is read only for the subjects that have not been unpacked.
        subjects = {clip.label.subject for clip in unpacked if clip.label}
        rest = [path for path in packed if _stem(path) not in subjects]
        clips = unpacked + [Clip(path, archives, None) for path in rest]
        if not clips:
            raise InputError(f"{self.root} holds no silhouettes, such as {self.example}")
        return clips

    def label(self, clip: Clip, part: str) -> Label:
        return clip.label or self._label(part)

    def conventions(self) -> Conventions:
        return Conventions(fps=25)

    def _is_own_archive(self, name: str) -> bool:
        is_archive = ARCHIVE_ENDING.search(name)
        return bool(is_archive and re.fullmatch(self.archive_name, _stem(Path(name))))

    @abstractmethod
    def _label(self, walk: str) -> Label: ...


class CasiaA(CasiaSilhouettes):
    """CASIA-A: silhouettes of 20 people outdoors, in a folder or the published archive.

    The view 00 is from the side, and 90 is from the front or back.
    """

    frame_name = r"[a-z]+-\d\d_\d-\d+\.\w+"
    frame_path = r"/([a-z]+)-(00|45|90)_(\d)-\d+\.\w+$"
    archive_name = r"[a-z]{2,3}|.*dataset_?a\b.*|casia.?a?"
    example = "fyc/45_3/fyc-45_3-017.png"

    def _label(self, walk: str) -> Label:
        subject, view, number = walk.split("-")
        return Label(subject, number, view)


class CasiaC(CasiaSilhouettes):
    """CASIA-C: silhouettes of 153 people at night, in a folder or the published archive.

    They are seen from the side, and walk normally, slowly, quickly and with a bag.
    """

    frame_name = r"(?:[^/]*[-_])?\d+\.\w+"
    # The last folder that is named like a subject counts, and the last that is named like a walk.
    frame_path = rf"^.*/(\d{{3}})/(?:.*/)?(f[nsqb]\d\d)/{frame_name}$"
    archive_name = r"\d{3}|.*dataset_?c\b.*|casia.?c?"
    example = "001/fn00/057.png"

    def _label(self, walk: str) -> Label:
        subject, name = walk.split("-")
        return Label(subject, name, condition=name[:2])


def _stem(archive: Path) -> str:
    return ARCHIVE_ENDING.sub("", archive.name).lower()
