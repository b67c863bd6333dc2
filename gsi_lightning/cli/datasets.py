"""From the `data` config to prepared cycles, for every command that reads a dataset."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gsi_lightning.cli.config import Common
from gsi_lightning.data import quality
from gsi_lightning.data.dataset import Dataset
from gsi_lightning.data.preparing import prepare
from gsi_lightning.data.store import Store
from gsi_lightning.models.embedder import ModelConfig
from gsi_lightning.reporting.record import RunRecord, flatten
from gsi_lightning.sources.source import Request

log = logging.getLogger(__name__)


def request_for(config: Common, blueprint: ModelConfig) -> Request:
    return Request(blueprint.extractor().needs, config.cache, blueprint.pose_model)


def open_dataset(
    dataset: Dataset, config: Common, blueprint: ModelConfig, max_listed: int | None = 5
) -> Store:
    store = prepare(
        dataset, blueprint.extractor(), request_for(config, blueprint), config.processes
    )
    log.info("%s\n%s", dataset.title, quality.describe(store, max_listed))
    quality.check(store)
    return store


def anchored(data: Mapping[str, Any]) -> dict[str, Any]:
    """With an absolute root, so that a checkpoint finds its data from any folder."""
    root = data.get("root")
    return {**data, "root": str(Path(root).expanduser().absolute())} if root else dict(data)


def start_record(
    dataset: Dataset, data: Mapping[str, Any], content: str, recipe: Mapping[str, Any]
) -> RunRecord:
    """Data is known by its content, so that moving it changes nothing."""
    described = {key: value for key, value in data.items() if key not in ("root", "_target_")}
    own = {key: value for key, value in recipe.items() if not key.startswith("data.")}
    config = own | flatten(described | {"content": content}, "data.")
    provenance = {"data": f"{dataset.title}, content {content}"}
    if pose_model := recipe.get("pose_model"):
        provenance["pose model, for videos"] = pose_model
    config["synthetic"] = dataset.source.synthetic
    return RunRecord(config=config, title=dataset.title, provenance=provenance)
