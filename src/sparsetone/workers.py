"""The one way to run work over tracks: on worker processes or a cluster, surviving failures."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from sparsetone.errors import InputError, one_line
from sparsetone.threads import Threads, count_jobs, single_blas_thread

Item = TypeVar("Item")
Value = TypeVar("Value")
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Given a label and a total, opens a progress bar and returns the function that advances it."""

_CRASHED = "the worker process crashed on this track"


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What became of one item: a value, or the reason why there is none.

    ``transient`` marks a failure that may lie with the machine and not with the item.
    """

    index: int
    value: Value | None = None
    error: str | None = None
    transient: bool = False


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
                outcomes = threads.stream(lambda pair: _attempt(work, *pair), enumerate(items))
            for outcome in outcomes:
                advance()
                yield outcome

    def bar(self, label: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        """A progress bar, or a stand-in when nobody is watching."""
        return self.progress(label, total) if self.progress else nullcontext(lambda: None)

    def _slots(self, work: Callable[..., Any], most: int, stack: ExitStack) -> list["_Slot"]:
        if self.scheduler:
            cluster = stack.enter_context(closing(_Cluster(self.scheduler, work)))
            return [cluster] * cluster.size
        count = min(count_jobs(self.n_jobs), most)
        return [stack.enter_context(closing(_Process(work))) for _ in range(count)]


def in_order(outcomes: Iterable[Outcome[Value]]) -> Iterator[Outcome[Value]]:
    """Yield outcomes in the order of their items, each as soon as its turn has come."""
    early: dict[int, Outcome[Value]] = {}
    due = 0
    for outcome in outcomes:
        early[outcome.index] = outcome
        while due in early:
            yield early.pop(due)
            due += 1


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


def _attempt(work: Callable[[Item], Value], index: int, item: Item) -> Outcome[Value]:
    try:
        with single_blas_thread():
            return Outcome(index, work(item))
    except Exception as error:
        return Outcome(index, error=one_line(error), transient=getattr(error, "transient", True))


class _Process:
    """One worker process, which gets the work once and is restarted when it dies.

    joblib's executor starts a fresh interpreter without running the user's script again, so it
    behaves alike on Linux, macOS and Windows, and in a notebook.
    """

    def __init__(self, work: Callable[..., Any]) -> None:
        self._work = work
        self._executor: Any = None

    def submit(self, index: int, item: Any) -> Future[Outcome[Any]]:
        from joblib.externals.loky import ProcessPoolExecutor

        if self._executor is not None:
            with suppress(BrokenExecutor):
                return self._executor.submit(_attempt_installed, index, item)  # type: ignore[no-any-return]
        self._executor = ProcessPoolExecutor(
            1, initializer=_install, initargs=(self._work,), env={"OPENBLAS_NUM_THREADS": "1"}
        )
        return self._executor.submit(_attempt_installed, index, item)  # type: ignore[no-any-return]

    def abandon(self, future: Future[Outcome[Any]]) -> None:
        self.close()

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


_installed: list[Callable[..., Any]] = []


def _install(work: Callable[..., Any]) -> None:
    """Set up a worker: Ctrl-C is for its parent to handle, and it must not outlive that parent."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()
    _installed.append(work)


def _attempt_installed(index: int, item: Any) -> Outcome[Any]:
    return _attempt(_installed[0], index, item)


class _Cluster:
    """A Dask cluster, which itself reruns the items of a worker that it loses."""

    def __init__(self, address: str, work: Callable[..., Any]) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "a scheduler needs Dask: install sparsetone with its dask extra"
            ) from error
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
            self._client.wait_for_workers(1, timeout=60)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler with workers answers at {address}") from error
        self.size = 2 * sum(self._client.nthreads().values())
        self._work = self._client.scatter([work], broadcast=True, hash=False)[0]
        self._executor = self._client.get_executor(pure=False)

    def submit(self, index: int, item: Any) -> Future[Outcome[Any]]:
        return self._executor.submit(_attempt, self._work, index, item)  # type: ignore[no-any-return]

    def abandon(self, future: Future[Outcome[Any]]) -> None:
        future.cancel()

    def close(self) -> None:
        self._client.close()
