"""The error that a user can act on."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

REMEDIES = {
    errno.ENOENT: "check the path",
    errno.ENOSPC: "free some space and run the same command again",
    errno.EDQUOT: "free some space and run the same command again",
    errno.EACCES: "change its permissions, or choose another place",
    errno.EROFS: "choose a place that can be written to",
}


class InputError(ValueError):
    """A file or setting cannot be used. The message names it and gives the remedy."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name before the message of any error about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def one_line(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return "; ".join(filter(None, [place + error.strerror, REMEDIES.get(error.errno or 0)]))
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split())
