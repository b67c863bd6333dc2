"""A source and its protocol, as the `data` config group describes them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from gsi_lightning.data.garbage import collector_paused
from gsi_lightning.data.protocol import Protocol
from gsi_lightning.errors import InputError
from gsi_lightning.hashing import code_digest
from gsi_lightning.registry import ClassConfig, build
from gsi_lightning.settings import setting_error
from gsi_lightning.sources.labels import unify
from gsi_lightning.sources.source import Clip, Request, Source

PROTOCOL_SHORTCUTS = ("fold", "views", "partition")  # Users set them often, so they are short keys.


@dataclass(frozen=True)
class Dataset:
    """Labelled walks and their protocol, from `gsi.dataset`. No file is read until it is used."""

    name: str
    """Its name in reports. Within one name, equally named subjects count as one person."""
    source: Source
    """Lists its files, and says whose walks they hold."""
    protocol: Protocol
    """Says which walks train, which are the gallery and which are probes."""
    config: ClassConfig = field(repr=False)
    """The plain values from which it is built."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Dataset:
        """Build a dataset from the `config` of another, or from the one in a checkpoint."""
        source = dict(config)
        name = str(source.pop("name", config["_target_"]))
        rules = source.pop("protocol", {})
        shortcuts = {key: source.pop(key) for key in PROTOCOL_SHORTCUTS if key in source}
        try:
            protocol = Protocol(**rules | shortcuts)
        except ValidationError as error:
            place = error.errors()[0]["loc"]
            prefix = "data.protocol" if place and place[0] in rules else "data"
            raise setting_error(error, prefix) from error
        complete = {**config, "name": name, "protocol": rules}
        return cls(name, build(Source, "data", source), protocol, complete)

    @property
    def title(self) -> str:
        """Its name in messages, which marks simulated data as SYNTHETIC."""
        return "SYNTHETIC data" if self.source.synthetic else self.name

    def key(self) -> str:
        """The text by which the cache tells it from other datasets."""
        root = self.source.root and os.path.realpath(self.source.root.expanduser())
        settings = self.source.model_dump_json(exclude={"root"})
        own_code = code_digest(type(self.source)) if "_module_" in self.config else ""
        return f"{settings} {own_code} {root} {self.protocol.views}"

    @collector_paused()
    def clips(self, request: Request) -> list[Clip]:
        """Its files with their labels and readers, in the views that the protocol uses."""
        self.protocol.read_partition()  # A fault in it should not wait until all is prepared.
        found = list(self.source.clips(request))
        if not found:
            raise InputError(
                f"data={self.name} found no walks in {self.source.root}; check data.root"
            )
        if not self.source.exact_labels:
            labels = iter(unify([clip.label for clip in found if clip.label]))
            found = [clip._replace(label=next(labels)) if clip.label else clip for clip in found]
        clips = [clip for clip in found if self.protocol.includes(clip.label)]
        if not clips:
            raise InputError(f"{self.source.root} has none of data.views; try data.views=all")
        return clips


def population(config: Mapping[str, Any]) -> str:
    """Among whom a subject's name means one person. Each seed of the simulator has other people."""
    if config["_target_"] in ("synthetic", "demo"):
        return f"{config['_target_']}, seed {config.get('seed', 0)}"
    return str(config["name"])
