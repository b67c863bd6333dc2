"""Choosing the device and precision, and sharing one machine between the jobs of a sweep."""

import itertools
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import torch
from filelock import FileLock, Timeout
from pydantic import PositiveInt

from gsi_lightning.data.workers import cores
from gsi_lightning.errors import InputError
from gsi_lightning.settings import Settings

MAX_SWEEP_THREADS = 4  # More gain little on networks this small.


class Hardware(Settings):
    accelerator: Literal["auto", "cpu", "cuda", "gpu", "mps"] = "auto"
    """The kind of device. `auto` is `cuda` if there is one, and otherwise `cpu`."""
    devices: PositiveInt = 1
    """The number of GPUs or CPU processes on each machine."""
    num_nodes: PositiveInt = 1
    """The number of machines."""
    precision: Literal["auto", "32-true", "bf16-mixed", "16-mixed", 32] = "auto"
    """The precision of training. `auto` is mixed on a CUDA GPU and on a CPU that has bf16. Scoring
    is always in 32 bits."""

    @property
    def processes(self) -> int:
        return self.devices * self.num_nodes

    @property
    def distributed(self) -> bool:
        return self.processes > 1

    def device_type(self) -> str:
        if self.accelerator == "gpu":
            return "mps" if torch.backends.mps.is_available() else "cuda"
        if self.accelerator != "auto":
            return self.accelerator
        if torch.cuda.is_available():
            return "cuda"
        # torch counts GPUs through the driver's own library, which works where CUDA does not.
        if torch.cuda.device_count():
            raise InputError(
                f"there is a GPU, but torch {torch.__version__} cannot use it, probably because "
                "the driver is older than this build needs; install a build of torch for your "
                "driver, or set trainer.accelerator=cpu"
            )
        return "cpu"

    def training_precision(self) -> str:
        """bf16 only where the hardware has it. Emulated, it is slower than 32 bits."""
        if self.precision != "auto":
            return "32-true" if self.precision == 32 else str(self.precision)
        device = self.device_type()
        if device == "cuda" and torch.cuda.is_available():
            return "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "16-mixed"
        native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return "bf16-mixed" if native else "32-true"

    def device_indices(self, slot: int) -> list[int] | int:
        """What Lightning calls `devices`. Jobs in different slots get different GPUs."""
        groups = torch.cuda.device_count() // self.devices
        if self.device_type() != "cuda" or groups < 2:
            return self.devices
        first = slot % groups * self.devices
        return list(range(first, first + self.devices))

    def describe(self, precision: str, threads: int) -> str:
        device = self.device_type()
        if device == "cuda" and torch.cuda.is_available():
            device = f"cuda ({torch.cuda.get_device_name()})"
        count = f"{self.processes} x " if self.distributed else ""
        return f"{count}{device}, precision {precision}, threads {threads}"


def sweep_threads() -> int:
    """The same under every launcher, since the number of threads changes how sums are rounded."""
    return max(1, min(MAX_SWEEP_THREADS, cores() // 2))


def cores_of_a_shard(shards: int) -> int:
    """Shards that run on this machine share it, while under Slurm each has cores of its own."""
    return cores() if "SLURM_JOB_ID" in os.environ else max(1, cores() // shards)


@contextmanager
def reserve_cores(sweep: Path, threads: int) -> Iterator[int]:
    """Wait until `threads` cores are free of the sweep's other jobs. Yields the slot's number."""
    slots = max(1, cores() // threads)
    host = socket.gethostname()
    locks = [FileLock(sweep / f".{host}-{slot}.lock", timeout=0) for slot in range(slots)]
    for slot in itertools.cycle(range(slots)):
        with suppress(Timeout):
            locks[slot].acquire()
            break
        time.sleep(0.2 / slots)
    try:
        yield slot
    finally:
        locks[slot].release()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
