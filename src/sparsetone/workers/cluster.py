"""Running work on other machines, through Dask."""

import time
import warnings
from concurrent.futures import Future
from typing import Any

from sparsetone.errors import InputError
from sparsetone.workers.outcomes import Outcome
from sparsetone.workers.process import ProcessPool

_NO_WORKERS_SECONDS = 60  # How long to wait for a cluster that has no workers


class Cluster:
    """A connection to a Dask cluster. Dask itself reruns the items of a worker that it loses.

    Each Dask worker runs its items in a :class:`ProcessPool`. So an item's time limit counts from
    when the item starts, and an item that hangs or crashes does not stop the Dask worker. ``work``
    is passed to that pool.
    """

    def __init__(self, address: str, work: bytes) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "a scheduler needs Dask: install sparsetone with its dask extra"
            ) from error
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
            self._client.wait_for_workers(1, timeout=_NO_WORKERS_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler with workers answers at {address}") from error
        self.max_pending = 2 * sum(self._client.nthreads().values())
        self._executor = self._client.get_executor(pure=False)
        self._last_time_with_workers = time.monotonic()
        # The pool is submitted as a task, not scattered as data, so that Dask can create it again
        # if all the workers that hold it die.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._pool = self._client.submit(ProcessPool, work, pure=False)

    def submit(self, index: int, item: Any, timeout_seconds: float) -> Future[Outcome[Any]]:
        """Start one item on the cluster."""
        return self._executor.submit(ProcessPool.run, self._pool, index, item, timeout_seconds)  # type: ignore[no-any-return]

    def check(self) -> None:
        """Raise InputError if the cluster has had no workers for too long."""
        if self._client.status == "running" and self._client.nthreads():
            self._last_time_with_workers = time.monotonic()
        elif time.monotonic() - self._last_time_with_workers > _NO_WORKERS_SECONDS:
            raise InputError("the cluster has lost all its workers; finished results are kept")

    def close(self) -> None:
        self._client.close()
