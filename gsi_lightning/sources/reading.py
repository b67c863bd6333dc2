"""How a model's training data was read. A checkpoint holds this, and reads new files alike."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gsi_lightning.registry import ClassConfig, build, describe
from gsi_lightning.settings import Settings, parse
from gsi_lightning.sources.formats.conventions import Conventions
from gsi_lightning.sources.recording import Reader
from gsi_lightning.sources.source import Clip, Request, Source, default_reader


class Reading(Settings):
    conventions: Conventions = Conventions()
    readers: dict[str, ClassConfig] = {}
    """The readers that are not the default ones, by the ending of the files that they read."""

    @classmethod
    def of(cls, source: Source, clips: Iterable[Clip]) -> Reading:
        own = {
            clip.reader.ending or clip.path.suffix.lower(): clip.reader
            for clip in clips
            if not clip.reader.is_ours()
        }
        readers = {suffix: describe(Reader, "reader", reader) for suffix, reader in own.items()}
        return cls(conventions=source.conventions(), readers=readers)

    def for_new_files(self, settings: Mapping[str, Any]) -> Reading:
        """The same, but for the `settings` that a user gives for the files at hand."""
        inherited = self.conventions.model_dump(exclude={"fps"})
        # The rate of the training files is only a guess for others, which may have a clock.
        inherited["default_fps"] = self.conventions.fps or self.conventions.default_fps
        if "up" in settings:
            inherited["away"] = None
        if "fps" in settings:
            inherited["speed"] = None
        conventions = parse(Conventions, inherited | dict(settings), "data")
        return self.model_copy(update={"conventions": conventions})

    def reader_for(self, path: Path, request: Request) -> Reader:
        suffix = path.suffix.lower()
        if suffix in self.readers:
            return build(Reader, f"the reader of {suffix} files", self.readers[suffix])
        return default_reader(path, self.conventions, request)
