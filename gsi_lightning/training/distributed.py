"""Starting the processes of one distributed run, or joining those that a launcher started."""

import os
import socket
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, wait

import loky
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from gsi_lightning.errors import InputError
from gsi_lightning.training.hardware import Hardware


def launched_rank(hardware: Hardware) -> int | None:
    """This process's rank, if it was started as one of a distributed run's processes."""
    if "LOCAL_RANK" in os.environ:
        rank = int(os.environ.get("RANK", os.environ["LOCAL_RANK"]))
        started = int(os.environ.get("WORLD_SIZE", hardware.processes))
    elif hardware.distributed and _started_by_srun():
        rank, started = int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_STEP_NUM_TASKS"])
    else:
        return None
    if started != hardware.processes:
        raise InputError(
            f"{started} processes were started for a run that has {hardware.processes}; set "
            "trainer.devices to the number on each machine, and trainer.num_nodes"
        )
    return rank


def cluster_environment(hardware: Hardware) -> ClusterEnvironment:
    """Left to itself, Lightning takes its ranks from Slurm even in processes that we start."""
    if hardware.distributed and TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    if hardware.distributed and "LOCAL_RANK" not in os.environ:
        # Slurm requeues a job itself, and the run then resumes from its own folder.
        return SLURMEnvironment(auto_requeue=False)
    return LightningEnvironment()


def run_on_every_device[Outcome](hardware: Hardware, work: Callable[[], Outcome]) -> Outcome:
    """Run `work` in each process, and return the first one's result.

    Lightning's own launcher would run the command line again, and with it a whole sweep.
    """
    if not hardware.distributed or launched_rank(hardware) is not None:
        return work()
    if hardware.num_nodes > 1:
        raise InputError("trainer.num_nodes needs srun or torchrun to start the processes")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = str(unused.getsockname()[1])
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": str(hardware.devices)}
    pools = [
        loky.ProcessPoolExecutor(1, timeout=20, env=shared | {"LOCAL_RANK": rank, "RANK": rank})
        for rank in map(str, range(hardware.devices))
    ]
    try:
        ranks = [pool.submit(work) for pool in pools]
        wait(ranks, return_when=FIRST_EXCEPTION)
        wait(ranks, timeout=10)  # The others may still be closing their logs.
        errors = [rank.exception() for rank in ranks if rank.done() and rank.exception()]
        # One rank's failure breaks the others' connections, and their errors say nothing.
        telling = [error for error in errors if isinstance(error, InputError | OSError)]
        if errors:
            raise (telling or errors)[0]
        return ranks[0].result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _started_by_srun() -> bool:
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1
