"""Workers on other machines."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from sparsetone.errors import InputError
from sparsetone.workers.outcomes import Outcome, attempt


class Cluster:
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
        return self._executor.submit(attempt, self._work, index, item)  # type: ignore[no-any-return]

    def abandon(self, future: Future[Outcome[Any]]) -> None:
        future.cancel()

    def close(self) -> None:
        self._client.close()
