"""Sending items to threads, processes or a cluster, and collecting their outcomes."""

import itertools
import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from typing import Any

import cloudpickle

from sparsetone.errors import InputError, one_line
from sparsetone.threads import Threads, count_jobs
from sparsetone.workers.cluster import Cluster
from sparsetone.workers.outcomes import Item, Outcome, Value, attempt
from sparsetone.workers.process import ProcessPool

Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Given a label and a total, opens a progress bar and returns the function that advances it."""


@dataclass(frozen=True)
class Workers:
    """Where work runs: ``n_jobs`` local processes, or the Dask cluster at ``scheduler``."""

    n_jobs: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def run(
        self,
        work: Callable[[Item], Value],
        items: Sequence[Item],
        label: str,
        *,
        isolate: bool = True,
        timeout: Callable[[Item], float] = lambda _: math.inf,
        warm_up: Callable[[], object] | None = None,
    ) -> Iterator[Outcome[Value]]:
        """Yield an outcome for each item as it finishes. No item's failure stops the others.

        An item that runs for more than ``timeout(item)`` seconds fails, and its worker is
        replaced. Work that cannot crash or hang may turn ``isolate`` off, and then runs on threads.

        Each worker process calls ``warm_up`` once before its first item, outside any item's time
        limit. Threads have no time limit, so they do not call it.
        """
        if not items:
            return
        with ExitStack() as stack:
            advance = stack.enter_context(self.bar(label, len(items)))
            if self.scheduler or isolate:
                n_processes = min(count_jobs(self.n_jobs), len(items))
                # Pickling both functions together lets them share one copy of their models.
                pickled = cloudpickle.dumps((work, warm_up))
                pool: Cluster | _LocalPool
                if self.scheduler:
                    pool = Cluster(self.scheduler, pickled)
                else:
                    pool = _LocalPool(n_processes, pickled)
                outcomes = _dispatch(stack.enter_context(closing(pool)), items, timeout)
            else:
                threads = stack.enter_context(Threads(self.n_jobs if len(items) > 1 else 1))
                outcomes = threads.stream(lambda pair: attempt(work, *pair), enumerate(items))
            for outcome in outcomes:
                if outcome.traceback and os.environ.get("SPARSETONE_TRACEBACK"):
                    logging.getLogger("sparsetone").error(outcome.traceback.rstrip())
                advance()
                yield outcome

    def bar(self, label: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        """Return a progress bar, or one that does nothing if ``progress`` is None."""
        return self.progress(label, total) if self.progress else nullcontext(lambda: None)


class _LocalPool:
    """Worker processes on this machine, with the same interface as :class:`Cluster`."""

    def __init__(self, n_processes: int, work: bytes) -> None:
        self.max_pending = 2 * n_processes
        self._pool = ProcessPool(work)
        self._threads = ThreadPoolExecutor(n_processes)

    def submit(self, index: int, item: Any, timeout_seconds: float) -> Future[Outcome[Any]]:
        return self._threads.submit(self._pool.run, index, item, timeout_seconds)

    def check(self) -> None:
        """Do nothing. A process that dies is replaced, so this pool never runs out of workers."""

    def close(self) -> None:
        self._pool.close()
        self._threads.shutdown(wait=False, cancel_futures=True)


def _dispatch(
    pool: _LocalPool | Cluster, items: Sequence[Item], timeout: Callable[[Item], float]
) -> Iterator[Outcome[Any]]:
    """Submit the items, at most ``pool.max_pending`` at a time, and yield each outcome."""
    waiting = enumerate(items)
    running: dict[Future[Outcome[Any]], int] = {}
    while True:
        for index, item in itertools.islice(waiting, pool.max_pending - len(running)):
            running[pool.submit(index, item, timeout(item))] = index
        if not running:
            return
        done, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
        # A future that Dask cancels may never count as done.
        if any(future.cancelled() for future in running):
            raise InputError("the connection to the cluster was lost; finished results are kept")
        if not done:
            pool.check()
        for future in sorted(done, key=running.__getitem__):
            index = running.pop(future)
            error = future.exception()
            if error is None:
                yield future.result()
            elif isinstance(error, OSError):
                raise error
            else:
                yield Outcome(index, error=one_line(error), transient=True)
