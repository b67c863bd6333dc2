"""`key=value` arguments and paths, for the commands that need no config groups."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_origin

from pydantic import PositiveInt

from gsi_lightning.errors import InputError
from gsi_lightning.settings import Settings, parse

if TYPE_CHECKING:
    from gsi_lightning.recognition.gallery import Gallery

log = logging.getLogger(__name__)


class CommonOptions(Settings):
    """Every command takes these, so that a script can pass them to all."""

    paths: list[Path] = []
    """The files or folders to read. They are given without a key."""
    workers: PositiveInt | None = None
    """The number of processes that read videos. By default there is one for each core."""
    threads: PositiveInt | None = None
    """The number of torch's threads."""
    cache_dir: Path | None = None
    """The cache's folder, which holds the pose model and any poses that training has cached."""
    plugins: list[str] = []
    """Modules or `.py` files to import, so that a checkpoint may use their classes."""


class ReadingOptions(CommonOptions):
    """For a command that reads walks."""

    data: dict[str, Any] = {}
    """How to read skeleton files, in the keys of `data=folder`, such as `data.fps=60`. By default
    they are read as the model's training data was."""
    pose_model: str | None = None
    """MediaPipe's model: `full`, or the path of a bundle. By default the checkpoint's own."""
    pose_estimator: str | None = None
    """What finds the joints in videos, as `MODULE.CLASS`. By default the checkpoint's own."""
    track: str | None = None
    """Which person to take from each file that shows several. `gsi render` lists the tracks."""

    def reader_settings(self) -> dict[str, Any]:
        keys = {"pose_model", "pose_estimator", "track", "cache_dir"}
        return self.data | self.model_dump(include=keys, exclude_none=True)

    def start_computing(self) -> int:
        """Apply `threads`, and return the number of workers."""
        import torch

        from gsi_lightning.data.workers import cores

        if self.threads:
            torch.set_num_threads(self.threads)
        return self.workers or cores()


class GalleryOptions(ReadingOptions):
    gallery: Path
    """The file of enrolled people. The first enrolment creates it."""
    checkpoint: Path | None = None
    """A checkpoint or a run's folder. By default the built-in model is used."""

    def open_gallery(self, adapt: bool = True) -> Gallery:
        # Listing and removing people are quick because they never import torch.
        from gsi_lightning.recognition import builtin
        from gsi_lightning.recognition.gallery import Gallery
        from gsi_lightning.recognition.model import load_model

        if self.checkpoint is None or builtin.is_named(self.checkpoint):
            return Gallery(self.gallery, adapt=adapt)
        return Gallery(self.gallery, load_model(self.checkpoint, plugins=self.plugins), adapt)


def split_args(kind: type[Settings], args: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each argument's key and value, in order. The key of a bare path is `paths`."""
    for arg in args:
        key, equals, value = arg.partition("=")
        is_setting = key.partition(".")[0] in kind.model_fields
        if equals and (is_setting or not (os.sep in key or os.path.exists(arg))):
            yield key, value
        else:
            yield "paths", arg


def parse_args[Parsed: Settings](kind: type[Parsed], args: Sequence[str]) -> Parsed:
    """Values stay text until the schema reads them, so that `person=007` keeps its zeros."""
    lists = [
        key for key, field in kind.model_fields.items() if get_origin(field.annotation) is list
    ]
    values: dict[str, Any] = {}
    given: dict[str, str] = {}
    for key, value in split_args(kind, args):
        group, dot, name = key.partition(".")
        if key in ("person", "remove") and key in lists:  # A name is taken as it is typed.
            values.setdefault(key, []).append(value)
        elif key in lists:
            items = _items(value) if key in ("plugins", "names") else [os.path.expanduser(value)]
            values.setdefault(key, []).extend(items)
        elif given.setdefault(key, value) != value:
            raise InputError(
                f"{key} is given twice, as {given[key]} and {value}; it holds for the whole "
                "command, so run one command for each"
            )
        elif dot and isinstance(values.setdefault(group, {}), dict):
            values[group][name] = _items(value) if value.startswith("[") else _scalar(value)
        else:
            values[key] = _scalar(value)
    return parse(kind, values)


def fail_for(errors: Mapping[Path, InputError]) -> None:
    """Show each error, and end the command with the last."""
    if errors:
        *others, last = errors.values()
        for error in others:
            log.error("error: %s", error)
        raise last


def _items(value: str) -> list[str]:
    """Those of `a,b` or `[a,b]`. An item in quotes may hold a comma."""
    found = re.findall(r"""\s*(?:'([^']*)'|"([^"]*)"|([^,]+))""", value.strip("[]"))
    return [item for item in ("".join(forms).strip() for forms in found) if item]


def _scalar(value: str) -> str | None:
    return None if value == "null" else os.path.expanduser(value)
