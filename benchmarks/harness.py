"""Inputs and timing that the benchmarks share."""

import statistics
import tarfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

import gsi_lightning as gsi
from gsi_lightning.data.batches import to_tensors
from gsi_lightning.data.store import Store
from gsi_lightning.rendering.representation import Cycles


class Result(NamedTuple):
    ours: float
    baseline: float
    unit: str
    against: str


class Unavailable(Exception):
    """The data or hardware for a benchmark is absent."""


@dataclass
class Inputs:
    data: Path
    scratch: Path

    @property
    def origin(self) -> str:
        return "KGBD's" if (self.data / "kgbd.tar.bz2").exists() else "SYNTHETIC"

    @cached_property
    def kgbd(self) -> Path:
        if self.origin == "SYNTHETIC":
            raise Unavailable(f"{self.data} has no kgbd.tar.bz2")
        with tarfile.open(self.data / "kgbd.tar.bz2") as archive:
            archive.extractall(self.scratch / "kgbd", filter="data")
        return self.scratch / "kgbd"

    @cached_property
    def dataset(self) -> gsi.Dataset:
        if self.origin == "SYNTHETIC":
            return gsi.dataset("synthetic")
        return gsi.dataset("kgbd", root=self.kgbd)

    def build(self, **settings: object) -> tuple[gsi.GaitModule, gsi.GaitDataModule]:
        return gsi.build(self.dataset, cache_dir=self.scratch, **settings)

    @cached_property
    def store(self) -> Store:
        return self.build()[1].store

    def records(self, count: int) -> np.ndarray:
        return self.store.cycles[np.random.default_rng(0).choice(len(self.store.owner), count)]

    def cycles(self, count: int) -> Cycles:
        return to_tensors(self.records(count))


def require(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise Unavailable("there is no GPU")


def finish(device: str) -> None:
    """Wait until the device has done what it was given."""
    if device == "cuda":
        torch.cuda.synchronize()


def race(*rivals: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each one's median seconds. They take turns, after a round to warm up."""
    times = [[seconds(rival) for rival in rivals] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
