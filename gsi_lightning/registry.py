"""The names by which configs and checkpoints refer to classes.

A class is described by a plain dict: `_target_` says which class, and the other keys are its
settings. Ours have short fixed names. A user's class goes by its own name, and `_module_` says
where it was last seen. Stored descriptions therefore survive when files move.
"""

import importlib
import inspect
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from gsi_lightning.errors import InputError
from gsi_lightning.plugins import import_entry_points, import_user_module
from gsi_lightning.settings import setting_error

ClassConfig = dict[str, Any]
PACKAGE = "gsi_lightning."

# Checkpoints hold the names on the left, so those never change.
BUILT_IN = {
    "casia_a": "sources.datasets.casia_a_c.CasiaA",
    "casia_c": "sources.datasets.casia_a_c.CasiaC",
    "casia_b": "sources.datasets.casia_b.CasiaB",
    "folder": "sources.datasets.folder.Folder",
    "gridds": "sources.datasets.gridds.Gridds",
    "kgbd": "sources.datasets.kgbd.Kgbd",
    "kth": "sources.datasets.kth.Kth",
    "prepared": "sources.datasets.prepared.Prepared",
    "prepared_reader": "sources.datasets.prepared.PreparedReader",
    "mediapipe": "sources.video.landmarker.MediaPipe",
    "synthetic": "sources.synthetic.dataset.Synthetic",
    "demo": "sources.synthetic.demo.Demo",
    "varied": "sources.synthetic.varied.Varied",
    "body_measures": "rendering.measures.BodyMeasures",
    "cadence": "rendering.silhouettes.Cadence",
    "gait_statistics": "rendering.measures.GaitStatistics",
    "gei": "rendering.gei.Gei",
    "gsi_joints": "rendering.gsi.GsiJoints",
    "gsi_lines": "rendering.gsi.GsiLines",
    "gsi_parts": "rendering.parts.GsiParts",
    "harmonics": "rendering.measures.Harmonics",
    "joint_sequence": "rendering.sequences.JointSequence",
    "joint_time": "rendering.joint_time.JointTime",
    "limb_templates": "rendering.limbs.LimbTemplates",
    "profile_image": "rendering.profiles.ProfileImage",
    "profile_measures": "rendering.profiles.ProfileMeasures",
    "row_widths": "rendering.silhouettes.RowWidths",
    "silhouette_frames": "rendering.silhouettes.SilhouetteFrames",
    "silhouettes": "rendering.sequences.Silhouettes",
    "skeleton_maps": "rendering.sequences.SkeletonMaps",
    "deepgaitv2": "models.backbones.resnets.DeepGaitV2",
    "gaitbase": "models.backbones.resnets.GaitBase",
    "gaitgraph2": "models.backbones.gaitgraph2.GaitGraph2",
    "flatten": "models.backbones.flatten.Flatten",
    "frame_net": "models.backbones.frame_net.FrameNet",
    "geinet": "models.backbones.geinet.GeiNet",
    "oriented_gradients": "models.backbones.gradients.OrientedGradients",
    "patch_net": "models.backbones.patch_net.PatchNet",
    "pretrained": "models.backbones.pretrained.Pretrained",
    "arcface": "models.losses.ArcFace",
    "contrastive": "models.losses.Contrastive",
    "cosine_classifier": "models.losses.CosineClassifier",
    "euclidean_contrastive": "models.losses.EuclideanContrastive",
    "euclidean_triplet": "models.losses.EuclideanTriplet",
    "cross_entropy": "models.losses.CrossEntropy",
    "triplet": "models.losses.Triplet",
}
_NAME_BY_PATH = {PACKAGE + path: name for name, path in BUILT_IN.items()}
# Where these classes were in 0.1.0, whose checkpoints and configs name them by path.
_NAME_BY_PATH |= {
    f"{PACKAGE}{path.replace('.datasets', '').replace('.backbones', '')}": name
    for name, path in BUILT_IN.items()
}
_defined: dict[tuple[str, str], type] = {}


