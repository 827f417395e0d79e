"""Handing items to workers, and replacing those that crash or hang."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

from sparsetone.errors import InputError
from sparsetone.threads import Threads, count_jobs
from sparsetone.workers.cluster import Cluster
from sparsetone.workers.outcomes import Item, Outcome, Value, attempt
from sparsetone.workers.process import WorkerProcess

Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Given a label and a total, opens a progress bar and returns the function that advances it."""

_CRASHED = "the worker process crashed on this track"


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
        patience: Callable[[Item], float] = lambda _: float("inf"),
    ) -> Iterator[Outcome[Value]]:
        """Yield an outcome for each item as it finishes. No item's failure stops the others.

        An item that outlasts ``patience(item)`` seconds fails, and its worker is replaced. Work
        that cannot crash or hang may turn ``isolate`` off, and then runs on local threads.
        """
        if not items:
            return
        with ExitStack() as stack:
            advance = stack.enter_context(self.bar(label, len(items)))
            if self.scheduler or isolate:
                slots = self._slots(work, len(items), stack)
                outcomes = _dispatch(slots, items, patience)
            else:
                threads = stack.enter_context(Threads(self.n_jobs if len(items) > 1 else 1))
                outcomes = threads.stream(lambda pair: attempt(work, *pair), enumerate(items))
            for outcome in outcomes:
                advance()
                yield outcome

    def bar(self, label: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        """A progress bar, or a stand-in when nobody is watching."""
        return self.progress(label, total) if self.progress else nullcontext(lambda: None)

    def _slots(self, work: Callable[..., Any], most: int, stack: ExitStack) -> list["_Slot"]:
        if self.scheduler:
            cluster = stack.enter_context(closing(Cluster(self.scheduler, work)))
            return [cluster] * cluster.size
        count = min(count_jobs(self.n_jobs), most)
        return [stack.enter_context(closing(WorkerProcess(work))) for _ in range(count)]


class _Slot(Protocol):
    """Room for one item at a time, so that a crash or a hang points to its cause."""

    def submit(self, index: int, item: Any) -> Future[Outcome[Any]]: ...

    def abandon(self, future: Future[Outcome[Any]]) -> None: ...


def _dispatch(
    slots: list[_Slot], items: Sequence[Item], patience: Callable[[Item], float]
) -> Iterator[Outcome[Any]]:
    waiting = iter(enumerate(items))
    running: dict[Future[Outcome[Any]], tuple[_Slot, int, float]] = {}
    retried: set[int] = set()
    clock = 0.0  # It runs only while waiting, so a suspended parent blames no worker.

    def start(slot: _Slot, job: tuple[int, Item] | None) -> None:
        if job is not None:
            running[slot.submit(*job)] = slot, job[0], clock + patience(job[1])

    for slot in slots:
        start(slot, next(waiting, None))
    while running:
        before = time.monotonic()
        done, _ = wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
        clock += min(time.monotonic() - before, 1)
        for future in [
            f for f, (_, _, deadline) in running.items() if f in done or clock > deadline
        ]:
            slot, index, _ = running.pop(future)
            if future.cancelled():
                raise InputError("the cluster was lost; what had finished is kept")
            if future in done and future.exception() is None:
                outcome = future.result()
            else:
                slot.abandon(future)
                # A worker may be killed from outside, so the item gets a second chance.
                if future in done and index not in retried:
                    retried.add(index)
                    start(slot, (index, items[index]))
                    continue
                hung = f"gave up after {patience(items[index]):.0f} s: the decoder seems to hang"
                outcome = Outcome(index, error=_CRASHED if future in done else hung)
            start(slot, next(waiting, None))
            yield outcome
