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
    """Return the number of jobs for ``n_jobs``: None and -1 mean all cores, -2 all but one."""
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
    """Make joblib count and cache the physical cores, with its output hidden.

    Call this before scikit-learn asks for the count. Otherwise joblib prints a traceback on systems
    that have no ``lscpu``.
    """
    from joblib import cpu_count

    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        cpu_count(only_physical_cores=True)


class _Accelerate:
    """Apple's BLAS, wrapped to look like a threadpoolctl controller, which does not support it.

    Since macOS 15, each thread can choose between one BLAS thread and no limit.
    """

    PATH = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
    _MULTI_THREADED, _SINGLE_THREADED = 0, 1  # Apple's BLAS_THREADING

    internal_api = "accelerate"

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library

    @property
    def num_threads(self) -> int | None:
        """The calling thread's limit: one, or None for no limit."""
        return 1 if self._library.BLASGetThreading() == self._SINGLE_THREADED else None

    def set_num_threads(self, count: int | None) -> None:
        mode = self._SINGLE_THREADED if count == 1 else self._MULTI_THREADED
        self._library.BLASSetThreading(mode)


@functools.cache
def _blas_libraries(scipy_loaded: bool) -> list[Any]:
    """Return a controller for each loaded BLAS library.

    The search takes milliseconds, so the result is cached. ``scipy_loaded`` is only the cache key:
    importing SciPy loads another BLAS, so the search must then run again.
    """
    libraries = list(ThreadpoolController().select(user_api="blas").lib_controllers)
    if sys.platform == "darwin":
        accelerate = ctypes.CDLL(_Accelerate.PATH)
        if hasattr(accelerate, "BLASSetThreading"):
            libraries.append(_Accelerate(accelerate))
    return libraries


def _is_per_thread(library: Any) -> bool:
    """Return True if the library's thread limit applies per thread, and not per process."""
    uses_openmp = getattr(library, "threading_layer", "") == "openmp"
    return uses_openmp or library.internal_api in ("mkl", "accelerate")


def _set_limit(library: Any, count: int) -> None:
    """Set a library's thread limit for the whole process.

    threadpoolctl ties OpenBLAS to the thread that set its limit, and ignores later changes from
    other threads. That tie is cleared before and after the change.
    """
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(count)
    release(force=True)


class _SharedLimit:
    """Limits process-wide BLAS libraries to one thread for as long as any caller needs it.

    The first call of ``hold`` sets the limits, and the last call of ``release`` restores them.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        # Each limited library and its original thread count, by file path
        self.originals: dict[str, tuple[Any, int]] = {}

    def hold(self, libraries: list[Any]) -> None:
        with self.lock:
            self.holders += 1
            for library in libraries:
                if library.filepath in self.originals:
                    continue
                count = library.num_threads
                if count != 1:
                    self.originals[library.filepath] = library, count
                    _set_limit(library, 1)

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            while self.originals and not self.holders:
                _, (library, count) = self.originals.popitem()
                _set_limit(library, count)

    def after_fork(self) -> None:
        """Replace the lock in a forked child, where the thread that held it no longer exists."""
        self.lock = threading.Lock()


_shared_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared_limit.after_fork)


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread for the calling thread, and restore the setting afterwards."""
    libraries = _blas_libraries("scipy.linalg" in sys.modules)
    per_thread = [library for library in libraries if _is_per_thread(library)]
    original_counts = [library.num_threads for library in per_thread]
    _shared_limit.hold([library for library in libraries if not _is_per_thread(library)])
    try:
        for library in per_thread:
            library.set_num_threads(1)
        yield
    finally:
        for library, count in zip(per_thread, original_counts, strict=True):
            library.set_num_threads(count)
        _shared_limit.release()


class Threads:
    """A thread pool for use in a ``with`` block. Inside the block, BLAS uses one thread."""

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
