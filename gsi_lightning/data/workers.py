"""An ordered parallel map in which a crash costs one item and nothing else."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import batched
from queue import SimpleQueue

import loky

CRASHED = "reading it crashed the worker process; encode it again"
MAX_CHUNKS_AHEAD = 64  # for each worker; results that nobody takes yet would fill the memory
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "POLARS_MAX_THREADS"), "1"
)


def cores() -> int:
    """Those that this process may use, which a container or a scheduler can limit."""
    return int(loky.cpu_count())


def isolated_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], workers: int, chunk: int = 1
) -> Iterator[Result | None]:
    """Yield each item's result, or None for one that killed its process."""
    # loky replaces a worker that has grown, which loading MediaPipe makes it do. No item is lost.
    warnings.filterwarnings("ignore", "A worker was restarted")
    # A pool for each worker, because a death breaks every task in a pool.
    idle: SimpleQueue[loky.ProcessPoolExecutor] = SimpleQueue()
    for _ in range(workers):
        idle.put(_start())

    def run(some: Sequence[Item]) -> Sequence[Result | None]:
        pool = idle.get()
        try:
            return pool.submit(_each, function, some).result()
        except BrokenProcessPool:
            pool = _start()
        finally:
            idle.put(pool)
        return [None] if len(some) == 1 else [run([item])[0] for item in some]

    threads = ThreadPoolExecutor(workers)
    try:
        chunks = batched(items, chunk, strict=False)
        for results in threads.map(run, chunks, buffersize=MAX_CHUNKS_AHEAD * workers):
            yield from results
    finally:
        threads.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().shutdown(kill_workers=True)


def _start() -> loky.ProcessPoolExecutor:
    # The timeout lets workers end if their parent is killed.
    return loky.ProcessPoolExecutor(1, timeout=20, initializer=_silence, env=ONE_THREAD)


def _silence() -> None:
    """MediaPipe's C++ logging would bury the progress bar. Errors return as exceptions."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _each[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return [function(item) for item in items]
