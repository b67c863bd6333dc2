"""KTH's walking clips, by Schuldt, Laptev and Caputo. Each of a clip's passes is a walk."""

import re
from pathlib import Path

from gsi_lightning.errors import InputError
from gsi_lightning.sources.formats.timing import REAL_TIME
from gsi_lightning.sources.source import Clip, Label, Request, Source, files_under
from gsi_lightning.sources.video.reader import VIDEO_SUFFIXES

CLIP = re.compile(r"person(\d+)_walking_(d\d)", re.IGNORECASE)


class Kth(Source):
    """The walking videos of the KTH action dataset: 25 people in four scenarios."""

    def clips(self, request: Request) -> list[Clip]:
        root = self.folder()
        files = files_under(root)
        passes = {}
        for path in files:
            if path.name.lower() == "00sequences.txt":
                passes = read_passes(path)
        clips = []
        for path in files:
            match = CLIP.match(path.name)
            if match and path.suffix.lower() in VIDEO_SUFFIXES:
                ranges, scenario = passes.get(match[0].lower()), match[2].lower()
                parts = tuple(str(index + 1) for index in range(len(ranges or ())))
                label = Label(match[1], scenario, condition=scenario)
                clips.append(
                    Clip(path, request.video_reader(REAL_TIME, ranges), label, parts or ("",))
                )
        if not clips:
            raise InputError(f"{root} holds no KTH clips, such as person01_walking_d1_uncomp.avi")
        return clips


def read_passes(path: Path) -> dict[str, tuple[tuple[int, int], ...] | None]:
    """Each clip's frame ranges, from lines such as `person01_walking_d1 frames 1-75, 152-225`."""
    passes = {}
    for line in path.read_text(encoding="latin1").splitlines():
        match = CLIP.search(line)
        if match:
            ranges = tuple(
                (int(first), int(last)) for first, last in re.findall(r"(\d+)-(\d+)", line)
            )
            passes[match[0].lower()] = ranges or None
    return passes
