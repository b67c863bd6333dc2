"""A copy of a video in which each walker carries the answer of `identify`."""

from collections.abc import Sequence
from pathlib import Path

from gsi_lightning.errors import InputError
from gsi_lightning.outputs import check_replaceable, safe_name
from gsi_lightning.recognition.searching import Identification
from gsi_lightning.recognition.walk import Walk
from gsi_lightning.sources.formats.timing import Timing
from gsi_lightning.sources.video.reader import VIDEO_SUFFIXES


def outputs(paths: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Where the copy of each video among `paths` goes. It is checked before any is read."""
    from gsi_lightning.reporting.pictures import PICTURE_MARK

    videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
    if not videos:
        raise InputError("video= draws on videos, but none of the walks is one; leave it out")
    copies = {}
    for number, path in enumerate(videos, 1):
        copies[path] = folder / f"{number:03}_{safe_name(path.stem)}.mp4"
    check_replaceable(copies.values(), PICTURE_MARK, "video")
    return copies


def save(
    out: Path, source: Path, timing: Timing, answers: Sequence[tuple[Walk, Identification]]
) -> None:
    # These take long to import, and most calls of `identify` write no video.
    from gsi_lightning.reporting.overlay import save_overlay
    from gsi_lightning.sources.video.decoding import Video

    walks = [(_label(walk, result), walk.recording) for walk, result in answers]
    save_overlay(out, Video(source, timing), walks)


def _label(walk: Walk, result: Identification) -> str:
    """A candidate who is no sure match is shown as a question."""
    guess = f"{result.ranking[0].person}?" if result.verdict == "undecided" else result.verdict
    return f"{walk.track}: {result.person or guess}"
