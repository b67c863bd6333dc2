"""Files to embeddings, for `gsi enroll` and `gsi identify`. A bad file stops no other."""

import logging
from collections.abc import Sequence
from pathlib import Path

from gsi_lightning.cli.arguments import ReadingOptions
from gsi_lightning.cli.hardware import cores
from gsi_lightning.errors import InputError
from gsi_lightning.recognition.model import Model, WalkEmbedding

log = logging.getLogger(__name__)


def embed_files(
    model: Model, paths: Sequence[Path], options: ReadingOptions
) -> tuple[list[tuple[Path, WalkEmbedding]], dict[Path, InputError]]:
    """Also returns why some files gave no walk at all."""
    reader = model.reader(**options.reader_settings())
    embedded, errors = [], {}
    for walks, path in zip(reader.read_many(paths, cores()), paths, strict=True):
        if isinstance(walks, InputError):
            errors[path] = walks
            continue
        failed = []
        for walk in walks:
            try:
                embedded.append((path, model.embed_walk(walk)))
            except InputError as error:
                failed.append(error)
        if len(failed) == len(walks):
            errors[path] = failed.pop()
        for problem in failed:
            log.info("Skipped %s", problem)
    return embedded, errors


def fail_for(errors: dict[Path, InputError]) -> None:
    if errors:
        *others, last = errors.values()
        for error in others:
            log.error("error: %s", error)
        raise last
