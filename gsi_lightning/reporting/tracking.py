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
from gsi_lightning.reporting import comparison
from gsi_lightning.reporting.table import NUMBER, Table
from gsi_lightning.reporting.views import view_matrices
from gsi_lightning.reporting.vocabulary import title_of
from gsi_lightning.settings import Settings

if TYPE_CHECKING:
    from wandb import Run

    from gsi_lightning.reporting.contents import Report

LOGGED_SECTIONS = ("answer", "measured", "scores", "conditions", "views", "in_use")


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


def publish(run: Run, report: Report, sweep: Report | None) -> None:
    """Log a run's metrics with its report's tables and charts, and the sweep's answer so far."""
    import wandb

    def as_image(png: bytes, caption: str) -> wandb.Image:
        return wandb.Image(Image.open(io.BytesIO(png)), caption=caption)

    (group,) = report.groups
    record, sections = group.first, report.sections
    assert record.scores is not None
    shown = [table for name in LOGGED_SECTIONS for table in sections[name]]
    media: dict[str, Any] = {f"tables/{table.name}": _as_table(table) for table in shown}
    conditions = comparison.conditions([group]) or ["all"]
    for condition, table in zip(conditions, view_matrices([group], "walk"), strict=False):
        media[f"views/{condition}"] = _as_table(table)
    for name, chart in report.charts.items():
        media[f"figures/{name}"] = as_image(chart.encoded("png"), chart.title)
    if record.sheet:
        media["templates"] = [
            as_image(base64.b64decode(png), f"{title_of(branch)} of {picture.caption}")
            for picture in record.sheet
            for branch, png in picture.images.items()
        ]
    if sweep:
        media |= {f"sweep/{table.name}": _as_table(table) for table in sweep.leading_tables}
        media["sweep/chart"] = as_image(sweep.answer_chart.encoded("png"), sweep.answer_chart.title)
    validation = {f"validation/{key}": value for key, value in record.validation.items()}
    run.config["model"] = group.name
    run.log(record.scores.metrics | validation | media)


def _as_table(table: Table) -> Any:
    """Columns of plain scores become numbers, so that W&B can sort and plot them."""
    import wandb

    columns: list[list] = []
    for at, cells in enumerate(zip(*table.rows, strict=True)):
        is_numbers = at >= table.text_columns and all(NUMBER.fullmatch(c) for c in cells if c)
        columns.append([float(c) if c else None for c in cells] if is_numbers else list(cells))
    return wandb.Table(list(table.header), [list(row) for row in zip(*columns, strict=True)])
