"""The progress bar that all long work shows."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def progress(items: Iterable | None, title: str, total: int, unit: str) -> tqdm:
    """Shown after a second of work, and redrawn seldom where the output is a log file."""
    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(items, title, total, unit=unit, delay=1, mininterval=interval, leave=False)
