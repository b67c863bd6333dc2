"""Users' own recordings: `<subject>/<walk>.<ext>`, or the files that a `manifest.csv` lists."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.formats.images import is_image
from gsi_lightning.sources.formats.tables import read_table
from gsi_lightning.sources.source import WALK_SUFFIXES, Clip, Label, Request, Source, walk_tree

SPLITS = ("train", "gallery", "probe", "test")


class Folder(Source, Conventions):
    def conventions(self) -> Conventions:
        return Conventions(**self.model_dump(exclude={"root"}))

    def clips(self, request: Request) -> list[Clip]:
        root, conventions = self.folder(), self.conventions()
        manifest = next((p for p in root.iterdir() if p.name.lower() == "manifest.csv"), None)
        walks = read_manifest(manifest) if manifest else natsorted(_found_under(root))
        if not walks:
            raise InputError(
                f"{root} holds no walks; lay it out as <subject>/<walk>.<ext> or add a manifest.csv"
            )
        # `walk.mp4` and `walk.csv` are told apart by their endings.
        repeated = Counter(label[:3] for _, label in walks)
        clips = []
        for path, label in walks:
            if repeated[label[:3]] > 1:
                label = label._replace(walk=Path(os.path.relpath(path, root)).as_posix())
            clips.append(Clip(path, self.reader_for(path, conventions, request), label))
        return clips


def _found_under(root: Path) -> Iterator[tuple[Path, Label]]:
    for folder, names in walk_tree(root):
        if folder == root:
            continue
        subject, *below = folder.relative_to(root).parts
        if below and any(map(is_image, names)):
            yield folder, Label(subject, "/".join(below))
        for path in map(folder.joinpath, names):
            if path.suffix.lower() in WALK_SUFFIXES:
                yield path, Label(subject, "/".join([*below, path.stem]))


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
