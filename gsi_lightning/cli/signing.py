"""Files to signatures, for `gsi enroll` and `gsi identify`. A bad file stops no other."""

import logging
from collections.abc import Sequence
from pathlib import Path

from gsi_lightning.cli.hardware import cores
from gsi_lightning.cli.words import Reading
from gsi_lightning.errors import InputError
from gsi_lightning.recognition.model import Model, Signature

log = logging.getLogger(__name__)


def sign_files(
    model: Model, paths: Sequence[Path], options: Reading
) -> tuple[list[tuple[Path, Signature]], dict[Path, InputError]]:
    """Also returns why some files gave no walk at all."""
    reader = model.reader(**options.reader_settings())
    signed, errors = [], {}
    for walks, path in zip(reader.read_many(paths, cores()), paths, strict=True):
        if isinstance(walks, InputError):
            errors[path] = walks
            continue
        failed = []
        for walk in walks:
            try:
                signed.append((path, model.signature(walk)))
            except InputError as error:
                failed.append(error)
        if len(failed) == len(walks):
            errors[path] = failed.pop()
        for problem in failed:
            log.info("Skipped %s", problem)
    return signed, errors


def fail_for(errors: dict[Path, InputError]) -> None:
    if errors:
        *others, last = errors.values()
        for error in others:
            log.error("error: %s", error)
        raise last
