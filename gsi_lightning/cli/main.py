"""The `gsi` command. Nothing heavy is imported before a subcommand needs it."""

import importlib
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gsi_lightning.cli.usage import COMMANDS, overview
from gsi_lightning.errors import InputError, one_line


def main(args: list[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if args is None else args) or ["--help"]
    if command in ("-h", "--help", "help"):
        print(overview())
        return 0
    if command not in COMMANDS:
        print(f"error: no command {command!r}; see gsi --help", file=sys.stderr)
        return 2
    if "-h" in rest or "--help" in rest:
        print(COMMANDS[command])
        return 0
    show_log()
    try:
        with _exiting_on_sigterm():
            importlib.import_module(f"gsi_lightning.cli.{command}").main(rest)
    except (InputError, OSError) as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Unwind, so that workers and logs are closed, and end with the status of a stopped process."""

    def stop(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def show_log() -> None:
    log = logging.getLogger("gsi_lightning")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
