"""Finding the walks in a user's folders, and reading their labels from where they lie."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from natsort import natsorted

from gsi_lightning.errors import InputError
from gsi_lightning.names import name_key
from gsi_lightning.sources.datasets import manifest
from gsi_lightning.sources.formats.conversions import CONVERSIONS
from gsi_lightning.sources.formats.frame_files import frame_files
from gsi_lightning.sources.formats.images import is_image
from gsi_lightning.sources.formats.pose_json import JSON_TOOLS, holds_poses
from gsi_lightning.sources.formats.skeleton_tables import TABLE_SUFFIXES
from gsi_lightning.sources.labels import condition_of, unify
from gsi_lightning.sources.source import WALK_SUFFIXES, Label, walk_tree

log = logging.getLogger(__name__)

Place = tuple[str, ...]
"""A walk's folders below the root, and then its name without an ending."""
MIN_SILHOUETTES = 5  # Fewer images in a folder are thumbnails or the like.
MAX_NOTE_BYTES = 2**14
UNREAD = CONVERSIONS | {".json": f"it is not the JSON of {JSON_TOOLS}; see docs/pose_files.md"}
MIN_VIEW_STEP = 10  # degrees; numbers that lie closer together count walks
NOTE_NAME = re.compile(r"notes?|readme|info|meta|log|licen[cs]e|consent|comments?")
ANGLE = re.compile(r"(?:view|angle)?[-_ ]?(\d{1,3}) ?(?:°|deg|degrees)?")
NAMED_VIEW = re.compile(r"(view|cam|camera)[-_ ]?\w{1,3}|side|front|frontal|back|rear|oblique")
# What people call the folders that divide one person's walks.
SESSION = re.compile(
    r"(day|session|sess?|take|trial|visit|week|walk|run|rec|recording|cam|camera|view|clip|seq)s?"
    r"[-_ ]?(\d+|[a-z])?|(nm|bg|cl)-\d+|.*(\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.]\d{4}).*"
    r"|20\d\d[01]\d[0-3]\d|(mon|tues|wednes|thurs|fri|satur|sun)day|morning|afternoon|evening"
    r"|normal|coat|bag|fast|slow|indoors?|outdoors?|side|front|back|videos?"
    r"|train|test|gallery|probes?"
)


def labelled_walks(root: Path) -> list[manifest.Listed]:
    """The walks that a `manifest.csv` lists, or else those laid out as `<subject>/<walk>`."""
    listing = manifest.find_manifest(root)
    if listing:
        return manifest.read_manifest(listing)
    found = walks_under(root)
    # The one folder in a root may as well be an estimator's output, such as `labels`.
    if len(found) == 1 and found[0].is_dir() and root in (found[0], found[0].parent):
        raise InputError(
            f"{found[0]} holds the frames of a walk, and a dataset has a folder for each person; "
            "move it to <subject>/<walk>/ and give the folder above the subjects or, to enroll "
            "one person, add person=NAME"
        )
    paths = [path for path in found if _has_subject(path, root)]
    if not paths:
        problem = "holds no walks in folders of people" if found else "holds no walks"
        raise InputError(
            f"{root} {problem}; lay it out as <subject>/<walk>.<ext> or add a manifest.csv"
        )
    for path in natsorted(set(found) - set(paths)):
        log.info("Left out %s, which is in no subject's folder", path)
    places = [_place(path, root) for path in paths]
    _check_level(root, places)
    view_level = _view_level(places)
    labels = unify([_label(place, view_level) for place in places])
    return list(map(manifest.Listed, paths, labels, strict=True))


def walks_under(root: Path) -> list[Path]:
    """Files of walks, and folders that have a file for each frame."""
    found, unread = [], []
    for folder, names in walk_tree(root):
        frames = {name for series in frame_files(folder, names).values() for name in series}
        if frames or sum(map(is_image, names)) >= MIN_SILHOUETTES:
            found.append(folder)
        for name in names:
            if name in frames or name.lower() == manifest.NAME:
                continue
            path = folder / name
            if _is_walk_file(path):
                found.append(path)
            elif path.suffix.lower() in UNREAD:
                unread.append(path)
    if unread and not found:
        path = min(unread, key=lambda path: (path.suffix.lower() == ".json", path))
        raise InputError(
            f"{root} holds no walks that can be read; {path}: {UNREAD[path.suffix.lower()]}"
        )
    return natsorted(found)


