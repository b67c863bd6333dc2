"""`key=value` args and paths, for the commands that need no config groups."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gsi_lightning.errors import InputError
from gsi_lightning.settings import Parsed, Settings, parse


class ReadingOptions(Settings):
    """For a command that reads walks."""

    paths: list[Path] = []
    data: dict[str, Any] = {}
    pose_model: str | None = None
    cache_dir: Path | None = None

    def reader_settings(self) -> dict[str, Any]:
        return self.data | self.model_dump(include={"pose_model", "cache_dir"}, exclude_none=True)


def parse_args(kind: type[Parsed], args: Sequence[str]) -> Parsed:
    """Values stay text until the schema reads them, so that `person=007` keeps its zeros."""
    values: dict[str, Any] = {}
    for arg in args:
        key, equals, value = arg.partition("=")
        group, dot, name = key.partition(".")
        if not equals or (
            group not in kind.model_fields and (os.sep in key or os.path.exists(arg))
        ):
            values.setdefault("paths", []).append(os.path.expanduser(arg))
        elif dot:
            listed = [item.strip() for item in value[1:-1].split(",")]
            values.setdefault(group, {})[name] = listed if value.startswith("[") else value
        else:
            values[key] = os.path.expanduser(value)
    return parse(kind, values)


def walk_files(paths: Sequence[Path]) -> Iterator[Path]:
    """The paths, with each folder that is not itself a walk replaced by the walks in it."""
    from gsi_lightning.sources.datasets.folder import walks_under

    for path in paths:
        if not (found := walks_under(path) if path.is_dir() else [path]):
            raise InputError(f"{path} holds no walks")
        yield from found
