"""Weights & Biases: one run for each job, offline unless the user asks."""

import base64
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from PIL import Image

from gsi_lightning.errors import InputError
from gsi_lightning.reporting import tables
from gsi_lightning.reporting.comparison import RunGroup
from gsi_lightning.reporting.record import RunRecord
from gsi_lightning.reporting.table import NUMBER, Table
from gsi_lightning.settings import Settings

if TYPE_CHECKING:
    from wandb import Run


class Tracking(Settings):
    mode: Literal["offline", "online", "disabled"] = "offline"
    project: str = "gsi-lightning"
    entity: str | None = None


@contextmanager
def tracked(
    settings: Tracking, folder: Path, group: str | None, config: Mapping[str, Any]
) -> Iterator[Run | None]:
    """A run that ends with the block's true status; without `finish`, jobs would merge."""
    if settings.mode == "disabled":
        yield None
        return
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    # The console, the host's details and the git remote would all be uploaded by a sync.
    private = wandb.Settings(
        silent=settings.mode == "offline",
        console="off",
        host="unknown",
        disable_git=True,
        x_disable_meta=True,
        x_disable_machine_info=True,
        x_save_requirements=False,
    )
    # Tables and pictures would otherwise be staged in the user's home folder, and stay there.
    with _environment(WANDB_DATA_DIR=folder / "wandb", WANDB_CACHE_DIR=folder / "wandb" / "cache"):
        yield from _run(settings, private, folder, group, config)


def _run(
    settings: Tracking, private: Any, folder: Path, group: str | None, config: Mapping[str, Any]
) -> Iterator[Run]:
    import wandb

    try:
        run = wandb.init(
            **settings.model_dump(),
            dir=folder,
            name=folder.name,
            group=group and group[:128],
            config=dict(config),
            tags=["synthetic"] if config.get("synthetic") else None,
            reinit="create_new",
            settings=private,
        )
    except wandb.Error as error:
        raise InputError(
            f"W&B did not start ({error}); log in, or set wandb.mode=offline"
        ) from error
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        run.finish(exit_code)


@contextmanager
def _environment(**folders: Path) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in folders}
    os.environ.update({name: str(folder) for name, folder in folders.items()})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def publish(run: Run, record: RunRecord, sweep: Table | None) -> None:
    import wandb

    def as_table(table: Table) -> wandb.Table:
        columns: list[list] = []
        for cells in zip(*table.rows, strict=True):
            numeric = columns and all(NUMBER.fullmatch(cell) for cell in cells if cell)
            columns.append([float(c) if c else None for c in cells] if numeric else list(cells))
        return wandb.Table(list(table.header), [list(row) for row in zip(*columns, strict=True)])

    assert record.scores is not None
    matrices = tables.view_matrices([RunGroup("", [record])], "walk")
    media: dict[str, Any] = {
        f"views/{condition or 'all'}": as_table(table)
        for condition, table in zip(record.scores.conditions, matrices, strict=False)
    }
    if record.sheet:
        media["templates"] = [
            wandb.Image(Image.open(io.BytesIO(base64.b64decode(each.png))), caption=each.caption)
            for each in record.sheet
        ]
    if sweep:
        media["sweep/summary"] = as_table(sweep)
    validation = {f"validation/{key}": value for key, value in record.validation.items()}
    run.log(record.scores.metrics | validation | media)
