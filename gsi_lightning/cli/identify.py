"""`gsi identify`: rank the enrolled people for each walk."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from gsi_lightning.cli.arguments import ReadingOptions, parse_args, walk_files
from gsi_lightning.cli.embedding import embed_files, fail_for
from gsi_lightning.recognition.gallery import MIN_COHORT, Gallery, Identification
from gsi_lightning.recognition.model import Model, load_model
from gsi_lightning.reporting.table import Table


class IdentifyOptions(ReadingOptions):
    paths: list[Path] = Field(min_length=1)
    checkpoint: Path
    gallery: Path
    top: PositiveInt = 3
    format: Literal["table", "json"] = "table"
    false_accept: float = Field(0.01, gt=0, lt=1)
    explain: Path | None = None


def main(args: list[str]) -> None:
    options = parse_args(IdentifyOptions, args)
    model = load_model(options.checkpoint)
    gallery = Gallery(options.gallery, model)
    gallery.identify_all([])  # An empty gallery is refused before any video is read.
    embedded, errors = embed_files(model, list(walk_files(options.paths)), options)
    results = gallery.identify_all(
        (walk for _, walk in embedded), options.false_accept, options.top
    )
    if options.format == "json":
        failed = [{"walk": str(p), "verdict": "error", "error": str(e)} for p, e in errors.items()]
        print(json.dumps([*map(_as_json, results), *failed], indent=2))
    elif results:
        _as_table(results, model, options).print()
    if options.explain:
        from gsi_lightning.recognition.explaining import explain

        for number, result in enumerate(results, 1):
            stem = re.sub(r"[^\w-]+", "-", Path(result.probe.name).name)[:80]
            explain(model, result, options.explain / f"{number:03}_{stem}.png")
    fail_for(errors)


def _as_json(result: Identification) -> dict[str, Any]:
    return {
        "walk": result.probe.name,
        "verdict": result.verdict,
        "person": result.person,
        "threshold": result.threshold,
        "ranking": [{"person": c.person, "similarity": c.similarity} for c in result.ranking],
    }


def _as_table(results: list[Identification], model: Model, options: IdentifyOptions) -> Table:
    rows = [
        [
            r.probe.name,
            r.person or r.verdict,
            *(f"{c.person} {c.similarity:.2f}" for c in r.ranking),
        ]
        for r in results
    ]
    header = ["Walk", "Answer", *(f"Rank {at + 1}" for at in range(len(results[0].ranking)))]
    note = (
        "Nothing says how similar a stranger may look. Train with validation=true, or enroll "
        f"{MIN_COHORT} people or more."
    )
    if (threshold := results[0].threshold) is not None:
        calibration = model.metadata.calibration
        basis = (
            f"{calibration.subjects} validation subjects" if calibration else "the enrolled people"
        )
        rate = f"{100 * options.false_accept:g}%"
        note = f"Threshold {threshold:.2f}, for {rate} false accepts, from {basis}."
    if model.metadata.recipe.get("synthetic"):
        note += " The model was trained on SYNTHETIC data."
    return Table("", f"Similarity to the people in {options.gallery}", header, rows, note)
