"""Using every core: jobs run side by side, each with one BLAS thread."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

CORES = os.process_cpu_count() or 1
WORKER = "softgauge-worker"
_thread = threading.local()

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then it hands each of
# NumPy's temporary arrays back to the system, which costs a fifth of a fit's time.
bytes(31 * 2**20)


@cache
def _blas_pools(with_scipy: bool) -> Any:
    """Finding the pools takes milliseconds, so look again only once SciPy has brought its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(CORES, thread_name_prefix=WORKER)


def _in_worker() -> bool:
    return getattr(_thread, "alone", False) or threading.current_thread().name.startswith(WORKER)


@contextmanager
def on_one_core() -> Iterator[None]:
    """For a worker process, whose siblings use the other cores. Its BLAS keeps one thread from then on."""
    _blas_pools("scipy.linalg" in sys.modules).limit(limits=1)
    _thread.alone = True
    try:
        yield
    finally:
        _thread.alone = False


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy's and SciPy's thread pools fight each other, and make small solves ten times slower."""
    if _in_worker():
        yield
    else:
        with _blas_pools("scipy.linalg" in sys.modules).limit(limits=1):
            yield


def side_by_side[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Do the jobs on threads, and keep their order. Jobs within a job run in turn."""
    jobs = list(jobs)
    if len(jobs) < 2 or _in_worker():
        return [work(job) for job in jobs]
    with one_blas_thread():
        futures = [_workers(os.getpid()).submit(work, job) for job in jobs]
        try:
            return [_result(future) for future in futures]
        finally:
            for future in futures:
                future.cancel()


def _result[Result](future: Future[Result]) -> Result:
    """Ctrl+C cannot break a wait with no limit: on Windows, or anywhere once Polars is imported."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(0.2)
    return future.result()


def in_turn[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """The results in order, while threads work on no more than two jobs ahead."""
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(work, jobs, buffersize=2)


def over_blocks[Result](
    work: Callable[[slice], Result], rows: int, block: int, least: int = 4
) -> list[Result]:
    """Do `work` on each block of rows. The blocks, and so the sums, do not depend on the cores.

    A thread is worth waking only for `least` blocks or more.
    """
    blocks = [slice(start, min(start + block, rows)) for start in range(0, rows, block)]
    share = max(-(-len(blocks) // CORES), least)
    shares = [blocks[start : start + share] for start in range(0, len(blocks), share)]
    return [result for done in side_by_side(lambda some: list(map(work, some)), shares) for result in done]
