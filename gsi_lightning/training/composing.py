"""Composing a run's settings from `conf/` with Hydra, and making Hydra's errors short."""

import difflib
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gsi_lightning.errors import InputError
from gsi_lightning.hashing import digest
from gsi_lightning.plugins import allow_imports_from, entry_point_config_dirs
from gsi_lightning.registry import Registered, defaults, find_class
from gsi_lightning.reporting.record import flatten
from gsi_lightning.training import config as schema

PACKAGE = Path(__file__).parents[1]
ROOT = PACKAGE if (PACKAGE / "conf").is_dir() else PACKAGE.parent  # a wheel, or a checkout
SCHEMAS: dict[str, type[schema.CommonConfig]] = {
    "train": schema.TrainConfig,
    "prepare": schema.PrepareConfig,
    "evaluate": schema.EvaluateConfig,
    "export": schema.ExportConfig,
}
PATH_KEYS = re.compile(
    r"(data|more_data\.\w+)\.(root|partition)|backbone\.name"
    r"|cache_dir|checkpoint|embeddings|pose_model|init|out"
)
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
# These decide how a job runs and never what it finds, so a rerun may change them.
PRACTICAL_KEYS = (
    *("hydra", "wandb", "cache_dir", "workers", "threads", "rasterizer", "by_branch"),
    "plugins",
)
# No file lists the keys below these, and their classes check them.
OPEN_KEYS = re.compile(
    r"(optimizer\.branch_lr|(data|more_data\.\w+)\.protocol|whitening|backbone|representation"
    r"|pose_estimator)\."
)


def compose(name: str, overrides: Sequence[str], config_dir: Path | None = None) -> DictConfig:
    """The settings of the command `name`, after the `key=value` overrides."""
    set_up_hydra()
    overrides = with_one_main_dataset(name, overrides)
    overrides = [search_path(config_dir), *(for_hydra(each, sweeping=False) for each in overrides)]
    with (
        short_errors(name),
        without_global_hydra(),
        hydra.initialize_config_dir(str(ROOT / "conf"), version_base="1.3"),
    ):
        return hydra.compose(name, overrides)


def resolved(config: DictConfig) -> dict[str, Any]:
    with short_errors():
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return dict(values)


def set_up_hydra() -> None:
    """Defaults stand in the classes that check them. This is how the files of `conf/` get them."""
    for name, kind in SCHEMAS.items():
        ConfigStore.instance().store(f"{name}_defaults", schema.default_values(kind))
    OmegaConf.register_new_resolver("gsi.default", _class_default, replace=True)


def search_path(config_dir: Path | None) -> str:
    """The override that adds `sweep/`, plugins' configs and the user's to Hydra's search path."""
    folders = [ROOT, *entry_point_config_dirs()]
    if config_dir:
        config_dir = config_dir.expanduser().absolute()
        if not config_dir.is_dir():
            raise InputError(f"the config folder {config_dir} does not exist; check the path")
        _check_no_file_is_hidden(config_dir)
        folders.insert(0, config_dir)
        allow_imports_from(config_dir.parent)  # The classes that it names usually lie beside it.
    listed = ",".join(_literal(f"file://{folder}") for folder in folders)
    return f"hydra.searchpath=[{listed}]"


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+")


def shaping_overrides(overrides: Iterable[str]) -> dict[str, str]:
    """The overrides that can change a result, by key."""
    values = {key_of(each): each.partition("=")[2].strip("'") for each in overrides}
    return {key: value for key, value in values.items() if not is_practical(key)}


def with_open_data_keys(overrides: Sequence[str]) -> list[str]:
    """Without `data=NAME`, `data.*` keys change a checkpoint's dataset, which Hydra cannot see."""
    if "data" in map(key_of, overrides):
        return list(overrides)
    return [f"++{each}" if each.startswith("data.") else each for each in overrides]


def with_one_main_dataset(command: str, overrides: Sequence[str]) -> list[str]:
    """Hydra would merge `data=[a,b]` into one dataset. So `b` and `data.b.*` go to `more_data`."""
    lists = [re.fullmatch(r"data=\[([\w\s,]+)]", each) for each in overrides]
    found = next(filter(None, reversed(lists)), None)
    if not found:
        return list(overrides)
    first, *others = names = [name.strip() for name in found[1].split(",")]
    if others and command not in ("train", "prepare"):
        raise InputError(f"give one dataset at a time, or write -m data={','.join(names)}")
    if len(set(names)) < len(names):
        raise InputError(f"{found[0]} names a dataset twice; give each a config file of its own")
    moved = [f"data={first}", *(f"+data@more_data.{name}={name}" for name in others)]
    for override, is_list in zip(overrides, lists, strict=True):
        setting = re.match(r"(\+*)data\.(\w+)\.?(.*)", override, re.DOTALL)
        if setting and setting[2] in names:
            place = "data" if setting[2] == first else f"more_data.{setting[2]}"
            moved.append(f"{setting[1]}{place}.{setting[3]}")
        elif setting:
            key = key_of(override).removeprefix("data.")
            raise InputError(f"say which dataset data.{key} is for, as in data.{first}.{key}")
        elif not is_list:
            moved.append(override)
    return moved


