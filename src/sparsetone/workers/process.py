"""A local worker process."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any

from sparsetone.workers.outcomes import Outcome, attempt


class WorkerProcess:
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
    return attempt(_installed[0], index, item)
