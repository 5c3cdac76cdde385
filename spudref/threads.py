"""Work on blocks, one to a thread. NumPy's elementwise work would otherwise use one core.

There are as many threads as BLAS would use, so ``OMP_NUM_THREADS`` and threadpoolctl limit both.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_POOL: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool")

# glibc hands freed memory back, to be faulted in again for the next temporary, unless it has once
# freed a block this large. See "dynamic mmap threshold" in mallopt(3).
np.empty(31 * 2**20, np.uint8)


def each(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """Return ``work(item)`` for every item. Within such work, further calls run in turn."""

    def alone(item: Item) -> Outcome:
        with in_turn():
            return work(item)

    if len(items) > 1:
        with own_threads():
            if pool := _POOL.get():
                context = copy_context()  # which holds NumPy's errstate
                return list(pool.map(lambda item: context.copy().run(alone, item), items))
    return [work(item) for item in items]


@contextmanager
def own_threads() -> Iterator[None]:
    """Take the cores from BLAS, and keep threads ready for `each`."""
    if _POOL in copy_context():
        yield
        return
    with (
        ONE_BLAS_THREAD.held() as count,
        ThreadPoolExecutor(count) as pool,
        _using(pool if count > 1 else None),
    ):
        yield


def in_turn() -> AbstractContextManager[None]:
    """Make `each` stay on this thread."""
    return _using(None)


@contextmanager
def _using(pool: ThreadPoolExecutor | None) -> Iterator[None]:
    token = _POOL.set(pool)
    try:
        yield
    finally:
        _POOL.reset(token)


class once(Generic[Outcome]):
    """A cached property. Before Python 3.12, functools's makes all instances share one lock."""

    def __init__(self, compute: Callable[[Any], Outcome]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, _: object = None) -> Outcome:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


class _SharedLimit:
    """One BLAS thread while anyone holds it. The limit is per process, and Dask uses threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limits: list[Any] = []

    @contextmanager
    def held(self, with_scipy: bool = False) -> Iterator[int]:
        """Yield the number of threads that this took from BLAS."""
        with self._lock:
            pools = _blas(with_scipy)
            count = max((pool.num_threads for pool in pools.lib_controllers), default=1)
            if count > 1:
                self._limits.append(pools.limit(limits=1))
            self._holders += 1
        try:
            yield count
        finally:
            with self._lock:
                self._holders -= 1
                while self._limits and not self._holders:
                    self._limits.pop().restore_original_limits()


ONE_BLAS_THREAD = _SharedLimit()


@cache
def _blas(with_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    if with_scipy:
        import scipy.linalg  # noqa: F401 - scipy's own BLAS can be limited only once it is loaded

    return ThreadpoolController().select(user_api="blas")
