"""The schema of `conf/`. Everything is checked here, before any work starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from gsi_lightning.cli.hardware import Hardware, cores
from gsi_lightning.data.augmentation import Augmentation
from gsi_lightning.data.sampling import Sampling
from gsi_lightning.errors import InputError
from gsi_lightning.evaluation.matching import Distance
from gsi_lightning.files import default_cache_dir
from gsi_lightning.models.embedder import ModelConfig
from gsi_lightning.models.objective import Loss
from gsi_lightning.models.optimizer import Optimizer
from gsi_lightning.models.whitening import Whitening
from gsi_lightning.rendering.rasterizer import Form
from gsi_lightning.rendering.representation import Canvas
from gsi_lightning.reporting.record import flatten
from gsi_lightning.reporting.tracking import Tracking
from gsi_lightning.settings import Settings, parse
from gsi_lightning.skeleton.alignment import Heading
from gsi_lightning.skeleton.projection import Scale

Pixels = Annotated[float, Field(gt=0, le=1024)]
SIZES = ("radius", "thickness")


class Common(Settings):
    data: dict[str, Any] = {}
    cache_dir: Path | None
    workers: PositiveInt | None
    threads: PositiveInt | None
    rasterizer: Form
    by_branch: bool
    wandb: Tracking
    trainer: Hardware

    @property
    def cache(self) -> Path:
        return self.cache_dir or default_cache_dir()

    @property
    def processes(self) -> int:
        return self.workers or cores()


class Schedule(Hardware):
    max_epochs: PositiveInt
    patience: PositiveInt | None


class TrainConfig(Common):
    representation: dict[str, dict[str, Any]]
    backbone: dict[str, Any]
    radius: Pixels | None
    thickness: Pixels | None
    size: Pixels | None
    canvas: Canvas
    scale: Scale
    occluded: Literal["keep", "drop"]
    frames: int
    heading: Heading
    pose_model: str
    whitening: Whitening | None
    distance: Distance
    seed: int = Field(ge=0, lt=2**32)
    validation: bool
    init: Path | None
    sampling: Sampling
    augmentation: Augmentation
    loss: Loss
    optimizer: Optimizer
    trainer: Schedule

    def blueprint(self) -> ModelConfig:
        shared: dict[str, Any] = {"backbone": self.backbone, "whitening": self.whitening}
        branches = {name: shared | own for name, own in self.representation.items()}
        if self.size and (self.radius or self.thickness):
            raise InputError("size stands for radius or thickness; give only one of them")
        for key, meant in (("radius", SIZES[:1]), ("thickness", SIZES[1:]), ("size", SIZES)):
            takers = [(own, size) for own in branches.values() for size in meant if size in own]
            if (value := getattr(self, key)) and not takers:
                raise InputError(
                    f"{key}={value:g} has no effect on {' and '.join(branches)}; gsi_joints takes "
                    "radius, gsi_lines takes thickness, and size sets either"
                )
            for own, size in takers:
                own[size] = value or float(own[size])
        if self.loss.contrastive and self.sampling.per_subject < 2:
            raise InputError("loss.contrastive needs pairs; set sampling.per_subject=2")
        rest = self.model_dump(include={"frames", "heading", "pose_model"})
        return parse(ModelConfig, {"representation": branches, **rest})

    def recipe(self) -> dict[str, Any]:
        """Every setting that shapes the weights, flat, with short keys to filter runs on."""
        blueprint = self.blueprint().model_dump(mode="json")
        branches = blueprint["representation"]
        sizes = {size: own[size] for own in branches.values() for size in SIZES if size in own}
        unshaping = {*Common.model_fields, "representation", "backbone", "size", *SIZES} - {
            "trainer"
        }
        return {
            "representation": "+".join(branches),
            "size": next(iter(sizes.values()), None),
            **sizes,
            **flatten(self.model_dump(mode="json", exclude=unshaping)),
            **flatten(branches, "branch."),
        }


class PrepareConfig(TrainConfig):
    shards: PositiveInt
    shard: int = Field(ge=0)


class EvaluateConfig(Common):
    checkpoint: Path | None
    embeddings: Path | None
    distance: Distance | None
    pose_model: str | None


def data_for(trained_on: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The dataset to use a checkpoint on: the one that is named, else its own with any changes."""
    if "_target_" not in given:
        protocol = trained_on["protocol"] | given.get("protocol", {})
        return {**trained_on, **given, "protocol": protocol}
    if given["name"] == trained_on["name"] and given.get("root") is None:
        return {**given, "root": trained_on.get("root")}
    return dict(given)
