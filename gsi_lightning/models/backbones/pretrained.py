"""An image model from `transformers`, cut off at a chosen depth."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveInt, validate_call
from torch import Tensor
from torch.nn.functional import interpolate

from gsi_lightning.errors import InputError
from gsi_lightning.models.backbone import Backbone, Features, Shape
from gsi_lightning.rendering.representation import Templates

log = logging.getLogger(__name__)

CONVOLUTIONAL = ("resnet", "convnext", "convnextv2")
TRANSFORMERS = ("dinov2", "vit")
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Labels of the model's first task, and settings that would make `transformers` fetch code.
UNWANTED_SETTINGS = ("label", "implementation", "auto_map", "quantization", "kernel_config")


class Pretrained(Backbone):
    """Pretrained features, averaged over horizontal strips of the template.

    Args:
        shape: That of one template, with one or three channels.
        name: A model on the Hugging Face hub, or a folder that holds one.
        depth: How many of its stages or layers are kept. The default is half, because the last
            ones describe kinds of object and keep little of the shape.
        frozen: Whether its weights stay as they are. Only the whitening is then fitted.
        height: The height in pixels to which the template is scaled.
        strips: How many horizontal strips are kept apart.
        architecture: The model's own config. A checkpoint stores it, and so needs no download.
    """

    mean: Tensor
    deviation: Tensor

    @validate_call
    def __init__(
        self,
        shape: Shape,
        name: str = "microsoft/resnet-50",
        depth: PositiveInt | None = None,
        frozen: bool = True,
        height: PositiveInt = 168,
        strips: PositiveInt = 8,
        architecture: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        channels, rows, columns = shape
        if channels not in (1, 3):
            raise InputError(
                f"backbone=pretrained takes images of 1 or 3 channels, not {channels}; "
                "use representation=gsi_joints, gsi_lines or gei"
            )
        with _transformers() as transformers:
            if architecture is None:
                self.network = _load(transformers, name, depth)
            else:
                config = _config(transformers, architecture)
                self.network = transformers.AutoModel.from_config(config, trust_remote_code=False)
        self.family = self.network.config.model_type
        self.patch = self.network.config.patch_size if self.family in TRANSFORMERS else 1
        sides = height, height * columns / rows
        self.size = [max(1, round(side / self.patch)) * self.patch for side in sides]
        self.strips = strips

        self.network.float().train(not frozen).requires_grad_(not frozen)
        for parameter_name, parameter in self.network.named_parameters():
            # These play no part in the features, and DDP would wait for their gradients.
            if parameter_name.startswith(("layernorm.", "pooler.", "embeddings.mask_token")):
                parameter.requires_grad_(False)
        is_vit = self.family == "vit"
        mean, deviation = ([0.5] * 3, [0.5] * 3) if is_vit else (IMAGENET_MEAN, IMAGENET_DEVIATION)
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation).view(3, 1, 1))

    def stored_settings(self) -> dict[str, Any]:
        return {"architecture": _wanted(json.loads(self.network.config.to_json_string(False)))}

    def forward(self, templates: Templates) -> Features:
        images = interpolate(templates, self.size, mode="bilinear")
        images = (images - self.mean) / self.deviation
        options = {"interpolate_pos_encoding": True} if self.family == "vit" else {}
        hidden = self.network(images, output_hidden_states=True, **options).hidden_states[-1]
        if self.family in TRANSFORMERS:
            grid = [side // self.patch for side in self.size]
            patches = hidden[:, 1:]  # The first token stands for the whole image.
            hidden = patches.transpose(1, 2).unflatten(2, grid)
        rows = hidden.mean(dim=3)  # (batch, channel, row)
        strips = rows.tensor_split(min(self.strips, rows.shape[2]), dim=2)
        return torch.cat([strip.mean(dim=2) for strip in strips], dim=1)


@contextmanager
def _transformers() -> Iterator[Any]:
    """The library, kept from listing every weight of the layers that are cut off."""
    try:
        import transformers
    except ModuleNotFoundError as error:
        raise InputError("backbone=pretrained needs an extra; pip install transformers") from error
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    finally:
        transformers.logging.set_verbosity(verbosity)


def _load(transformers: Any, name: str, depth: int | None) -> Any:
    folder = Path(name).expanduser()
    if folder.is_dir():
        name = str(folder)
    else:
        log.info("Loading %s from the Hugging Face hub, or from its cache", name)
    try:
        settings, _ = transformers.PreTrainedConfig.get_config_dict(name)
        config = _config(transformers, _shortened(settings, depth))
        return transformers.AutoModel.from_pretrained(name, config=config, trust_remote_code=False)
    except OSError as error:
        raise InputError(
            f"backbone.name={name} could not be loaded from the Hugging Face hub or a folder; "
            "check the name, or download the model elsewhere and give its folder"
        ) from error


def _shortened(settings: dict[str, Any], depth: int | None) -> dict[str, Any]:
    """A model's settings, with only its first `depth` stages or layers."""
    _check_family(settings)
    has_stages = settings["model_type"] in CONVOLUTIONAL
    layers = len(settings["depths"]) if has_stages else settings["num_hidden_layers"]
    depth = depth or max(1, layers // 2)
    if depth > layers:
        raise InputError(f"backbone.depth={depth}: this model has {layers}; lower it")
    outputs = ("stage_names", "out_features", "out_indices")  # They may name later layers.
    kept = {key: value for key, value in settings.items() if key not in outputs}
    if not has_stages:
        return kept | {"num_hidden_layers": depth}
    stages = {key: settings[key][:depth] for key in ("depths", "hidden_sizes")}
    return kept | stages | {"num_stages": depth}


def _config(transformers: Any, settings: dict[str, Any]) -> Any:
    _check_family(settings)
    return transformers.AutoConfig.for_model(**_wanted(settings))


def _check_family(settings: dict[str, Any]) -> None:
    families = CONVOLUTIONAL + TRANSFORMERS
    if settings.get("model_type") not in families:
        raise InputError(
            f"backbone.name is a model of the type {settings.get('model_type')}; choose one of "
            f"the types {', '.join(families)}, such as microsoft/resnet-50"
        )


def _wanted(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in settings.items()
        if not key.startswith("_") and not any(word in key for word in UNWANTED_SETTINGS)
    }
