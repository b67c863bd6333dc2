"""`gsi render`: what the model sees in one file."""

import logging
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from gsi_lightning.cli.arguments import ReadingOptions, parse_args
from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.extraction import CycleExtractor
from gsi_lightning.errors import InputError
from gsi_lightning.recognition.walks import Walk, WalkReader
from gsi_lightning.rendering.gei import Gei
from gsi_lightning.rendering.gsi import GsiJoints, GsiLines
from gsi_lightning.rendering.representation import Cycles, picture
from gsi_lightning.reporting import animations, figures
from gsi_lightning.reporting.pictures import Rgb
from gsi_lightning.skeleton import topology
from gsi_lightning.skeleton.alignment import Heading
from gsi_lightning.skeleton.projection import Scale
from gsi_lightning.sources.recording import Recording

log = logging.getLogger(__name__)

MAX_ROWS = 8


class RenderOptions(ReadingOptions):
    paths: list[Path] = Field(min_length=1, max_length=1)
    out: Path | None = None
    radius: float = Field(8, gt=0, le=1024)
    thickness: float = Field(8, gt=0, le=1024)
    heading: Heading = "auto"
    scale: Scale = "metric"
    occluded: Literal["keep", "drop"] = "keep"


def main(args: list[str]) -> None:
    options = parse_args(RenderOptions, args)
    path = options.paths[0]
    out = options.out or Path("runs", "render", path.stem)
    (walks,) = WalkReader.of(**options.reader_settings()).read_many([path], workers=1)
    if isinstance(walks, InputError):
        raise walks
    walks = [walk for walk in walks if len(walk.recording.time)]
    cycles = [_cycles(walk, options.heading) for walk in walks]
    found = [(walk, to_tensors(own)) for walk, own in zip(walks, cycles, strict=True) if len(own)]
    if walks and walks[0].recording.pixels is not None:
        animations.save_overlay(out / "pose.mp4", path, [walk.recording for walk in walks])
    if walks and walks[0].recording.energy is None:
        signals = [
            (r.time, _step_signal(r), own["span"] + r.time[0])
            for r, own in zip((walk.recording for walk in walks), cycles, strict=True)
        ]
        skeleton = "skeleton" in walks[0].recording.modalities
        figures.save_cycles(
            out / "cycles.png", "Ankles apart" if skeleton else "Area of the legs", signals
        )
    if not found:
        raise InputError(f"{path} gives no gait cycle; what was seen of it is in {out}")
    if "joints" in found[0][1]:
        animations.save_aligned(out / "aligned.gif", found[0][1])
    rows = {Path(walk.name).name: _templates(own, options) for walk, own in found[:MAX_ROWS]}
    figures.save_templates(out / "templates.png", rows)
    print(f"{sum(map(len, cycles))} cycles in {len(found)} walks; the pictures are in {out}")


def _cycles(walk: Walk, heading: Heading) -> np.ndarray:
    extractor = CycleExtractor(needs=walk.recording.modalities, heading=heading)
    try:
        return walk.extract(extractor).disjoint
    except InputError as error:
        log.info("%s", error)
        return np.zeros(0, extractor.dtype)


def _step_signal(recording: Recording) -> np.ndarray:
    if recording.points is None or recording.hidden is None:
        assert recording.silhouettes is not None
        return np.bitwise_count(recording.silhouettes[:, -34:]).sum(axis=(1, 2))
    joints, _ = topology.to_gsi17(recording.points, recording.hidden, recording.layout)
    return np.linalg.norm(np.subtract(*joints[:, topology.ANKLES].swapaxes(0, 1)), axis=-1)


def _templates(cycles: Cycles, options: RenderOptions) -> dict[str, Rgb | str]:
    """Of the middle cycle."""
    drawing = options.model_dump(include={"scale", "occluded"})
    representations = {
        "GSI-Joints": GsiJoints(radius=options.radius, **drawing),
        "GSI-Lines": GsiLines(thickness=options.thickness, **drawing),
        "GEI": Gei(),
    }
    return {
        title: picture(draw(cycles)[len(cycles["seconds"]) // 2])
        if ("joints" if draw.needs == "skeleton" else "energy") in cycles
        else f"needs {draw.needs}s"
        for title, draw in representations.items()
    }