def is_practical(key: str) -> bool:
    return re.split(r"[./]", key)[0] in PRACTICAL_KEYS


def folder_name(overrides: Mapping[str, str]) -> str:
    """The same for the same settings, so that a sweep finds what it has done. It has no `=`."""
    parts = [f"{key}-{value}" for key, value in overrides.items() if not PATH_KEYS.fullmatch(key)]
    readable = re.sub(r"[^\w.-]+", "-", "_".join(parts), flags=re.ASCII)[:90]
    return f"{readable}_{digest(sorted(overrides.items()))[:8]}".lstrip("_")


def new_run_name(command: str, settings: object) -> str:
    """A folder name of a run's own. A Slurm job that is requeued gets the same, and so resumes."""
    if "SLURM_JOB_ID" in os.environ:
        return f"slurm-{os.environ['SLURM_JOB_ID']}_{command}_{digest(settings)[:8]}"
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:6]}"


def for_hydra(override: str, sweeping: bool) -> str:
    """An override as Hydra needs it. Its grammar has no room for a path with accents or `=`."""
    key, _, value = override.partition("=")
    is_quoted = value[:1] in "'\""
    is_path = PATH_KEYS.fullmatch(key_of(key))
    if (is_path or key_of(key) in FOLDER_KEYS) and not is_quoted and value != "null":
        is_list = sweeping and is_path and not os.path.exists(value)
        paths = value.split(",") if is_list else [value]
        override = f"{key}={','.join(_literal(os.path.expanduser(path)) for path in paths)}"
    return f"++{override}" if OPEN_KEYS.match(override) else override


@contextmanager
def without_global_hydra() -> Iterator[None]:
    """Hydra allows one instance at a time, and the caller's own program may be using it."""
    shared = GlobalHydra.instance()
    callers = shared.hydra
    shared.clear()
    try:
        yield
    finally:
        GlobalHydra.instance().hydra = callers


@contextmanager
def short_errors(name: str | None = None) -> Iterator[None]:
    """Turn Hydra's errors for the command `name` into one line."""
    try:
        yield
    except MissingConfigException as error:
        options = ", ".join(error.options or ["see --help"])
        raise InputError(
            f"there is no {error.missing_cfg_file}; choose one of: {options}"
        ) from error
    except OverrideParseException as error:
        raise InputError(f"{error.override!r} is not of the form key=value; see --help") from error
    except (HydraException, OmegaConfBaseException) as error:
        message = str(error).strip().splitlines()[0]
        unknown = re.match(r"Could not override '(.*?)'", message)
        if unknown and name:
            message = f"{unknown[1]} is not a setting; {suggestion(name, unknown[1])}"
        elif message.startswith("Ambiguous value"):
            message += "; add -m to sweep over them, or write a list as [a,b]"
        raise InputError(message) from error


def suggestion(name: str, key: str) -> str:
    """What to try in place of a key that the command `name` does not have."""
    known = [*flatten(schema.default_values(SCHEMAS[name])), "data.root", "data.views", "data.fold"]
    close = difflib.get_close_matches(key, [each for each in known if each != key], 1, 0.8)
    return f"did you mean {close[0]}?" if close else "`--cfg job` lists them"


def _check_no_file_is_hidden(config_dir: Path) -> None:
    """Hydra would silently take our file in place of the user's of the same name."""
    for ours in (ROOT / "conf").glob("*/**/*.yaml"):
        theirs = config_dir / ours.relative_to(ROOT / "conf")
        if theirs.is_file() and theirs.read_bytes() != ours.read_bytes():
            raise InputError(f"{theirs} has the name of one of the package's configs; rename it")


def _class_default(setting: str) -> Any:
    """`${gsi.default:geinet.features}` is the default of that class's argument."""
    name, _, argument = setting.partition(".")
    return defaults(find_class(Registered, setting, {"_target_": name}))[argument]


def _literal(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
