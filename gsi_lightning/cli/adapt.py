"""`gsi adapt`: a model for another sensor, from walks without names."""

from pathlib import Path

from pydantic import Field

from gsi_lightning.cli.arguments import ReadingOptions, fail_for, parse_args
from gsi_lightning.errors import InputError
from gsi_lightning.outputs import check_replaceable
from gsi_lightning.recognition import builtin
from gsi_lightning.recognition.batch import use_files, walk_files
from gsi_lightning.recognition.model import MIN_ADAPTING_WALKS, SAVED_MARK, load_model


class AdaptOptions(ReadingOptions):
    paths: list[Path] = Field(min_length=1)
    """The files or folders of eight or more walks from the new sensor, given without a key."""
    checkpoint: Path
    """The checkpoint or the run's folder of the model to adapt."""
    out: Path = Path("adapted.ckpt")
    """The checkpoint to write."""


def main(args: list[str]) -> None:
    options = parse_args(AdaptOptions, args)
    if builtin.is_named(options.checkpoint):
        raise InputError("the built-in model adapts to its gallery by itself; go on to gsi enroll")
    check_replaceable([options.out], SAVED_MARK)  # Reading the walks can take long.
    workers = options.start_computing()
    model = load_model(options.checkpoint, plugins=options.plugins)
    reader = model.reader(**options.reader_settings())
    files = use_files(
        lambda walk: (walk.recording.content(), model.extract(walk)),
        reader,
        list(walk_files(options.paths)),
        workers,
        one_person=False,
    )
    cycles = dict(walk for _, walk in files.walks)
    if len(cycles) < MIN_ADAPTING_WALKS:
        fail_for(files.errors)  # They are then the true cause.
    model.adapted_to_cycles(cycles).save(options.out)
    print(f"Wrote {options.out}, adapted to {len(cycles)} walks. It needs a gallery of its own.")
    fail_for(files.errors)
