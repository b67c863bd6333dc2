"""A source and its protocol, as the `data` config group describes them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from gsi_lightning.data.protocol import Protocol
from gsi_lightning.errors import InputError
from gsi_lightning.settings import build, explain
from gsi_lightning.sources.source import Clip, Request, Source


@dataclass(frozen=True)
class Dataset:
    name: str
    source: Source
    protocol: Protocol

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Dataset":
        rest = dict(config)
        name, rules = rest.pop("name"), rest.pop("protocol")
        # These two belong to the protocol, but users change them often enough to want them short.
        chosen = {key: rest.pop(key) for key in ("fold", "views") if key in rest}
        try:
            protocol = Protocol(**rules, **chosen)
        except ValidationError as error:
            where = error.errors()[0]["loc"]
            raise explain(
                error, "data.protocol" if where and where[0] in rules else "data"
            ) from error
        return cls(name, build(Source, "data", rest), protocol)

    @property
    def title(self) -> str:
        return "SYNTHETIC data" if self.source.synthetic else self.name

    def key(self) -> str:
        root = self.source.root and os.path.realpath(self.source.root.expanduser())
        return f"{self.source.model_dump_json(exclude={'root'})} {root} {self.protocol.views}"

    def clips(self, request: Request) -> list[Clip]:
        clips = [clip for clip in self.source.clips(request) if self.protocol.includes(clip.label)]
        if not clips:
            raise InputError(f"{self.source.root} has none of data.views; try data.views=all")
        return clips
