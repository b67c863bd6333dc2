"""Checkpoints of format 1, from release 0.1.0, brought into today's format as they are read."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from gsi_lightning.data.dataset import Dataset, population
from gsi_lightning.errors import InputError
from gsi_lightning.models.metadata import FORMAT, KEY
from gsi_lightning.registry import reference
from gsi_lightning.sources.reading import Reading
from gsi_lightning.sources.source import WALK_SUFFIXES, Clip, Request

LOSS_OF_HEAD = {"classifiers": "cross_entropy", "projections": "contrastive"}


def from_format_1(contents: dict[str, Any]) -> dict[str, Any]:
    """The same model and, in a `last.ckpt`, the same state of training."""
    metadata = _with_registered_names(contents[KEY])
    # These models learnt from walks whose sideways tilt was left in.
    metadata["model"] = metadata.pop("blueprint") | {"tilt": "keep"}
    for name, branch in metadata["model"]["representation"].items():
        if branch["_target_"] == "gait_statistics":
            branch["dynamics"] = metadata["recipe"][f"branch.{name}.dynamics"] = False
    people = {population(metadata["data"]): metadata["subjects"]}
    metadata["trained_on"] = {"walks": metadata.pop("seen"), "people": people}
    if metadata["data"]["_target_"] == "folder":
        # 0.1.0 took the second level axis to point away from the camera, wherever the walker was.
        metadata["data"]["away"] = "y" if "z" in (metadata["data"].get("up") or "") else "z"
    metadata["reading"] = _reading(metadata["data"]).model_dump(mode="json")
    metadata |= {"format": FORMAT, "first_format": 1}

    weights = {_weight_name(name): value for name, value in contents["state_dict"].items()}
    migrated = contents | {KEY: metadata, "state_dict": weights}
    supervisor = contents.get("callbacks", {}).get("Supervisor")
    if supervisor:
        best = {_weight_name(k): v for k, v in (supervisor["best_weights"] or {}).items()}
        migrated["callbacks"] = {
            "History": {"epochs": supervisor["history"]},
            "KeepBestEpoch": {"weights": best},
        }
    return migrated


def _with_registered_names(config: Any) -> Any:
    """Format 1 named each class by its import path."""
    if not isinstance(config, dict):
        return config
    renamed = {key: _with_registered_names(value) for key, value in config.items()}
    if "_target_" in config:
        renamed |= reference(config["_target_"])
    return renamed


def _weight_name(name: str) -> str:
    """Format 1 had two fixed heads, where there is now a loss for each branch and part."""
    match = re.fullmatch(r"objective\.(classifiers|projections)\.([^.]+)\.(.+)", name)
    if not match:
        return name
    head, branch, rest = match.groups()
    return f"objective.losses.{LOSS_OF_HEAD[head]}.{branch}.0.head.{rest}"


def _reading(data: dict[str, Any]) -> Reading:
    """Format 1 asked its dataset how to read a file. That is done here, once for each ending."""
    with suppress(InputError):  # The dataset's class may be gone, which leaves the model whole.
        source = Dataset.from_config(data).source
        request = Request(frozenset(), Path())
        paths = [Path(f"walk{suffix}") for suffix in sorted(WALK_SUFFIXES)]
        conventions = source.conventions()
        clips = [Clip(path, source.reader_for(path, conventions, request), None) for path in paths]
        return Reading.of(source, clips)
    return Reading()
