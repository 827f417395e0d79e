"""The result of each item of work: a value or an error."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from sparsetone.errors import one_line
from sparsetone.threads import single_blas_thread

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """The result of the item at ``index``: a value, or an error message.

    ``transient`` is True if the error may be a temporary problem of the machine, so that a retry
    may succeed.
    """

    index: int
    value: Value | None = None
    error: str | None = None
    transient: bool = False
    traceback: str | None = None


def attempt(work: Callable[[Item], Value], index: int, item: Item) -> Outcome[Value]:
    """Run ``work(item)``. Any exception is returned as the outcome's error, and not raised."""
    try:
        with single_blas_thread():
            return Outcome(index, work(item))
    except Exception as error:
        transient = getattr(error, "transient", True)
        return Outcome(index, None, one_line(error), transient, traceback.format_exc())


def in_order(outcomes: Iterable[Outcome[Value]]) -> Iterator[Outcome[Value]]:
    """Yield outcomes in the order of their indices, each as soon as all earlier ones are done."""
    waiting: dict[int, Outcome[Value]] = {}
    next_index = 0
    for outcome in outcomes:
        waiting[outcome.index] = outcome
        while next_index in waiting:
            yield waiting.pop(next_index)
            next_index += 1
