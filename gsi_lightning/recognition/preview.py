"""Pictures of what a model would see in one file."""

import logging
from pathlib import Path

import numpy as np

from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.extraction import CycleExtractor, CycleOptions, Extraction
from gsi_lightning.data.stretches import find_stretches, with_silhouettes
from gsi_lightning.errors import InputError
from gsi_lightning.outputs import check_replaceable, remove_marked
from gsi_lightning.recognition.walks import Walk, WalkReader
from gsi_lightning.rendering.gei import Gei
from gsi_lightning.rendering.gsi import DrawingOptions, GsiJoints, GsiLines, Pixels
from gsi_lightning.reporting import animations, figures
from gsi_lightning.reporting.overlay import save_overlay
from gsi_lightning.reporting.pictures import PICTURE_MARK, Rgb
from gsi_lightning.skeleton import topology
from gsi_lightning.sources.video.decoding import Video

log = logging.getLogger(__name__)

FILES = ("pose.mp4", "tracks.png", "cycles.png", "aligned.gif", "templates.png")
MAX_ROWS = 8


class PreviewOptions(DrawingOptions, CycleOptions):
    radius: Pixels = GsiJoints().radius
    """The radius in pixels of the discs in GSI-Joints."""
    thickness: Pixels = GsiLines().thickness
    """The thickness in pixels of the lines in GSI-Lines."""


def preview(
    path: Path, reader: WalkReader, out: Path, options: PreviewOptions
) -> list[tuple[Walk, int]]:
    """Write the pictures into `out`. Returns each usable walk with its number of whole cycles."""
    _clear(out, path)
    (walks,) = reader.read_many([path], workers=1)
    if isinstance(walks, InputError):
        raise walks
    extractions = [_extract(walk, options) for walk in walks]
    errors = [each for each in extractions if isinstance(each, InputError)]
    found = [
        (walk, each)
        for walk, each in zip(walks, extractions, strict=True)
        if isinstance(each, Extraction)
    ]
    seen = [walk for walk in walks if len(walk.recording.time)]
    if seen and seen[0].recording.pixels is not None:
        video = Video(path, reader.reading.conventions)
        numbered = [(f"track {walk.track}", walk.recording) for walk in seen]
        save_overlay(out / "pose.mp4", video, numbered)
    if len({walk.track for walk in seen}) > 1:
        figures.save_tracks(out / "tracks.png", list(map(_path_across, seen)))
    if seen and seen[0].recording.energy is None:
        _save_cycles(out / "cycles.png", seen, {walk.name: each for walk, each in found})
    for error in errors if found else errors[:-1]:
        log.info("%s", error)
    if not found:
        raise InputError(f"{errors[-1]}" + (f" (what was seen of it is in {out})" if seen else ""))

    best = min((each for _, each in found), key=lambda each: each.partial)
    if "joints" in (best.cycles.dtype.names or ()):
        animations.save_aligned(out / "aligned.gif", to_tensors(best.disjoint))
    rows = {_title(walk, each): _templates(each, options) for walk, each in found[:MAX_ROWS]}
    figures.save_templates(out / "templates.png", rows)
    return [(walk, 0 if each.partial else len(each.disjoint)) for walk, each in found]


def _clear(out: Path, source: Path) -> None:
    """Remove the last clip's pictures first, so that none is left if this one fails."""
    outputs = [out / name for name in FILES]
    if any(each.exists() and source.exists() and each.samefile(source) for each in outputs):
        raise InputError(f"{source} would be replaced; choose another place with out=PATH")
    check_replaceable(outputs, PICTURE_MARK)
    remove_marked(outputs, PICTURE_MARK)


def _extract(walk: Walk, options: PreviewOptions) -> Extraction | InputError:
    settings = options.model_dump(include=set(CycleOptions.model_fields))
    try:
        return walk.extract(CycleExtractor(needs=walk.recording.modalities, **settings))
    except InputError as error:
        return error


def _save_cycles(path: Path, walks: list[Walk], extractions: dict[str, Extraction]) -> None:
    traces, spans = [], [np.zeros((0, 2))]
    for walk in walks:
        stretches, _ = find_stretches(with_silhouettes(walk.recording))
        traces += [stretch.strides.trace for stretch in stretches]
        extraction = extractions.get(walk.name)
        if extraction and not extraction.partial:
            spans.append(extraction.disjoint["span"] + walk.recording.time[0])
    figures.save_cycles(path, traces, np.concatenate(spans))


def _path_across(walk: Walk) -> tuple[str, np.ndarray, np.ndarray]:
    """Its track, its times, and how far to the right the walker is at each."""
    recording = walk.recording
    points = recording.points if recording.pixels is None else recording.pixels
    assert points is not None
    joints, _ = topology.to_gsi17(points, np.zeros(points.shape[:2], bool), recording.layout)
    return walk.track, recording.time, joints[:, topology.HIP_CENTER, 0]


def _title(walk: Walk, extraction: Extraction) -> str:
    name = Path(walk.name).name
    if walk.recording.person:
        name += f", track {walk.track}"
    return f"{name} (no whole cycle)" if extraction.partial else name


def _templates(extraction: Extraction, options: PreviewOptions) -> dict[str, Rgb | str]:
    """Of the middle cycle."""
    records = extraction.disjoint
    cycle = to_tensors(records[[len(records) // 2]])
    drawing = options.model_dump(include=set(DrawingOptions.model_fields))
    representations = {
        "GSI-Joints": GsiJoints(radius=options.radius, **drawing),
        "GSI-Lines": GsiLines(thickness=options.thickness, **drawing),
        "GEI": Gei(canvas=options.canvas),
    }
    available = {"skeleton": "joints" in cycle, "silhouette": "energy" in cycle}
    return {
        title: draw.picture(draw(cycle)[0]) if available[draw.needs] else f"needs {draw.needs}s"
        for title, draw in representations.items()
    }
