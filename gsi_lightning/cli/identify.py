"""`gsi identify`: rank the enrolled people for each walk."""

import json
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from gsi_lightning.cli.arguments import GalleryOptions, fail_for, parse_args
from gsi_lightning.recognition import named_video
from gsi_lightning.recognition.batch import use_files, walk_files
from gsi_lightning.recognition.gallery import FALSE_ACCEPT
from gsi_lightning.recognition.model import Model
from gsi_lightning.recognition.searching import Identification
from gsi_lightning.recognition.walk import Walk
from gsi_lightning.reporting.table import Table


class IdentifyOptions(GalleryOptions):
    paths: list[Path] = Field(min_length=1)
    """The files or folders of the walks to identify. They are given without a key."""
    top: PositiveInt = 3
    """How many candidates to show for each walk."""
    format: Literal["table", "json"] = "table"
    """How to print the answers."""
    false_accept: float = Field(FALSE_ACCEPT, gt=0, lt=1)
    """The share of strangers' walks that may be given a name. It decides the threshold."""
    threshold: float | None = None
    """The similarity at which a walk is given a name, in place of `false_accept`."""
    closed_set: bool = False
    """Whether every walker is known to be enrolled. The best candidate is then always named."""
    adapt: bool = True
    """Whether embeddings are adapted to the enrolled walks before they are compared."""
    explain: Path | None = None
    """A folder for pictures that show why each walk resembles its best candidate."""
    video: Path | None = None
    """A folder for a copy of each video, with the answers drawn on it."""


def main(args: list[str]) -> None:
    options = parse_args(IdentifyOptions, args)
    workers = options.start_computing()
    gallery = options.open_gallery(options.adapt)
    identify = partial(
        gallery.identify_all,
        false_accept=options.false_accept,
        top=options.top,
        threshold=options.threshold,
        closed_set=options.closed_set,
    )
    identify([])  # An empty gallery or a wrong setting is refused before any video is read.
    model, reader = gallery.model, gallery.reader(**options.reader_settings())
    paths = list(walk_files(options.paths))
    videos = named_video.outputs(paths, options.video) if options.video else {}
    files = use_files(
        lambda walk: (walk, model.embed_walk(walk)), reader, paths, workers, one_person=False
    )
    walks = [walk for _, (walk, _) in files.walks]
    probes = [probe for _, (_, probe) in files.walks]
    results = identify(probes)

    if options.format == "json":
        failed = [
            {"walk": str(path), "verdict": "error", "error": str(error)}
            for path, error in files.errors.items()
        ]
        print(json.dumps([*map(_as_json, walks, results, strict=True), *failed], indent=2))
    elif results:
        _as_table(walks, results, model, options).print()
    if options.explain:
        from gsi_lightning.recognition.explaining import explain_all

        explain_all(model, results, options.explain, reader)
    answers: dict[Path, list[tuple[Walk, Identification]]] = {}
    for (path, (walk, _)), result in zip(files.walks, results, strict=True):
        answers.setdefault(path, []).append((walk, result))
    for path in videos.keys() & answers.keys():
        named_video.save(videos[path], path, reader.reading.conventions, answers[path])
    fail_for(files.errors)


def _as_json(walk: Walk, result: Identification) -> dict[str, Any]:
    start, end = walk.span
    return {
        "walk": result.probe.name,
        "track": walk.track,
        "start": round(start, 3),
        "end": round(end, 3),
        "cycles": result.probe.cycles,
        "verdict": result.verdict,
        "person": result.person,
        "advice": result.advice,
        "threshold": result.threshold,
        "ranking": [
            {"person": each.person, "similarity": each.similarity} for each in result.ranking
        ],
    }


def _as_table(
    walks: list[Walk], results: list[Identification], model: Model, options: IdentifyOptions
) -> Table:
    rows = []
    for walk, result in zip(walks, results, strict=True):
        ranking = [f"{each.person} {each.similarity:.2f}" for each in result.ranking]
        cycles = str(result.probe.cycles or "no whole cycle")
        seconds = " to ".join(f"{time:.1f}" for time in walk.span)
        rows.append(
            [walk.name, walk.track, seconds, cycles, result.person or result.verdict, *ranking]
        )
    first = results[0]
    ranks = [f"Rank {at + 1}" for at in range(len(first.ranking))]

    notes = []
    if options.closed_set:
        notes.append("This is a closed set: a stranger would get a name too.")
    elif options.threshold is not None:
        notes.append(f"Threshold {options.threshold:g}, as given; it promises no rate.")
    elif first.threshold is not None:
        rate = f"{100 * options.false_accept:g}%"
        basis = first.calibrated_on
        notes.append(f"Threshold {first.threshold:.2f}, for {rate} false accepts, from {basis}.")
    notes += dict.fromkeys(f"Undecided: {each.advice}" for each in results if each.advice)
    if first.distance == "euclidean":
        notes.append("Similarity is minus the Euclidean distance.")
    if model.metadata.recipe.get("synthetic"):
        notes.append("The model was trained on SYNTHETIC data.")
    title = f"Similarity to the people in {options.gallery}"
    return Table(
        "", title, ["Walk", "Track", "Seconds", "Cycles", "Answer", *ranks], rows, "\n".join(notes)
    )
