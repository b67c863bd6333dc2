"""`gsi render`: what the model sees in one file."""

from pathlib import Path

from pydantic import Field

from gsi_lightning.cli.arguments import ReadingOptions, parse_args
from gsi_lightning.recognition.preview import PreviewOptions, preview
from gsi_lightning.recognition.walks import WalkReader
from gsi_lightning.sources.reading import Reading


class RenderOptions(ReadingOptions, PreviewOptions):
    paths: list[Path] = Field(min_length=1, max_length=1)
    out: Path | None = None


def main(args: list[str]) -> None:
    options = parse_args(RenderOptions, args)
    options.start_computing()
    (path,) = options.paths
    out = options.out or Path("runs", "render", path.stem)
    reader = WalkReader.of(Reading(), **options.reader_settings())
    counts = preview(path, reader, out, options)
    summary = f"{sum(counts)} cycles in {len(counts)} walks"
    if 0 in counts:
        summary += f", {counts.count(0)} of them with steps but no whole cycle"
    print(f"{summary}; the pictures are in {out}")
