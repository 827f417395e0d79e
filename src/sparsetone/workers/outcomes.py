"""What becomes of each item of work."""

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
    """What became of one item: a value, or the reason why there is none.

    ``transient`` marks a failure that may lie with the machine and not with the item.
    """

    index: int
    value: Value | None = None
    error: str | None = None
    transient: bool = False
    traceback: str | None = None


def attempt(work: Callable[[Item], Value], index: int, item: Item) -> Outcome[Value]:
    """Do one item, turning any exception into a failure of that item alone."""
    try:
        with single_blas_thread():
            return Outcome(index, work(item))
    except Exception as error:
        transient = getattr(error, "transient", True)
        return Outcome(index, None, one_line(error), transient, traceback.format_exc())


def in_order(outcomes: Iterable[Outcome[Value]]) -> Iterator[Outcome[Value]]:
    """Yield outcomes in the order of their items, each as soon as its turn has come."""
    early: dict[int, Outcome[Value]] = {}
    due = 0
    for outcome in outcomes:
        early[outcome.index] = outcome
        while due in early:
            yield early.pop(due)
            due += 1
