"""Checkpoints: weights, and a metadata of plain values from which the model is rebuilt."""

import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import ValidationError
from torch import Tensor, nn

from gsi_lightning.errors import InputError
from gsi_lightning.files import ARCHIVE_ERRORS, atomic
from gsi_lightning.models.calibration import Calibration
from gsi_lightning.models.embedder import ModelConfig
from gsi_lightning.models.objective import Loss
from gsi_lightning.settings import Settings

FORMAT = 1
KEY = "gsi_lightning"


class CheckpointMetadata(Settings):
    blueprint: ModelConfig
    kind: str
    """3D skeletons, 2D poses or silhouettes."""
    data: dict[str, Any]
    """The config of the dataset that it was trained on."""
    subjects: list[str]
    """The classifier's classes."""
    seen: list[str] = []
    """Digests of the walks that it was trained on, so that none is scored."""
    loss: Loss = Loss()
    seed: int = 0
    distance: Literal["cosine", "euclidean"] = "cosine"
    calibration: Calibration | None = None
    validation: dict[str, float] = {}
    history: list[dict[str, float]] = []
    recipe: dict[str, Any] = {}
    """Every setting that shaped the weights."""

    def check_kind(self, kind: str, what: str) -> None:
        if kind != self.kind:
            raise InputError(
                f"{what} gives {kind}, but the model was trained on {self.kind}; "
                "use a model of that kind"
            )

    def entry(self) -> dict[str, Any]:
        return {KEY: {"format": FORMAT, **self.model_dump(mode="json")}}


def save(path: Path, contents: Mapping[str, Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save(contents, file)
        except RuntimeError as error:  # torch hides a full disk behind an error of its own.
            raise (error.__context__ or error) from None


def load_contents(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} does not exist; give a run's checkpoints/best.ckpt")
    try:
        with zipfile.ZipFile(path) as archive:  # torch does not look at the checksums.
            if archive.testzip():
                raise zipfile.BadZipFile
        contents = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        found = contents[KEY]["format"]
    except (*ARCHIVE_ERRORS, pickle.UnpicklingError, TypeError, IndexError) as error:
        raise InputError(
            f"{path} is damaged or not a gsi-lightning checkpoint; restore it from a copy, or "
            "delete it and train again"
        ) from error
    if found != FORMAT:
        raise InputError(f"{path} has format {found}, not {FORMAT}; upgrade gsi-lightning")
    return contents


def load(path: Path) -> tuple[CheckpointMetadata, dict[str, Tensor]]:
    """From a checkpoint or a run's folder. Nothing in the file is run."""
    path = path.expanduser()
    contents = load_contents(path / "checkpoints" / "best.ckpt" if path.is_dir() else path)
    try:
        metadata = CheckpointMetadata(
            **{key: value for key, value in contents[KEY].items() if key != "format"}
        )
    except ValidationError as error:
        raise InputError(f"{path} describes its model wrongly; train it again") from error
    return metadata, contents["state_dict"]


def restore(module: nn.Module, weights: Mapping[str, Tensor], path: Path) -> None:
    try:
        module.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise InputError(f"the weights in {path} do not fit its model; train it again") from error


def part(weights: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}


def start_from(path: Path, backbones: nn.ModuleDict) -> CheckpointMetadata:
    """Give each branch the weights of its namesake in another checkpoint, if that has one."""
    metadata, weights = load(path)
    shared = [name for name in backbones if name in metadata.blueprint.representation]
    if not shared:
        raise InputError(
            f"init={path} has {', '.join(metadata.blueprint.representation)}; choose the same "
            "representation"
        )
    for name in shared:
        try:
            backbones[name].load_state_dict(part(weights, f"embedder.backbones.{name}."))
        except RuntimeError as error:
            raise InputError(
                f"init={path} has another backbone or canvas for {name}; choose the same"
            ) from error
    return metadata
