"""Our whole training loop, rendering included, against plain GEINet on ready templates."""

import statistics
import time
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback
from torch import nn

from benchmarks.harness import Inputs, Result, race
from gsi_lightning.data.workers import cores
from gsi_lightning.training.hardware import Hardware
from gsi_lightning.training.trainer import make_trainer, quiet_lightning

BATCH, STEPS = 64, 40


def plain_geinet(classes: int) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(1, 18, 7), nn.BatchNorm2d(18), nn.ReLU(), nn.MaxPool2d(2, 2)),
        *(nn.Conv2d(18, 45, 5), nn.BatchNorm2d(45), nn.ReLU(), nn.MaxPool2d(3, 2)),
        *(nn.Flatten(), nn.Linear(45 * 26 * 16, 1024), nn.BatchNorm1d(1024), nn.ReLU()),
        *(nn.Dropout(0.5), nn.Linear(1024, classes)),
    )


class Stopwatch(Callback):
    def __init__(self) -> None:
        self.marks: list[float] = []

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.marks.append(time.perf_counter())


def geinet(inputs: Inputs) -> Result:
    torch.set_num_threads(cores())
    module, datamodule = inputs.build()
    subjects = datamodule.subjects
    watch, hardware = Stopwatch(), Hardware(accelerator="cpu")
    with quiet_lightning():
        trainer = make_trainer(hardware, [watch], hardware.training_precision(), max_steps=STEPS)
        trainer.fit(module, datamodule)
    ours = statistics.median(np.diff(watch.marks))

    cycles, network = inputs.cycles(BATCH), plain_geinet(len(subjects))
    templates = module.embedder.render(cycles)["gsi_joints"]
    optimizer, labels = (
        torch.optim.AdamW(network.parameters()),
        torch.randint(len(subjects), (BATCH,)),
    )

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(templates), labels).backward()
        optimizer.step()

    plain, rendering = race(step, lambda: module.embedder.render(cycles), rounds=STEPS // 2)
    remark = f"plain fp32 GEINet; ours is {trainer.precision}, {rendering / ours:.1%} rendering"
    return Result(BATCH / ours, BATCH / plain, "samples", remark)


CASES = {"train/geinet": geinet}
