"""From the settings as they were given to a complete description of what is to be trained."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gsi_lightning.errors import InputError
from gsi_lightning.hashing import code_digest
from gsi_lightning.models.backbone import Backbone
from gsi_lightning.models.config import Branch, ModelConfig
from gsi_lightning.plugins import import_plugins
from gsi_lightning.registry import describe, user_classes
from gsi_lightning.rendering.representation import Representation
from gsi_lightning.reporting.record import flatten
from gsi_lightning.settings import parse
from gsi_lightning.sources.source import Source
from gsi_lightning.sources.video import choosing
from gsi_lightning.training.config import CommonConfig, TrainConfig

SIZES = ("radius", "thickness")
CYCLES_PER_SUBJECT = (4, 2)  # for a loss that needs pairs: the first that divides the batch


@dataclass(frozen=True)
class Recipe:
    config: TrainConfig
    model: ModelConfig
    given: Collection[str]
    """The keys that the user set, as opposed to those from defaults and presets."""

    @classmethod
    def of(
        cls,
        values: Mapping[str, Any],
        given: Collection[str],
        kind: type[TrainConfig] = TrainConfig,
    ) -> Recipe:
        """Check the settings, and import the classes that they name."""
        config = parse(kind, values)
        import_plugins(config.plugins)
        data = describe(Source, "data", config.data)
        more = {key: describe(Source, f"data.{key}", own) for key, own in config.more_data.items()}
        config = config.model_copy(
            update={"data": data, "more_data": more, "loss": config.loss.with_classes_imported()}
        )
        config = _with_pairs(_with_length(config, given), given)
        return cls(config, _model_config(config), given)

    def without_video_branches(self) -> Recipe:
        """For a dataset without videos. A model of nothing but such branches stays as it is."""
        kept = {
            name: branch
            for name, branch in self.model.representation.items()
            if name not in self.config.video_only
        }
        if not kept:
            return self
        return replace(self, model=self.model.model_copy(update={"representation": kept}))

    def user_classes(self) -> list[type]:
        return list(user_classes({"model": self.model.model_dump(), **self.config.model_dump()}))

    def flat(self) -> dict[str, Any]:
        """Every setting that shapes the weights, with short keys on which runs can be filtered."""
        branches = self.model.model_dump(mode="json")["representation"]
        sizes = {key: branch[key] for branch in branches.values() for key in SIZES if key in branch}
        practical = set(CommonConfig.model_fields) - {"trainer"} | {"more_data", "pose_estimator"}
        in_branches = {"representation", "video_only", "backbone", "size", *SIZES}
        settings = self.config.model_dump(mode="json", exclude=practical | in_branches)
        # An edited class is another model, and must not be taken for the finished run of the old.
        parts = {"model": branches, "loss": settings["loss"], "poses": self.model.pose_model}
        trained_classes = user_classes(parts)
        return {
            "representation": "+".join(branches),
            "size": next(iter(sizes.values()), None),
            **sizes,
            **flatten(settings),
            "pose_model": choosing.summary(self.model.pose_model),
            **flatten(branches, "branch."),
            **{f"code.{kind.__name__}": code_digest(kind)[:8] for kind in trained_classes},
        }


def _model_config(config: TrainConfig) -> ModelConfig:
    branches = {name: _branch(name, own, config) for name, own in config.representation.items()}
    if config.size and (config.radius or config.thickness):
        raise InputError("size stands for radius or thickness; give only one of them")
    _set_size(branches, "radius", config.radius, ["radius"])
    _set_size(branches, "thickness", config.thickness, ["thickness"])
    _set_size(branches, "size", config.size, SIZES)
    shared = config.model_dump(include=set(ModelConfig.model_fields) - {"representation"})
    shared["pose_model"] = choosing.chosen(
        config.pose_estimator, config.pose_model, config.pose_model
    )
    return parse(ModelConfig, {"representation": branches, **shared})


def _branch(name: str, given: Mapping[str, Any], config: TrainConfig) -> dict[str, Any]:
    """A representation's config, with the run's backbone and whitening unless it has its own."""
    key = f"representation.{name}"
    shared = {"backbone": config.backbone, "whitening": config.whitening}
    branch = parse(Branch, shared | dict(given), key)
    representation = describe(Representation, key, branch.representation)
    for size in SIZES:
        if isinstance(representation.get(size), int):  # 8 and 8.0 are the same setting.
            representation[size] = float(representation[size])
    backbone = describe(Backbone, "backbone", branch.backbone)
    return (
        representation | branch.model_dump(include={"whitening", "weight"}) | {"backbone": backbone}
    )


def _set_size(
    branches: dict[str, dict[str, Any]], key: str, value: float | None, fields: Collection[str]
) -> None:
    """Give `value` to each branch that has one of the `fields`."""
    if value is None:
        return
    places = [
        (branch, field) for branch in branches.values() for field in fields if field in branch
    ]
    if not places:
        raise InputError(
            f"{key}={value:g} has no effect on {' and '.join(branches)}; gsi_joints takes "
            "radius, gsi_lines takes thickness, and size sets either"
        )
    for branch, field in places:
        branch[field] = value


def _with_length(config: TrainConfig, given: Collection[str]) -> TrainConfig:
    """Epochs or steps that the user gives take the place of a preset's length in the other unit."""
    keys = {"max_epochs", "max_steps"}
    chosen = {key for key in keys if f"trainer.{key}" in given and getattr(config.trainer, key)}
    trainer = config.trainer.model_copy(update=dict.fromkeys(keys - chosen) if chosen else {})
    if not trainer.max_epochs and not trainer.max_steps:
        raise InputError("training would never end; set trainer.max_epochs or trainer.max_steps")
    return config.model_copy(update={"trainer": trainer})


def _with_pairs(config: TrainConfig, given: Collection[str]) -> TrainConfig:
    """Some losses compare the cycles of one subject, so their batches must hold several."""
    needing = config.loss.needing_pairs()
    if not needing or config.sampling.per_subject > 1:
        return config
    fitting = [count for count in CYCLES_PER_SUBJECT if config.sampling.batch_size % count == 0]
    if "sampling.per_subject" in given or not fitting:
        raise InputError(
            f"loss.{needing[0]} needs pairs; set sampling.per_subject=2, with an even batch_size"
        )
    sampling = config.sampling.model_copy(update={"per_subject": fitting[0]})
    return config.model_copy(update={"sampling": sampling})