def is_session(name: str) -> bool:
    return bool(SESSION.fullmatch(name_key(name)))


def _has_subject(path: Path, root: Path) -> bool:
    """Files of frames carry the name of their walk, so they may lie in the subject's own folder."""
    depth = len(path.relative_to(root).parts)
    return depth > 1 or (depth == 1 and path.is_dir() and bool(frame_files(path)))


def _is_walk_file(path: Path) -> bool:
    """Notes have the endings of tables. A walk that is empty or cut short still counts as one."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES and suffix != ".json":
        return suffix in WALK_SUFFIXES
    try:
        if suffix == ".json":
            return holds_poses(path)
        if path.stat().st_size > MAX_NOTE_BYTES:
            return True
        text = path.read_bytes().replace(b"\0", b"").lower()  # UTF-16 has a zero in each letter.
    except OSError:
        return True  # Its reader will say why it cannot be opened.
    if not text.strip():
        return not NOTE_NAME.match(path.stem.lower())
    names_a_coordinate = re.search(rb"[a-z\d][_. ][xy]\s*([,;\t|(\[\"]|$)|\bx[,;\t ]+y\b", text)
    decimals = len(re.findall(rb"\d[.,]\d", text))
    numbers = len(re.findall(rb"\d+", text))
    return bool(names_a_coordinate or decimals > 30 or numbers > 300)


def _place(path: Path, root: Path) -> Place:
    *folders, name = path.relative_to(root).parts
    if not path.is_dir():
        return *folders, path.stem
    if name == "labels" and len(folders) > 1:  # Ultralytics adds this folder to the walk's own.
        return tuple(folders)
    return *(folders or [name]), name


def _label(place: Place, view_level: int | None) -> Label:
    subject, *names = place
    view = ""
    if view_level is not None:
        given = place[view_level]
        angle = ANGLE.fullmatch(given.lower())
        view = angle[1] if angle else given
        del names[view_level - 1]
        if len(names) > 1 and names[-1] == given:  # OpenGait names a file after its view.
            names.pop()
    walk = "/".join(names)
    return Label(subject, walk, view, condition_of(walk) if view else "")


def _view_level(places: Sequence[Place]) -> int | None:
    """Which part of the places is a view, as in `<subject>/<walk>/<view>`."""
    if min(map(len, places)) < 3:
        return None
    for level in (2, 1):
        names = {place[level].lower() for place in places}
        if len(names) > 1 and (_are_angles(names) or all(map(NAMED_VIEW.fullmatch, names))):
            return level
    return None


def _are_angles(names: set[str]) -> bool:
    matches = [ANGLE.fullmatch(name) for name in names]
    angles = sorted({int(match[1]) for match in matches if match})
    if not all(matches) or len(angles) < 2:
        return False
    return bool(angles[-1] <= 360 and np.diff(angles).min() >= MIN_VIEW_STEP)


def _check_level(root: Path, places: Sequence[Place]) -> None:
    """Refuse a root that lies above or below the folders of the people."""
    subfolders = defaultdict(set)
    for top, second, *rest in places:
        subfolders[top].add(second if rest else "")
    if all(map(is_session, subfolders)):
        raise InputError(
            f"the folders in {root}, such as {min(subfolders)}, do not look like people; give the "
            "folder whose subfolders are the people, or say whose walks they are in a "
            "manifest.csv or, to enroll one person, with person=NAME"
        )
    owners = Counter(name for names in subfolders.values() for name in names)
    for top, names in subfolders.items():
        # One person's folders are called after days or conditions, which other people share.
        own = [name for name in names if owners[name] == 1 and not _divides_walks(name, top)]
        if len(own) > 1 and len(own) == len(names):
            raise InputError(
                f"{root / top} would be one person, but its folders look like people, such as "
                f"{' and '.join(natsorted(own)[:2])}; give {root / top} itself, or say whose walks "
                "they are in a manifest.csv or, to enroll one person, with person=NAME"
            )


def _divides_walks(name: str, person: str) -> bool:
    return not name or is_session(name) or name_key(name).startswith(name_key(person) + "_")
