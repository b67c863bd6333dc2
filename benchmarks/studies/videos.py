"""Cutting KTH's passes out of their clips, writing new videos, and reading those as users do."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8

import gsi_lightning as gsi
from benchmarks.studies.walks import clips_of_half
from gsi_lightning.recognition.walk import of_main_walker

Image = UInt8[np.ndarray, "row column 3"]
FPS = 25
MARGIN = 12  # frames before and after a pass, in which the walker enters and leaves


@dataclass(frozen=True)
class Pass:
    """One crossing of the picture. Its frames count from 1, as in KTH's list of passes."""

    clip: gsi.Clip
    first: int
    last: int

    def images(self) -> list[Image]:
        start = max(0, self.first - 1 - MARGIN)
        with av.open(str(self.clip.path)) as video:
            frames = islice(video.decode(video=0), start, self.last + MARGIN)
            return [frame.to_ndarray(format="rgb24") for frame in frames]


def held_out_clips(root: str) -> list[gsi.Clip]:
    """Those of subjects 13 to 25. The rules for tracks were chosen on the others."""
    return clips_of_half(gsi.dataset("kth", root=root))


def passes_in(clips: Iterable[gsi.Clip]) -> list[Pass]:
    passes = []
    for clip in clips:
        if not clip.reader.passes:
            raise gsi.InputError(f"the passes of {clip.path} are unknown; add 00sequences.txt")
        passes += [Pass(clip, first, last) for first, last in clip.reader.passes]
    return passes


def write_video(path: Path, images: Iterable[Image]) -> None:
    with av.open(str(path), "w") as video:
        # More threads would encode differently from one machine to the next.
        options = {"crf": "18", "preset": "ultrafast", "threads": "1"}
        stream = video.add_stream("libx264", FPS, options=options)
        for number, image in enumerate(images):
            if number == 0:
                stream.height, stream.width = image.shape[:2]
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        video.mux(stream.encode())


def enrolled_walks(path: Path) -> list[gsi.Walk]:
    """The walks that `gsi enroll` takes from a video. There are none if it refuses the file."""
    try:
        walks = of_main_walker(gsi.read_walks(path))
    except gsi.InputError:
        return []
    usable = []
    for walk in walks:
        with suppress(gsi.InputError):
            walk.cycles(partial=True)
            usable.append(walk)
    return usable
