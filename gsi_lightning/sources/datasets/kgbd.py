"""KGBD: Kinect v1 skeletons by Andersson and Araujo, github.com/Vortander/KinectGait."""

import logging
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import pooch
from filelock import FileLock

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.skeleton_tables import TableReader
from gsi_lightning.sources.recording import MAX_BYTES, check_limit
from gsi_lightning.sources.source import Clip, Label, Request, Source, files_under

log = logging.getLogger(__name__)

COMMIT = "b1d8e048973c283808f8625169c3fd7e757adff5"
WALK = re.compile(r"(?:^|/)person(\d+)/(\d+)\.txt$", re.IGNORECASE)


class Kgbd(Source):
    """KGBD: Kinect v1 skeletons from the side. Without a root, it is downloaded."""

    url: str = f"https://github.com/Vortander/KinectGait/archive/{COMMIT}.zip"
    """Where it is downloaded from."""

    def clips(self, request: Request) -> list[Clip]:
        if "silhouette" in request.needs:
            raise InputError("KGBD has skeletons only; use representation=gsi_joints or gsi_lines")
        root = self.folder() if self.root else self._download(request.cache_dir / "downloads")
        reader = TableReader(conventions=self.conventions())
        clips = []
        for path in files_under(root):
            match = WALK.search(path.as_posix())
            if match:
                clips.append(Clip(path, reader, Label(match[1], match[2])))
        if not clips:
            raise InputError(f"{root} holds no KGBD walks, such as Data/Person001/1.txt")
        return clips

    def conventions(self) -> Conventions:
        return Conventions(fps=30)

    def _download(self, downloads: Path) -> Path:
        root = downloads / f"kgbd-{COMMIT[:7]}"
        downloads.mkdir(parents=True, exist_ok=True)
        with FileLock(downloads / "kgbd.lock"), tempfile.TemporaryDirectory(dir=downloads) as work:
            if root.exists():
                return root
            log.info("Downloading KGBD from %s; please cite its authors (docs/data.md)", self.url)
            archive, unpacked = Path(work, "kgbd.zip"), Path(work, "unpacked")
            try:
                pooch.HTTPDownloader(progressbar=True)(self.url, str(archive), None)
                _unpack(archive, unpacked)
                unpacked.rename(root)
            except (OSError, zipfile.BadZipFile) as error:
                raise InputError(
                    f"KGBD could not be fetched from {self.url} ({type(error).__name__}); "
                    "download it elsewhere and set data.root=PATH"
                ) from error
        return root


def _unpack(archive: Path, folder: Path) -> None:
    """Write the walks alone, under paths that are built from their numbers."""
    with zipfile.ZipFile(archive) as source:
        check_limit(sum(member.file_size for member in source.infolist()), MAX_BYTES, "bytes")
        for name in source.namelist():
            match = WALK.search(name)
            if match:
                path = folder / "Data" / f"Person{match[1]}" / f"{match[2]}.txt"
                path.parent.mkdir(parents=True, exist_ok=True)
                with source.open(name) as member, path.open("wb") as file:
                    shutil.copyfileobj(member, file)
