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

DEFAULT_DATA = Path(__file__).parents[2] / "shared" / "data"
DATA_HELP = "a folder with kth/, and with kgbd and casia as folders or as .tar.bz2"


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
        return "KGBD's" if self.has("kgbd") else "SYNTHETIC"

    @cached_property
    def kgbd(self) -> Path:
        return self.unpacked("kgbd")

    @cached_property
    def casia_a(self) -> Path:
        return self.unpacked("casia") / "GaitDatasetA-silh"

    @cached_property
    def kth(self) -> list[Path]:
        clips = sorted(self.data.glob("kth/*.avi"))
        if not clips:
            raise Unavailable(f"{self.data} has no kth/")
        return clips

    def unpacked(self, name: str) -> Path:
        """The data's folder of that name or, without one, the contents of its archive."""
        if (self.data / name).is_dir():
            return self.data / name
        if not self.has(name):
            raise Unavailable(f"{self.data} has no {name}.tar.bz2")
        with tarfile.open(self.data / f"{name}.tar.bz2") as archive:
            archive.extractall(self.scratch / name, filter="data")
        return self.scratch / name

    def has(self, name: str) -> bool:
        return (self.data / name).is_dir() or (self.data / f"{name}.tar.bz2").exists()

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


def race(*rivals: Callable[[], object], rounds: int = 5, warm_up: bool = True) -> list[float]:
    """Each one's median seconds. They take turns, so that other load slows them down alike."""
    if warm_up:
        for rival in rivals:
            rival()
    times = [[seconds(rival) for rival in rivals] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
