"""Importing users' own code. Only the user can ask for that, and never a checkpoint."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from gsi_lightning.errors import InputError

ENTRY_POINT_GROUP = "gsi_lightning"
Plugins = str | os.PathLike | Iterable[str | os.PathLike]


def import_plugins(plugins: Plugins) -> None:
    """Import modules, given by name or as `.py` files, so that their classes are registered."""
    if isinstance(plugins, str | os.PathLike):
        plugins = [plugins]
    for plugin in plugins:
        name = os.fspath(plugin)
        if name.endswith(".py"):
            path = Path(name).expanduser()
            allow_imports_from(path.parent)
            name = path.stem
        import_user_module(name, "plugins")


def import_user_module(name: str, key: str) -> ModuleType:
    """Import an installed module, or one from the current folder. `key` is who asks for it."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{key}: {name!r} is not the name of a module, such as mynets")
    package = name.partition(".")[0]
    if package not in sys.modules and importlib.util.find_spec(package) is None:
        allow_imports_from(Path.cwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name and f"{name}.".startswith(f"{error.name}."):
            raise InputError(
                f"{key}: there is no module {name}; install it, or run the command in its folder"
            ) from error
        raise InputError(f"{key}: {name} needs {error.name}; install that") from error


def allow_imports_from(folder: Path) -> None:
    """The folder is searched last, so that none of its files hides an installed package."""
    entry = str(folder.absolute())
    if entry not in sys.path:
        sys.path.append(entry)
    importlib.invalidate_caches()


def import_entry_points() -> None:
    """Import the plugins that installed packages declare."""
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        import_user_module(entry_point.module, f"the plugin {entry_point.name}")


def entry_point_config_dirs() -> list[Path]:
    """The `conf` folders inside the installed packages that declare a plugin."""
    folders = []
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        spec = importlib.util.find_spec(entry_point.module.partition(".")[0])
        if spec and spec.submodule_search_locations:
            folders += [Path(place, "conf") for place in spec.submodule_search_locations]
    return [folder for folder in folders if folder.is_dir()]
