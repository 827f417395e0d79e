"""Threads for numerical work.

Work is cut into pieces whose size does not depend on the thread count, and each piece runs on
one BLAS thread. A seed therefore gives the same bits on one core or many. The exception is
Apple's Accelerate before macOS 15, which a running process cannot limit.
"""

import ctypes
import functools
import io
import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from sparsetone.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_jobs(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None and -1 mean all cores, -2 all but one, and so on."""
    if n_jobs == 0:
        raise InputError("n_jobs must not be 0")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, _cores() + 1 + (n_jobs or -1))


@functools.cache
def _cores() -> int:
    from joblib import cpu_count  # Unlike os.cpu_count, it respects a container's quota.

    return int(cpu_count())


@functools.cache
def count_physical_cores() -> None:
    """Have joblib count them before scikit-learn asks: it prints a traceback without ``lscpu``."""
    from joblib import cpu_count

    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        cpu_count(only_physical_cores=True)


class _Accelerate:
    """Apple's BLAS, which threadpoolctl does not know, with the interface of one that it knows.

    Since macOS 15, each thread can choose between one BLAS thread and as many as Accelerate likes.
    """

    PATH = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
    _MULTI_THREADED, _SINGLE_THREADED = 0, 1  # Apple's BLAS_THREADING

    internal_api = "accelerate"

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library

    @property
    def num_threads(self) -> int | None:
        """One, or None for no limit."""
        return 1 if self._library.BLASGetThreading() == self._SINGLE_THREADED else None

    def set_num_threads(self, count: int | None) -> None:
        mode = self._SINGLE_THREADED if count == 1 else self._MULTI_THREADED
        self._library.BLASSetThreading(mode)


@functools.cache
def _blas_libraries(scipy_loaded: bool) -> list[Any]:
    """Finding them takes milliseconds, so it is repeated only once SciPy has brought its own."""
    libraries = list(ThreadpoolController().select(user_api="blas").lib_controllers)
    if sys.platform == "darwin":
        accelerate = ctypes.CDLL(_Accelerate.PATH)
        if hasattr(accelerate, "BLASSetThreading"):
            libraries.append(_Accelerate(accelerate))
    return libraries


def _is_per_thread(library: Any) -> bool:
    """Whether each thread has a limit of its own, and does not share the process's."""
    uses_openmp = getattr(library, "threading_layer", "") == "openmp"
    return uses_openmp or library.internal_api in ("mkl", "accelerate")


def _set_limit(library: Any, count: int) -> None:
    """threadpoolctl would keep OpenBLAS for the thread that set its limit, and ignore the rest."""
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(count)
    release(force=True)


class _SharedLimit:
    """The process-wide limits: the first caller in sets them and the last one out lifts them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.before: dict[str, tuple[Any, int]] = {}

    def hold(self, libraries: list[Any]) -> None:
        with self.lock:
            self.holders += 1
            for library in libraries:
                if library.filepath not in self.before and (count := library.num_threads) != 1:
                    self.before[library.filepath] = library, count
                    _set_limit(library, 1)

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            while self.before and not self.holders:
                _set_limit(*self.before.popitem()[1])

    def after_fork(self) -> None:
        """A child has none of its parent's other threads, so it must not wait for them."""
        self.lock = threading.Lock()


_shared = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.after_fork)


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Hold this thread's BLAS to one thread, and restore the caller's setting afterwards."""
    libraries = _blas_libraries("scipy.linalg" in sys.modules)
    before = [(library, library.num_threads) for library in libraries if _is_per_thread(library)]
    _shared.hold([library for library in libraries if not _is_per_thread(library)])
    try:
        for library, _ in before:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in before:
            library.set_num_threads(count)
        _shared.release()


class Threads:
    """A pool of threads for the length of a ``with`` block, during which BLAS has just one."""

    def __init__(self, n_jobs: int | None) -> None:
        self.count = count_jobs(n_jobs)

    def __enter__(self) -> "Threads":
        self._stack = ExitStack()
        self._stack.enter_context(single_blas_thread())
        self._pool = ThreadPoolExecutor(self.count)
        self._stack.callback(self._pool.shutdown, cancel_futures=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def stream(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield ``work(item)`` for each item in order, running only a few items ahead."""
        if self.count == 1:
            yield from map(work, items)
            return
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(self._pool.submit(single_blas_thread()(work), item))
            if len(running) > 2 * self.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def thread_map(
    work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """Return ``work(item)`` for each item, in order."""
    items = list(items)
    count = min(count_jobs(n_jobs), len(items))
    if count <= 1:
        with single_blas_thread():
            return list(map(work, items))
    with Threads(count) as threads:
        return list(threads.stream(work, items))
