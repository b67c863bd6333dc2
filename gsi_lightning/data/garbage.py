"""Keeping Python's garbage collector from slowing down the listing of a large dataset."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For code that makes a few small objects for each walk, and keeps them.

    As they pile up, the collector would search all of them again and again, and find nothing to
    free. It only looks for objects that refer to each other, so all others are still freed at once.
    """
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