class Registered:
    """A base class whose subclasses are registered as soon as they are defined."""

    leading_arguments: ClassVar[int] = 0
    """How many of the constructor's first arguments come from us, and are not settings."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        register(cls)


def register(kind: type) -> None:
    """A class replaces an earlier one of its name and module, as when a cell is run again."""
    _defined[kind.__module__, kind.__name__] = kind


def is_built_in(kind: type) -> bool:
    return f"{kind.__module__}.{kind.__name__}" in _NAME_BY_PATH


def reference(path: str) -> ClassConfig:
    """The keys that name the class at an import path. Nothing is imported."""
    if path in _NAME_BY_PATH:
        return {"_target_": _NAME_BY_PATH[path]}
    module, _, name = path.rpartition(".")
    return {"_target_": name, "_module_": module}


def describe(base: type[Registered], key: str, given: Any) -> ClassConfig:
    """Describe what the user gave: a config, a class, a `partial` of one, or a settings object.

    Unlike `build`, this imports the module that a config names, so it is never used on what a
    file of someone else's holds. Defaults are filled in, so that changing one later leaves
    stored models as they were.
    """
    if isinstance(given, Mapping):
        kind, options = _import_target(base, key, given), _options(given)
    elif isinstance(given, partial):
        kind, options = given.func, given.keywords  # type: ignore[assignment]
    elif isinstance(given, BaseModel):
        kind, options = type(given), given.model_dump(mode="json")
    elif isinstance(given, base):
        name = type(given).__name__
        raise InputError(
            f"{key}: give the class {name}, or functools.partial({name}, ...) with its settings; "
            "it is built anew for each branch and from each checkpoint"
        )
    else:
        kind, options = given, {}
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"{key}: {given!r} is not a {base.__name__}; subclass gsi.{base.__name__}")
    register(kind)
    settings = _plain_values(defaults(kind) | options, key)
    return reference(f"{kind.__module__}.{kind.__name__}") | settings


def defaults(kind: type[Registered]) -> dict[str, Any]:
    """The defaults of a class's settings, as far as they are plain values."""
    found = {}
    parameters = list(inspect.signature(kind).parameters.items())
    for name, parameter in parameters[kind.leading_arguments :]:
        if isinstance(parameter.default, bool | int | float | str | tuple | list | None):
            found[name] = to_jsonable_python(parameter.default)
    return found


def find_class[Built](base: type[Built], key: str, config: Mapping[str, Any]) -> type[Built]:
    """The class that a description names. The description itself causes no outside import."""
    name, module = str(config.get("_target_", "")), config.get("_module_")
    kind = _built_in(name) if module is None else _user_class(base, key, name, str(module))
    if kind is None or not issubclass(kind, base):
        raise InputError(f"{key}: {name!r} is not a {base.__name__}; check its _target_")
    return kind


def build[Built](base: type[Built], key: str, config: Mapping[str, Any], *args: Any) -> Built:
    """Build the class that a description names, from `args` and the description's settings."""
    kind, options = find_class(base, key, config), _options(config)
    if not issubclass(kind, BaseModel):
        try:
            inspect.signature(kind).bind(*args, **options)
        except TypeError as error:
            raise InputError(f"{key}: {kind.__name__} {error}; check its settings") from error
    try:
        return kind(*args, **options)
    except ValidationError as error:
        raise setting_error(error, key) from error


def user_classes(config: Any) -> Iterator[type]:
    """Every class of the user's that is described anywhere inside `config`."""
    if isinstance(config, Mapping):
        if "_module_" in config:
            yield find_class(Registered, "_target_", config)
        for value in config.values():
            yield from user_classes(value)


def _options(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in ("_target_", "_module_")}


def _plain_values(options: Mapping[str, Any], key: str) -> dict[str, Any]:
    plain = {}
    for name, value in options.items():
        try:
            plain[name] = json.loads(json.dumps(value, default=os.fspath))
        except TypeError as error:
            raise InputError(
                f"{key}.{name} is a {type(value).__name__}, which a checkpoint cannot hold; "
                "use numbers, text, lists and dicts"
            ) from error
    return plain


def _import_target(base: type, key: str, config: Mapping[str, Any]) -> type:
    if "_target_" not in config:
        raise InputError(f"{key} names no class; give it a _target_, such as mynets.Tiny")
    target = str(config["_target_"])
    if "." not in target:
        return find_class(base, key, config)
    if target in _NAME_BY_PATH:
        return find_class(base, key, reference(target))
    module, _, name = target.rpartition(".")
    kind = getattr(import_user_module(module, key), name, None)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"{key}: {target!r} is not a {base.__name__}; check its _target_")
    return kind


def _built_in(name: str) -> type | None:
    if name not in BUILT_IN:
        return None
    module, _, class_name = BUILT_IN[name].rpartition(".")
    return getattr(importlib.import_module(PACKAGE + module), class_name)


def _user_class(base: type, key: str, name: str, module: str) -> type:
    if (module, name) not in _defined:
        import_entry_points()
        # A class that was added to this package is our own code. `__main__` would run a command.
        if module.startswith(PACKAGE) and "__" not in module:
            with suppress(ModuleNotFoundError):
                importlib.import_module(module)
    if (module, name) in _defined:
        return _defined[module, name]

    # The class has moved, for example from a notebook into a module.
    namesakes = [
        kind
        for (_, own_name), kind in _defined.items()
        if own_name == name and issubclass(kind, base) and not is_built_in(kind)
    ]
    if len(namesakes) == 1:
        return namesakes[0]
    if namesakes:
        modules = " and ".join(kind.__module__ for kind in namesakes)
        raise InputError(f"{key}: {modules} each define {name}; import only one of them")
    plugin = "MODULE" if module == "__main__" else module
    raise InputError(
        f"{key}: the class {name} is not loaded, and a checkpoint alone never imports code. If you "
        f"trust its module, add plugins=[{plugin}], install it with an entry point, or define the "
        "class first"
    )
