"""Hydra: finding the configs, passing it the command line, and making its errors short."""

import difflib
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from gsi_lightning.errors import InputError
from gsi_lightning.files import digest

PACKAGE = Path(__file__).parents[1]
ROOT = PACKAGE if (PACKAGE / "conf").is_dir() else PACKAGE.parent  # a wheel, or a checkout
PATHS = ("data.root", "cache_dir", "checkpoint", "embeddings", "pose_model", "init", "out")
FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")
# They decide how a job runs and never what it finds, so a rerun may change them.
PRACTICAL = ("hydra", "wandb", "cache_dir", "workers", "threads", "rasterizer", "by_branch")
MULTIRUN = {"-m", "--multirun"}


class SweepWatcher(Callback):
    """Learns the sweep's folder, which `hydra.main` does not return."""

    folder: Path | None = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        SweepWatcher.folder = Path(config.hydra.sweep.dir).absolute()


def launch(name: str, task: Callable[[DictConfig], None], args: Sequence[str]) -> Path | None:
    """Run `task` once or, with -m, for each job of a sweep, whose folder is returned."""
    sweeping = bool(MULTIRUN & set(args))
    overrides = [_quoted(arg, sweeping) for arg in args if _is_override(arg)]
    args = [*overrides, *(arg for arg in args if not _is_override(arg))]
    if "sweep" in map(key_of, overrides):
        if not sweeping:
            raise InputError("a sweep has many jobs; add -m")
        args.insert(0, f"hydra.searchpath=[{_literal(f'file://{ROOT}')}]")  # for sweep/
    _register_resolvers(overrides)
    SweepWatcher.folder = None
    refusals: list[Exception] = []

    def quietly(config: DictConfig) -> None:
        """Hydra would print a line of its own above the message."""
        try:
            task(config)
        except (InputError, OSError) as error:
            refusals.append(error)

    with (
        _short_errors(name),
        mock.patch.object(sys, "argv", ["gsi", *args]),
        mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        hydra.main(str(ROOT / "conf"), name, version_base="1.3")(task if sweeping else quietly)()
    if refusals:
        raise refusals[0]
    return SweepWatcher.folder


def compose(name: str, args: Sequence[str]) -> dict[str, Any]:
    _register_resolvers(args)
    with _short_errors(name), hydra.initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        return resolved(hydra.compose(name, [_quoted(arg, sweeping=False) for arg in args]))


def resolved(config: DictConfig) -> dict[str, Any]:
    values: Any = OmegaConf.to_container(config, resolve=True)
    return dict(values)


def key_of(arg: str) -> str:
    return arg.partition("=")[0].lstrip("+")


def swept_keys(args: Sequence[str]) -> set[str]:
    """The keys to which the command line gives several values."""
    args = [_quoted(arg, sweeping=True) for arg in args if _is_override(arg)]
    with _short_errors("train"):
        overrides = OverridesParser.create().parse_overrides(args)
    return {override.key_or_group for override in overrides if override.is_sweep_override()}


def shaping(args: Sequence[str]) -> dict[str, str]:
    """The overrides that can change a result."""
    pairs = ((key_of(arg), arg.partition("=")[2].strip("'")) for arg in args)
    return {key: value for key, value in pairs if re.split(r"[./]", key)[0] not in PRACTICAL}


def _is_override(arg: str) -> bool:
    return arg.startswith("~") or ("=" in arg and not arg.startswith("-"))


def _register_resolvers(args: Sequence[str]) -> None:
    resolvers: dict[str, Callable] = {
        "gsi.pid": os.getpid,
        "gsi.sweep_name": lambda: _folder_name(args),
        "gsi.job_name": _folder_name,
    }
    for name, resolver in resolvers.items():
        OmegaConf.register_new_resolver(name, resolver, replace=True)


def _folder_name(args: Sequence[str]) -> str:
    """The same for the same settings, so that a sweep finds what it has done. It has no `=`."""
    settings = shaping(args)
    parts = [f"{key}-{value}" for key, value in settings.items() if key not in PATHS]
    readable = re.sub(r"[^\w.-]+", "-", "_".join(parts), flags=re.ASCII)[:90]
    return f"{readable}_{digest(sorted(settings.items()))[:8]}".lstrip("_")


def _quoted(arg: str, sweeping: bool) -> str:
    """Hydra's grammar has no room for a bare path with accents, commas or `=`."""
    key, _, value = arg.partition("=")
    if key_of(arg) not in PATHS + FOLDERS or value[:1] in "'\"" or value == "null":
        return arg
    several = sweeping and key_of(arg) in PATHS and not os.path.exists(value)
    paths = [os.path.expanduser(path) for path in (value.split(",") if several else [value])]
    return f"{key}={','.join(map(_literal, paths))}"


def _literal(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@contextmanager
def _short_errors(name: str) -> Iterator[None]:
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
        first = str(error).strip().splitlines()[0]
        if unknown := re.match(r"Could not override '(.*?)'", first):
            first = f"{unknown[1]} is not a setting; {_suggestion(name, unknown[1])}"
        elif first.startswith("Ambiguous value"):
            first += "; add -m to sweep over them, or write a list as [a,b]"
        raise InputError(first) from error


def _suggestion(name: str, key: str) -> str:
    text = json.dumps(OmegaConf.to_container(OmegaConf.load(ROOT / "conf" / "train.yaml")))
    known = [*re.findall(r'"(\w+)":', text), "root", "views", "fold"]
    *parents, last = key.split(".")
    close = [arg for arg in difflib.get_close_matches(last, known, 1) if arg != last]
    if name == "train" and close:
        return f"did you mean {'.'.join([*parents, *close])}?"
    return "`--cfg job` lists them"
