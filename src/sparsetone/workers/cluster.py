"""Workers on other machines."""

import time
import warnings
from concurrent.futures import Future
from typing import Any

from sparsetone.errors import InputError
from sparsetone.workers.outcomes import Outcome
from sparsetone.workers.process import ProcessPool

_NO_WORKERS_SECONDS = 60


class Cluster:
    """A Dask cluster, which itself reruns the items of a worker that it loses.

    Each of its workers keeps a :class:`ProcessPool`, so an item is timed from its own start, and
    one that hangs or crashes costs no worker.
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
        self.size = 2 * sum(self._client.nthreads().values())
        self._executor = self._client.get_executor(pure=False)
        self._last_seen = time.monotonic()
        # As a task, and not as scattered data, it can be made again when its last holder dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._pool = self._client.submit(ProcessPool, work, pure=False)

    def submit(self, index: int, item: Any, timeout_seconds: float) -> Future[Outcome[Any]]:
        return self._executor.submit(ProcessPool.run, self._pool, index, item, timeout_seconds)  # type: ignore[no-any-return]

    def check(self) -> None:
        """Give up on a cluster that has had no workers for a while."""
        if self._client.status == "running" and self._client.nthreads():
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > _NO_WORKERS_SECONDS:
            raise InputError("the cluster has lost all its workers; what had finished is kept")

    def close(self) -> None:
        self._client.close()
