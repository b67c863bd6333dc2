"""A dataset's gait cycles as a table for a spreadsheet."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gsi_lightning.data.store import Store
from gsi_lightning.errors import InputError
from gsi_lightning.files import write_text
from gsi_lightning.outputs import check_replaceable
from gsi_lightning.reporting.table import Table

log = logging.getLogger(__name__)

HEADER = [
    *("subject", "walk", "view", "file", "cycle", "start (s)", "stride time (s)"),
    *("cadence (steps/min)", "step length (m)", "quality (0 to 1)"),
]
STEPS_IN_CYCLE = 2


def check_is_ours(path: Path) -> None:
    """A table has no place for a mark, so an earlier one is known by its header."""
    check_replaceable([path], ",".join(HEADER))


def write_cycle_table(store: Store, path: Path) -> None:
    """A row for each whole cycle that overlaps no other. The store is a `CycleMeasurer`'s."""
    check_is_ours(path)
    rows = list(_rows(store))
    if not rows:
        raise InputError("no walk shows a whole gait cycle; give walks of three steps or more")
    untimed = np.unique(store.owner[np.isnan(store.cycles["stride_time"])])
    if len(untimed):
        log.warning(
            "Times and cadence are empty for the files that do not say their frame rate, such as "
            "%s; set data.fps",
            store.walks[untimed[0]].path,
        )
    write_text(path, Table("cycles", "", HEADER, rows).csv())


def _rows(store: Store) -> Iterator[list[str]]:
    for at, walk in enumerate(store.walks):
        if walk.label is None or walk.partial:
            continue
        cycles = store.walk(at).cycles
        for number, cycle in enumerate(cycles[cycles["disjoint"]], 1):
            cadence = 60 * STEPS_IN_CYCLE / cycle["stride_time"]
            yield [
                walk.label.subject,
                walk.label.walk,
                walk.label.view,
                walk.path,
                str(number),
                _cell(cycle["start"], 3),
                _cell(cycle["stride_time"], 3),
                _cell(cadence, 1),
                _cell(cycle["step_length"], 3),
                _cell(cycle["quality"], 2),
            ]


def _cell(value: float, decimals: int) -> str:
    return "" if np.isnan(value) else f"{value:.{decimals}f}"
