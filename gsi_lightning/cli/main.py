"""The `gsi` command. Nothing heavy is imported before a subcommand needs it."""

import importlib
import logging
import os
import sys

from gsi_lightning.cli.usage import COMMANDS, overview
from gsi_lightning.errors import InputError, one_line


def main(args: list[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if args is None else args) or ["--help"]
    if command not in COMMANDS:
        asked = command in ("-h", "--help", "help")
        print(
            overview() if asked else f"error: no command {command!r}; see gsi --help",
            file=sys.stdout if asked else sys.stderr,
        )
        return 0 if asked else 2
    if {"-h", "--help"} & set(rest):
        print(COMMANDS[command])
        return 0
    show_log()
    use_huge_pages()
    try:
        importlib.import_module(f"gsi_lightning.cli.{command}").main(rest)
    except (InputError, OSError) as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def use_huge_pages() -> None:
    """Or a third of a GEINet step on a CPU goes into page faults. torch reads this only once."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def show_log() -> None:
    log = logging.getLogger("gsi_lightning")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
