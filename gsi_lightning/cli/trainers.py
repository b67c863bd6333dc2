"""Lightning's Trainer, set up the same way for every command."""

import logging
import warnings
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from gsi_lightning.cli.hardware import Hardware
from gsi_lightning.errors import InputError
from gsi_lightning.models.callbacks import Progress, SafeCheckpoints

for _name in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_name).setLevel(logging.WARNING)


def make_trainer(hardware: Hardware, callbacks: list[Callback], **options: Any) -> Trainer:
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", ".*LeafSpec.* is deprecated")
    accelerator = hardware.accelerator
    if accelerator == "auto":
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
    precision = (
        fastest_precision(accelerator) if hardware.precision == "auto" else hardware.precision
    )
    plugins: list[Any] = [SafeCheckpoints()]
    if not hardware.distributed:  # Or Lightning would take a Slurm job for a distributed one.
        plugins.append(LightningEnvironment())
    defaults: dict[str, Any] = {"logger": False, "precision": precision}
    try:
        trainer = Trainer(
            accelerator=accelerator,
            devices=hardware.devices,
            num_nodes=hardware.num_nodes,
            strategy="ddp" if hardware.distributed else "auto",
            plugins=plugins,
            callbacks=callbacks,
            use_distributed_sampler=False,
            num_sanity_val_steps=0,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **defaults | options,
        )
    except MisconfigurationException as error:
        raise InputError(f"trainer.accelerator or trainer.devices: {error}") from error
    if trainer.is_global_zero:
        trainer.callbacks.append(Progress())  # type: ignore[attr-defined]
    return trainer


def fastest_precision(accelerator: str) -> str:
    """bf16 only where the hardware has it; emulated, it is slower than fp32."""
    if accelerator in ("cuda", "gpu") and torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "16-mixed"
    native = accelerator == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if native else "32-true"
