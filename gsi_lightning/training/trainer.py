"""Lightning's Trainer, set up the same way for training and scoring."""

import logging
import tempfile
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.utilities import rank_zero_only
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from gsi_lightning.errors import InputError
from gsi_lightning.training.callbacks import AtomicCheckpointIO, KeepSigterm, Progress
from gsi_lightning.training.distributed import cluster_environment, launched_rank
from gsi_lightning.training.hardware import Hardware

LIGHTNING_LOGGERS = ("pytorch_lightning", "lightning_fabric")


def make_trainer(
    hardware: Hardware, callbacks: list[Callback], precision: str, slot: int = 0, **options: Any
) -> Trainer:
    """`slot` tells apart the jobs that run side by side. `options` go to the Trainer."""
    # Lightning reads its rank from SLURM_PROCID on import, even for a job that runs on its own.
    rank = launched_rank(hardware) or 0
    rank_zero_only.rank = rank  # type: ignore[attr-defined]
    # Under Slurm, Lightning loads any `hpc_ckpt` file in this folder, whichever run it is from.
    empty_folder = Path(tempfile.gettempdir(), f"gsi-unused-{uuid.uuid4().hex}")
    try:
        return Trainer(
            accelerator=hardware.device_type(),
            devices=hardware.device_indices(slot),
            num_nodes=hardware.num_nodes,
            precision=precision,  # type: ignore[arg-type]
            strategy="ddp" if hardware.distributed else "auto",
            plugins=[AtomicCheckpointIO(), cluster_environment(hardware)],
            callbacks=[KeepSigterm(), *callbacks, *([Progress()] if rank == 0 else [])],
            default_root_dir=empty_folder,
            logger=False,
            num_sanity_val_steps=0,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **options,
        )
    except MisconfigurationException as error:
        raise InputError(f"trainer.accelerator or trainer.devices: {error}") from error


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hide Lightning's tips and notices, which are about choices that the user did not make."""
    levels = {name: logging.getLogger(name).level for name in LIGHTNING_LOGGERS}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=PossibleUserWarning)
        warnings.filterwarnings("ignore", ".*LeafSpec.* is deprecated")
        for name in levels:
            logging.getLogger(name).setLevel(logging.WARNING)
        try:
            yield
        finally:
            for name, level in levels.items():
                logging.getLogger(name).setLevel(level)
