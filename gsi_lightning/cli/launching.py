"""Handing a command line to Hydra, which runs one job or the jobs of a sweep."""

import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from gsi_lightning.cli.main import show_log
from gsi_lightning.errors import InputError
from gsi_lightning.plugins import allow_imports_from
from gsi_lightning.training import composing

log = logging.getLogger(__name__)

CONFIG_DIR_FLAGS = ("--config-dir", "-cd")


@dataclass(frozen=True)
class CommandLine:
    overrides: list[str]
    flags: list[str]
    """Hydra's own, such as `-m`, with their values."""
    config_dir: Path | None

    @classmethod
    def parse(cls, args: Sequence[str]) -> CommandLine:
        overrides, flags, config_dirs = [], [], []
        remaining = iter(args)
        for arg in remaining:
            name, equals, value = arg.partition("=")
            if name in CONFIG_DIR_FLAGS:
                config_dirs.append(Path(value if equals else next(remaining, ".")))
            elif arg.startswith("~") or (equals and not arg.startswith("-")):
                overrides.append(arg)
            else:
                flags.append(arg)
        if len(config_dirs) > 1:
            raise InputError("--config-dir is given twice; keep your configs in one folder")
        _check_repeated_keys(overrides)
        return cls(overrides, flags, config_dirs[0] if config_dirs else None)

    @property
    def sweeping(self) -> bool:
        return "-m" in self.flags or "--multirun" in self.flags

    @property
    def keys(self) -> set[str]:
        return set(map(composing.key_of, self.overrides))

    def with_overrides(self, overrides: Sequence[str]) -> CommandLine:
        return replace(self, overrides=list(overrides))

    def swept_keys(self) -> set[str]:
        """The keys that are given several values."""
        overrides = composing.with_one_main_dataset("train", self.overrides)
        overrides = [composing.for_hydra(each, sweeping=True) for each in overrides]
        with composing.short_errors():
            parsed = OverridesParser.create().parse_overrides(overrides)
        return {each.key_or_group for each in parsed if each.is_sweep_override()}


class SweepWatcher(Callback):
    """Learns the sweep's folder, which `hydra.main` does not return."""

    folder: Path | None = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        SweepWatcher.folder = Path(config.hydra.sweep.dir).absolute()


def launch(command: str, task: Callable[[DictConfig], None], line: CommandLine) -> None:
    """Run `task` once or, with -m, for each job of a sweep."""
    if "sweep" in line.keys and not line.sweeping:
        raise InputError("a sweep has many jobs; add -m")
    overrides = composing.with_one_main_dataset(command, line.overrides)
    overrides = [composing.for_hydra(each, line.sweeping) for each in overrides]
    args = [composing.search_path(line.config_dir), *overrides, *line.flags]
    if "job" in line.flags and "--resolve" not in line.flags:
        args.append("--resolve")  # `--cfg job` then prints values, and not where they come from.
    composing.set_up_hydra()
    _register_folder_names(command, overrides)
    SweepWatcher.folder = None
    refusals: list[Exception] = []

    code_folder = line.config_dir.expanduser().absolute().parent if line.config_dir else None

    def task_in_any_process(config: DictConfig) -> None:
        """A launcher may have started a new process, which is not yet set up."""
        show_log()
        if code_folder:
            allow_imports_from(code_folder)
        task(config)

    def task_holding_refusal(config: DictConfig) -> None:
        """Hydra would print a line of its own above the message."""
        try:
            task(config)
        except (InputError, OSError) as error:
            refusals.append(error)

    main = hydra.main(str(composing.ROOT / "conf"), command, version_base="1.3")
    with composing.short_errors(command), _as_command_line(args), _unchecked_help():
        main(task_in_any_process if line.sweeping else task_holding_refusal)()
    if refusals:
        raise refusals[0]


def _check_repeated_keys(overrides: Sequence[str]) -> None:
    """The last value of a setting wins, as is usual with Hydra. A file is never passed over."""
    values: dict[str, str] = {}
    for override in overrides:
        key, value = composing.key_of(override), override.partition("=")[2]
        earlier = values.setdefault(key, value)
        if earlier == value:
            continue
        if key in ("checkpoint", "embeddings", "init", "data.root", "plugins", "sweep"):
            several = f"{key}=[A,B]" if key in ("plugins", "sweep") else f"-m {key}=A,B"
            raise InputError(f"{key} is given twice; give it once or, for both, write {several}")
        log.info("%s=%s takes the place of %s=%s", key, value, key, earlier)
        values[key] = value


def _register_folder_names(command: str, overrides: Sequence[str]) -> None:
    shaping = composing.shaping_overrides(overrides)
    run_name, sweep_name = (
        composing.new_run_name(command, sorted(shaping.items())),
        composing.folder_name(shaping),
    )
    resolvers: dict[str, Callable] = {
        "gsi.run_name": lambda: run_name,
        "gsi.sweep_name": lambda: sweep_name,
        "gsi.job_name": lambda own: composing.folder_name(composing.shaping_overrides(own)),
    }
    for name, resolver in resolvers.items():
        OmegaConf.register_new_resolver(name, resolver, replace=True)


@contextmanager
def _as_command_line(args: Sequence[str]) -> Iterator[None]:
    """`hydra.main` reads only `sys.argv`, and it raises errors only under HYDRA_FULL_ERROR."""
    before = sys.argv
    sys.argv = ["gsi", *args]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        yield
    finally:
        sys.argv = before


@contextmanager
def _unchecked_help() -> Iterator[None]:
    """Hydra 1.3 gives argparse a help text that is no string, which argparse would refuse."""
    check = ArgumentParser._check_help  # type: ignore[attr-defined]
    ArgumentParser._check_help = lambda parser, action: None  # type: ignore[attr-defined]
    try:
        yield
    finally:
        ArgumentParser._check_help = check  # type: ignore[attr-defined]
