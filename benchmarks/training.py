"""Our whole training loop, rendering included, against plain GEINet on ready templates."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch import nn

import gsi_lightning as gsi
from benchmarks.harness import Inputs, Result, finish, race, require
from gsi_lightning.data.workers import cores
from gsi_lightning.models.embedder import repeatable_convolutions
from gsi_lightning.training.hardware import Hardware
from gsi_lightning.training.trainer import make_trainer, quiet_lightning

BATCH, TURNS, ROUNDS = 64, 3, 10
STEPS_AT_ONCE = {"cpu": 1, "cuda": 10}  # Waiting for a GPU after each step would slow it down.


def plain_geinet(classes: int) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(1, 18, 7), nn.BatchNorm2d(18), nn.ReLU(), nn.MaxPool2d(2, 2)),
        *(nn.Conv2d(18, 45, 5), nn.BatchNorm2d(45), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Flatten(), nn.Linear(45 * 26 * 16, 1024), nn.BatchNorm1d(1024), nn.ReLU()),
        *(nn.Dropout(0.5), nn.Linear(1024, classes)),
    )


class Stopwatch(Callback):
    """Notes the time after each group of steps."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.marks: list[float] = []

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if trainer.global_step % STEPS_AT_ONCE[self.device] == 0:
            finish(self.device)
            self.marks.append(time.perf_counter())


def our_step(
    module: gsi.GaitModule, datamodule: gsi.GaitDataModule, hardware: Hardware, rounds: int
) -> float:
    """The median seconds of a step, set up as `gsi train` does it."""
    device = hardware.device_type()
    watch, steps = Stopwatch(device), (rounds + 1) * STEPS_AT_ONCE[device]
    module.batch_norms = []  # They would be measured when training ends, outside the timing.
    with quiet_lightning(), repeatable_convolutions():
        trainer = make_trainer(hardware, [watch], hardware.training_precision(), max_steps=steps)
        trainer.fit(module, datamodule)
    return statistics.median(np.diff(watch.marks)) / STEPS_AT_ONCE[device]


def plain_step(step: Callable[[], object], device: str, rounds: int) -> float:
    """The median seconds of a step. On a GPU, cuDNN may use TF32 and its fastest algorithms."""

    def group() -> None:
        for _ in range(STEPS_AT_ONCE[device]):
            step()
        finish(device)

    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=True):
        (seconds,) = race(group, rounds=rounds)
    return seconds / STEPS_AT_ONCE[device]


def geinet(inputs: Inputs, device: str = "cpu") -> Result:
    require(device)
    torch.set_num_threads(cores())
    module, datamodule = inputs.build()
    hardware, subjects = Hardware(accelerator=device), len(datamodule.subjects)

    templates = module.embedder.render(inputs.cycles(BATCH))["gsi_joints"].to(device)
    network, labels = plain_geinet(subjects).to(device), torch.randint(subjects, (BATCH,))
    optimizer, labels = torch.optim.AdamW(network.parameters()), labels.to(device)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(templates), labels).backward()
        optimizer.step()

    turns = [
        (our_step(module, datamodule, hardware, ROUNDS), plain_step(step, device, ROUNDS))
        for _ in range(TURNS)
    ]
    ours, plain = np.median(turns, axis=0).tolist()
    remark = f"plain fp32 GEINet; ours is {hardware.training_precision()}"
    return Result(BATCH / ours, BATCH / plain, "samples", remark)


CASES = {"train/geinet": geinet, "gpu/train_geinet": partial(geinet, device="cuda")}
