"""Run jobs in other processes, and survive their deaths."""

import os
import signal
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from threading import Thread

from softgauge.cores import CORES
from softgauge.errors import InputError, extra
from softgauge.fleet.job import Job, Outcome, work

DIED = "Its worker died more than once, perhaps for lack of memory."
MOST_WORKERS = 61  # that Windows can wait for
CONNECTING_SECONDS = 15


def on_this_machine(jobs: list[Job], workers: int = CORES) -> Generator[Outcome]:
    """After a death, the jobs that may have been running are tried alone, which finds the guilty one."""
    left = {job.name: job for job in jobs}
    while left:
        yield from _until_a_death(left, workers)
        for suspect in list(left)[: workers + 1]:
            alone = {suspect: left.pop(suspect)}
            yield from _until_a_death(alone, 1)
            yield from (Outcome(name, error=DIED) for name in alone)


def _until_a_death(left: dict[str, Job], workers: int) -> Iterator[Outcome]:
    pool = ProcessPoolExecutor(min(workers, len(left), MOST_WORKERS), get_context("spawn"), _end_with_parent)
    try:
        running = {pool.submit(work, job) for job in left.values()}
        while running:
            # Ctrl+C cannot break a wait with no limit: on Windows, or anywhere once Polars is imported.
            done, running = wait(running, 0.2, FIRST_COMPLETED)
            for outcome in (future.result() for future in done):
                del left[outcome.name]
                yield outcome
    except BrokenProcessPool:
        return
    except BaseException:  # such as Ctrl+C, which must not wait for the fits that are under way
        pool.kill_workers()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """Ctrl+C is the parent's to handle, and a parent that is killed must leave nothing running."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


def on_a_cluster(jobs: list[Job], scheduler: str) -> Generator[Outcome]:
    """Dask gives a dead worker's jobs to another. Every worker must see the data at the same paths."""
    with extra("cluster"):
        import distributed
    try:
        client = distributed.Client(scheduler, timeout=CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        futures = {
            client.submit(work, job, pure=False, priority=-place): job.name for place, job in enumerate(jobs)
        }
        for future in distributed.as_completed(futures):
            name, failure = futures.pop(future), future.exception()
            if failure is None:
                yield future.result()
            else:
                yield Outcome(
                    name, error=DIED if isinstance(failure, distributed.KilledWorker) else repr(failure)
                )
