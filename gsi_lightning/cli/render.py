"""`gsi render`: what the model sees in one file."""

from pathlib import Path

from pydantic import Field

from gsi_lightning.cli.arguments import ReadingOptions, parse_args
from gsi_lightning.recognition.preview import PreviewOptions, preview
from gsi_lightning.recognition.walks import WalkReader
from gsi_lightning.sources.reading import Reading


class RenderOptions(ReadingOptions, PreviewOptions):
    paths: list[Path] = Field(min_length=1, max_length=1)
    """The one file or folder to show. It is given without a key."""
    out: Path | None = None
    """The folder for the pictures. By default it is under `runs/render/`."""


def main(args: list[str]) -> None:
    options = parse_args(RenderOptions, args)
    options.start_computing()
    (path,) = options.paths
    out = options.out or Path("runs", "render", path.stem)
    reader = WalkReader.of(Reading(), **options.reader_settings())
    walks = preview(path, reader, out, options)
    for walk, count in walks:
        if walk.recording.person:
            start, end = walk.span
            print(f"Track {walk.track}, {start:.1f} to {end:.1f} s: {count} cycles")
    counts = [count for _, count in walks]
    summary = f"{sum(counts)} cycles in {len(counts)} {'walk' if len(counts) == 1 else 'walks'}"
    if 0 in counts:
        summary += f", {counts.count(0)} of them with steps but no whole cycle"
    print(f"{summary}; the pictures are in {out}")
