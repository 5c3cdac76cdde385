"""Run many independent jobs, on this machine's cores or on a Dask cluster."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

from spudref.errors import InputError, needs_extra, whole_number
from spudref.threads import ONE_BLAS_THREAD

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# More processes than this per core only cost memory, so a slip of the finger is capped here.
MAX_WORKERS_PER_CORE = 2


def run_jobs(
    function: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Outcome]]:
    """Call ``function(job)`` for every job, and yield the results as they finish.

    Each job has one BLAS thread wherever it runs. So the cores are not oversubscribed, and the
    rounding of a result does not depend on the number of workers.

    Parameters
    ----------
    function : callable
        Takes one job. If it raises, the run stops and the exception is raised here.
    jobs : iterable
        Picklable arguments, started in this order.
    workers : int, optional
        Processes on this machine. The default is one per core; 1 runs in this process.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the jobs. A job whose worker dies
        runs again on another.

    Yields
    ------
    index : int
        The job's position in `jobs`.
    result
        What `function` returned.
    """
    if workers is not None:
        workers = whole_number("The number of workers", workers)
        if scheduler is not None:
            raise InputError("A cluster sets its own size. Give workers or scheduler, not both.")
    calls = [partial(_run, function, index, job) for index, job in enumerate(jobs)]
    if scheduler is not None and calls:
        with needs_extra("dask"):
            from spudref.cluster import run_on_cluster

        return run_on_cluster(calls, scheduler)
    if len(calls) <= 1 or workers == 1:
        return (call() for call in calls)
    return _run_on_cores(calls, workers)


def _run_on_cores(calls: Sequence[Callable[[], Any]], workers: int | None) -> Iterator[Any]:
    from joblib import Parallel, cpu_count, delayed
    from joblib.parallel import LokyBackend

    count, most = min(workers or cpu_count(), len(calls)), MAX_WORKERS_PER_CORE * cpu_count()
    if count > most:
        warnings.warn(f"Using {most} workers, not {workers}: more only cost memory.", stacklevel=2)
    parallel = Parallel(
        min(count, most),
        LokyBackend(inner_max_num_threads=1),
        return_as="generator_unordered",
        batch_size=1,  # batches would hold finished results back, and a kill would lose them
        initializer=_stop_with_parent,
        initargs=(_lifeline()[0],),
    )
    try:
        results = parallel(delayed(call)() for call in calls)
        try:
            for result in results:  # noqa: UP028 - `yield from` would close it outside the filter
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib scolds a caller who stops early
                results.close()
    except BrokenExecutor as error:
        raise InputError(
            "A worker process died, most often for lack of memory. Run again with fewer --workers."
        ) from error


def _run(function: Callable[[Job], Outcome], index: int, job: Job) -> tuple[int, Outcome]:
    with ONE_BLAS_THREAD.held(with_scipy=True):
        return index, function(job)


@cache
def _lifeline() -> tuple[Any, Any]:
    """Return a pipe that this process never writes to, so that it ends when the process does."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _stop_with_parent(lifeline: Any) -> None:
    """Make this worker exit once its parent is gone; joblib's would linger for minutes."""
    # Ctrl-C reaches the whole process group. The parent reports it, and ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(EOFError, OSError):  # not getppid, which on Windows never changes
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
