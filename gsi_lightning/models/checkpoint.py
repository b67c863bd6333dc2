"""Saving and loading checkpoints. Nothing in a file is ever run."""

import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor, nn

from gsi_lightning.errors import InputError
from gsi_lightning.files import ARCHIVE_ERRORS, atomic
from gsi_lightning.models.embedder import Embedder
from gsi_lightning.models.metadata import FORMAT, KEY, CheckpointMetadata
from gsi_lightning.models.migration import from_format_1

Weights = Mapping[str, Tensor]


def save(path: Path, contents: Mapping[str, Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save(contents, file)
        except RuntimeError as error:  # torch hides a full disk behind an error of its own.
            raise (error.__context__ or error) from None


def locate(path: Path) -> Path:
    """The checkpoint itself, or the final one in a run's folder."""
    path = path.expanduser()
    return path / "checkpoints" / "best.ckpt" if path.is_dir() else path


def load_contents(path: Path) -> dict[str, Any]:
    """A checkpoint's whole dict, in today's format."""
    if not path.is_file():
        raise InputError(f"{path} does not exist; give a finished run's folder or its best.ckpt")
    try:
        with zipfile.ZipFile(path) as archive:  # torch does not look at the checksums.
            if archive.testzip():
                raise zipfile.BadZipFile
        # The file is not mapped, because Windows could then not replace it.
        contents = torch.load(path, map_location="cpu", weights_only=True)
        found = contents[KEY]["format"]
        if found == 1:
            return from_format_1(contents)
    except (*ARCHIVE_ERRORS, pickle.UnpicklingError, TypeError, IndexError) as error:
        raise InputError(
            f"{path} is damaged or not a gsi-lightning checkpoint; restore it from a copy, or "
            "delete it and train again"
        ) from error
    if found != FORMAT:
        raise InputError(f"{path} has format {found}, not {FORMAT}; upgrade gsi-lightning")
    return contents


def load(path: Path) -> tuple[CheckpointMetadata, Weights]:
    """The metadata and weights of a checkpoint, or of a run's folder."""
    contents = load_contents(locate(path))
    fields = {key: value for key, value in contents[KEY].items() if key != "format"}
    try:
        return CheckpointMetadata(**fields), contents["state_dict"]
    except ValidationError as error:
        raise InputError(f"{path} describes its model wrongly; train it again") from error


def restore_embedder(metadata: CheckpointMetadata, weights: Weights, path: Path) -> Embedder:
    """The network that a checkpoint describes, with its weights."""
    for branch in metadata.model.representation.values():
        # Without its architecture, such a backbone would download whatever the file names.
        if branch.backbone["_target_"] == "pretrained" and not branch.backbone.get("architecture"):
            raise InputError(f"{path} describes its model wrongly; train it again")
    try:
        with torch.random.fork_rng(devices=[]):  # Loading leaves the caller's seed as it was.
            embedder = Embedder(metadata.model)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    try:
        embedder.load_state_dict(weights_under(weights, "embedder."))
    except RuntimeError as error:
        raise InputError(
            f"the weights in {path} do not fit its backbone; use the class that it was trained "
            "with, or train it again"
        ) from error
    return embedder.eval()


def weights_under(weights: Weights, prefix: str) -> dict[str, Tensor]:
    """The weights of one submodule, under the names that it gives them."""
    return {
        name.removeprefix(prefix): value
        for name, value in weights.items()
        if name.startswith(prefix)
    }


def start_from(path: Path, backbones: nn.ModuleDict) -> CheckpointMetadata:
    """Give each branch the weights of its namesake in another checkpoint, if that has one."""
    metadata, weights = load(path)
    theirs = metadata.model.representation
    shared = [name for name in backbones if name in theirs]
    if not shared:
        raise InputError(f"init={path} has {', '.join(theirs)}; choose the same representation")
    for name in shared:
        try:
            backbones[name].load_state_dict(weights_under(weights, f"embedder.backbones.{name}."))
        except RuntimeError as error:
            raise InputError(
                f"init={path} has another backbone or canvas for {name}; choose the same"
            ) from error
    return metadata
