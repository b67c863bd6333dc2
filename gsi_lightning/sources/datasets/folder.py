"""Users' own recordings: `<subject>/<walk>.<ext>`, or the files that a `manifest.csv` lists."""

import os
import unicodedata
from collections import Counter
from pathlib import Path

from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.images import is_image
from gsi_lightning.sources.formats.tables import read_table
from gsi_lightning.sources.source import WALK_SUFFIXES, Clip, Label, Request, Source, walk_tree

MIN_SILHOUETTES = 5  # Fewer images in a folder are thumbnails or the like.
SPLITS = ("train", "gallery", "probe", "test")


class Folder(Source, Conventions):
    def conventions(self) -> Conventions:
        return Conventions(**self.model_dump(exclude={"root"}))

    def clips(self, request: Request) -> list[Clip]:
        root, conventions = self.folder(), self.conventions()
        walks = labelled_walks(root)
        # `walk.mp4` and `walk.csv` are told apart by their endings.
        repeated = Counter(label[:3] for _, label in walks)
        clips = []
        for path, label in walks:
            if repeated[label[:3]] > 1:
                label = label._replace(walk=Path(os.path.relpath(path, root)).as_posix())
            clips.append(Clip(path, self.reader_for(path, conventions, request), label))
        return clips


def labelled_walks(root: Path) -> list[tuple[Path, Label]]:
    if manifest := next((p for p in root.iterdir() if p.name.lower() == "manifest.csv"), None):
        walks = read_manifest(manifest)
    else:
        places = ((path, path.relative_to(root)) for path in walks_under(root))
        walks = [
            (
                path,
                Label(
                    parts[0], "/".join([*parts[1:-1], path.name if path.is_dir() else path.stem])
                ),
            )
            for path, place in places
            if len(parts := place.parts) > 1
        ]
    if not walks:
        raise InputError(
            f"{root} holds no walks; lay it out as <subject>/<walk>.<ext> or add a manifest.csv"
        )
    return walks


def walks_under(root: Path) -> list[Path]:
    """Files of walks, and folders of silhouettes."""
    found = []
    for folder, names in walk_tree(root):
        files = [folder / name for name in names if name.lower() != "manifest.csv"]
        found += [path for path in files if path.suffix.lower() in WALK_SUFFIXES]
        if sum(map(is_image, names)) >= MIN_SILHOUETTES:
            found.append(folder)
    return natsorted(found)


def read_manifest(path: Path) -> list[tuple[Path, Label]]:
    try:
        table = read_table(path)
        headers = [[cell.lower() for cell in row] for row in table.head()]
        at = next((at for at, row in enumerate(headers) if {"path", "subject"} <= set(row)), None)
        if at is None:
            raise InputError("it needs a header with the columns path and subject")
        body = table.below(at)
        rows = (dict(zip(headers[at], body.row(n), strict=True)) for n in range(len(body.cells)))
        walks = [_entry(path.parent, row) for row in rows]
        _check_spelling([label.subject for _, label in walks])
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return walks


def _entry(root: Path, row: dict[str, str]) -> tuple[Path, Label]:
    if not row["path"] or not row["subject"]:
        raise InputError(f"the row {', '.join(filter(None, row.values()))} lacks a path or subject")
    split = row.get("split", "").lower()
    if split and split not in SPLITS:
        raise InputError(f"the split {row['split']!r} is none of {', '.join(SPLITS)}")
    path = root / row["path"].replace("\\", "/")
    subject = " ".join(unicodedata.normalize("NFC", row["subject"]).split())
    view, condition = row.get("view", "").lower(), row.get("condition", "").lower()
    return path, Label(subject, row.get("walk") or path.stem, view, condition, split)


def _check_spelling(subjects: list[str]) -> None:
    """One person under two spellings would be trained on and tested as two."""
    spellings: dict[str, str] = {}
    for subject in subjects:
        if (other := spellings.setdefault(subject.casefold().lstrip("0"), subject)) != subject:
            raise InputError(f"the subjects {other!r} and {subject!r} look like one; rename either")
