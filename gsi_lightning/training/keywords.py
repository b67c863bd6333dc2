"""From the keyword arguments of the Python API to the settings that a command line would give."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from pydantic import BaseModel

from gsi_lightning.data.sampling import Sampling
from gsi_lightning.errors import InputError
from gsi_lightning.models.backbone import Backbone
from gsi_lightning.models.losses import Loss
from gsi_lightning.models.objective import LOSS_KEYS
from gsi_lightning.models.optimizer import OptimizerConfig
from gsi_lightning.registry import ClassConfig, describe
from gsi_lightning.rendering.representation import Representation
from gsi_lightning.sources.video.estimator import PoseEstimator
from gsi_lightning.training import composing
from gsi_lightning.training.config import TrainerConfig

NAMED_GROUPS = ("experiment", "optimizer", "schedule", "data", "data_defaults")
CLASS_GROUPS = {"representation": Representation, "backbone": Backbone, "loss": Loss}
SECTIONS: dict[str, type[BaseModel]] = {
    "trainer": TrainerConfig,
    "sampling": Sampling,
    "optimizer": OptimizerConfig,
}
SHORT_KEYS = {
    key: f"{section}.{key}"
    for section, kind in SECTIONS.items()
    for key in kind.model_fields.keys() - {"name", "schedule"}
}
"""`max_epochs` for `trainer.max_epochs`, and so on."""


class Keywords:
    """Sorts keyword arguments into names of config files, objects and plain values."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.names: dict[str, list[str]] = {}
        self.objects: dict[str, dict[str, ClassConfig]] = {}
        self.values: dict[str, Any] = {}
        for key, value in keywords.items():
            if key in CLASS_GROUPS and not isinstance(value, Mapping | None):
                self._add_members(key, value)
            elif key == "pose_estimator" and value is not None:
                self._add_pose_estimator(value)
            elif key in NAMED_GROUPS and isinstance(value, str):
                self.names[key] = [value]
            elif key == "wandb" and isinstance(value, str):
                self.values["wandb.mode"] = value
            elif value is not None or key not in (*CLASS_GROUPS, *NAMED_GROUPS):
                self._add_value(SHORT_KEYS.get(key, key), value)

    def compose(
        self, command: str, overrides: Sequence[str], config_dir: str | os.PathLike | None
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """All settings of a command, and as text those of them that the caller has set."""
        if isinstance(overrides, str):
            raise InputError('overrides is a list, such as ["loss.triplet=0.5", "seed=1"]')
        groups = [f"{group}={_listed(names)}" for group, names in self.names.items()]
        folder = Path(config_dir) if config_dir else None
        config = composing.compose(command, [*groups, *overrides], folder)
        OmegaConf.set_struct(config, False)
        for group, members in self.objects.items():
            self._put_objects(config, group, members)
        for key, value in self.values.items():
            if key.partition(".")[0] not in config:
                raise InputError(f"{key} is not a setting; {composing.suggestion(command, key)}")
            OmegaConf.update(config, key, _without_interpolation(value))

        given = {group: _listed(names) for group, names in self.names.items()}
        given.pop("data_defaults", None)
        for group, members in self.objects.items():
            given[group] = _listed([*self.names.get(group, []), *members])
        given |= {key: str(value) for key, value in self.values.items()}
        given = {key: value for key, value in given.items() if not composing.is_practical(key)}
        return composing.resolved(config), given | composing.shaping_overrides(overrides)

    def _add_members(self, group: str, given: Any) -> None:
        members = given if isinstance(given, list | tuple) else [given]
        if group == "backbone" and len(members) != 1:
            raise InputError("backbone takes one name or class")
        for member in members:
            if isinstance(member, str):
                self.names.setdefault(group, []).append(member)
                continue
            config = describe(CLASS_GROUPS[group], group, member)
            objects = self.objects.setdefault(group, {})
            name = _snake_case(config["_target_"])
            if name in objects or name in members or (group == "loss" and name in LOSS_KEYS):
                name = f"{name}_{len(objects) + 1}"
            objects[name] = config

    def _add_pose_estimator(self, given: Any) -> None:
        if isinstance(given, str):
            self.names["pose_estimator"] = [given]
        else:
            config = describe(PoseEstimator, "pose_estimator", given)
            self.objects["pose_estimator"] = {_snake_case(config["_target_"]): config}

    def _add_value(self, key: str, value: Any) -> None:
        if isinstance(value, BaseModel):
            value = value.model_dump(mode="json", exclude_unset=True)
        if key in CLASS_GROUPS and "_target_" in value:
            self._add_members(key, value)
        elif isinstance(value, Mapping) and value:
            for name, inner in value.items():
                self._add_value(f"{key}.{name}", inner)
        elif isinstance(value, type | partial) and key.endswith(".backbone"):
            self.values[key] = describe(Backbone, key, value)
        else:
            self.values[key] = _plain(key, value)

    def _put_objects(self, config: Any, group: str, members: dict[str, ClassConfig]) -> None:
        """Objects replace what the presets chose, and join what the caller has named."""
        members = _without_interpolation(members)
        if group in ("backbone", "pose_estimator"):
            (config[group],) = members.values()
            return
        if group not in self.names and group == "representation":
            config.representation = {}
        if group not in self.names and group == "loss":
            plain = {key: own for key, own in config.loss.items() if not OmegaConf.is_dict(own)}
            config.loss = plain | dict.fromkeys(LOSS_KEYS, 0)
        config[group].update(members)


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [_plain(key, each) for each in value]
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if not isinstance(value, bool | int | float | str | Mapping | None):
        raise InputError(f"{key} takes a number, text or a list, and not {value!r}")
    return value


def _without_interpolation(value: Any) -> Any:
    """OmegaConf would read `${...}` in a path as a reference to another setting."""
    if isinstance(value, Mapping):
        return {key: _without_interpolation(inner) for key, inner in value.items()}
    return value.replace("${", r"\${") if isinstance(value, str) else value


def _listed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"[{','.join(names)}]"


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
