"""Run jobs in other processes, and survive their deaths."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

from softgauge.cores import CORES
from softgauge.errors import InputError, extra
from softgauge.fleet.job import Job, Outcome, work

DIED = "Its worker died more than once, perhaps for lack of memory."
MOST_WORKERS = 61  # that Windows can wait for
CONNECTING_SECONDS = 15


def on_this_machine(jobs: list[Job], workers: int = CORES) -> Iterator[Outcome]:
    """After a death, the jobs that may have been running are tried alone, which finds the guilty one."""
    left = {job.name: job for job in jobs}
    while left:
        yield from _until_a_death(left, workers)
        for suspect in list(left)[: workers + 1]:
            alone = {suspect: left.pop(suspect)}
            yield from _until_a_death(alone, 1)
            yield from (Outcome(name, error=DIED) for name in alone)


def _until_a_death(left: dict[str, Job], workers: int) -> Iterator[Outcome]:
    pool = ProcessPoolExecutor(min(workers, len(left), MOST_WORKERS), get_context("spawn"))
    try:
        for future in as_completed([pool.submit(work, job) for job in left.values()]):
            outcome = future.result()
            del left[outcome.name]
            yield outcome
    except BrokenProcessPool:
        return
    finally:
        pool.shutdown(cancel_futures=True)


def on_a_cluster(jobs: list[Job], scheduler: str) -> Iterator[Outcome]:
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
