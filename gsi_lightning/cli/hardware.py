"""Sharing cores between jobs, and starting the processes of one distributed run."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, wait
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Literal

import loky
from filelock import FileLock, Timeout
from pydantic import PositiveInt

from gsi_lightning.errors import InputError
from gsi_lightning.settings import Settings

MAX_SWEEP_THREADS = 4  # More gain little on networks this small.


class Hardware(Settings):
    accelerator: Literal["auto", "cpu", "cuda", "gpu", "mps"] = "auto"
    devices: PositiveInt = 1
    num_nodes: PositiveInt = 1
    precision: Literal["auto", "32-true", "bf16-mixed", "16-mixed", 32] = "auto"

    @property
    def distributed(self) -> bool:
        return self.devices * self.num_nodes > 1


def cores() -> int:
    return int(loky.cpu_count())


def launched_rank() -> int | None:
    """This process's rank, if torchrun or srun started it as one of several."""
    if "LOCAL_RANK" in os.environ:
        return int(os.environ.get("RANK", os.environ["LOCAL_RANK"]))
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        return int(os.environ["SLURM_PROCID"])
    return None


def sweep_threads() -> int:
    """The same under every launcher, since the number of threads changes how sums are rounded."""
    return max(1, min(MAX_SWEEP_THREADS, cores() // 2))


def cores_of_a_shard(shards: int) -> int:
    """Shards that run on this machine share it; under Slurm each has cores of its own."""
    return cores() if "SLURM_JOB_ID" in os.environ else max(1, cores() // shards)


@contextmanager
def reserve_cores(folder: Path, threads: int) -> Iterator[None]:
    """Wait until `threads` cores are free of the sweep's other jobs, however many were started."""
    places = range(max(1, cores() // threads))
    locks = [FileLock(folder / f".{socket.gethostname()}-{at}.lock", timeout=0) for at in places]
    for lock in cycle(locks):
        with suppress(Timeout):
            lock.acquire()
            break
        time.sleep(0.2 / len(locks))
    try:
        yield
    finally:
        lock.release()


def run_on_every_device(hardware: Hardware, work: Callable[[], None]) -> None:
    """Lightning's own launcher would run the command line again, and with it a whole sweep."""
    if not hardware.distributed or launched_rank() is not None:
        return work()
    if hardware.num_nodes > 1:
        raise InputError("trainer.num_nodes needs srun or torchrun to start the processes")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = str(unused.getsockname()[1])
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": str(hardware.devices)}
    pools = [
        loky.ProcessPoolExecutor(1, timeout=20, env=meeting | {"LOCAL_RANK": rank, "RANK": rank})
        for rank in map(str, range(hardware.devices))
    ]
    try:
        ranks = [pool.submit(work) for pool in pools]
        wait(ranks, return_when=FIRST_EXCEPTION)
        wait(ranks, timeout=10)  # The others may still be closing their logs.
        errors = [error for rank in ranks if rank.done() and (error := rank.exception())]
        if errors:  # One rank's failure breaks the others' connections, which says nothing.
            raise next((e for e in errors if isinstance(e, InputError | OSError)), errors[0])
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)
