"""Standard error: messages and progress."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

import typer

from sparsetone.text import printable

_LOG_SECONDS = 10


def say(message: str) -> None:
    """Print one line."""
    print(printable(message), file=sys.stderr, flush=True)


def say_each(remarks: Mapping[str, str]) -> None:
    """Print a remark for each of some tracks."""
    for path, remark in remarks.items():
        say(f"{path}: {remark}")


def finish(failures: int) -> None:
    """End the command: with status 1 if any track failed."""
    raise typer.Exit(1 if failures else 0)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and an occasional line in a log. Both give the time remaining."""
    if not sys.stderr.isatty() or total < 2:
        yield _log_lines(label, total)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    shared = sys.stdout.isatty()  # Results then scroll past above the bar.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=shared
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def _log_lines(label: str, total: int) -> Callable[[], None]:
    started = last = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, last
        done, now = done + 1, time.monotonic()
        if now - last > _LOG_SECONDS and done < total:
            last, left = now, timedelta(seconds=round((now - started) / done * (total - done)))
            say(f"{label}: {done:,} of {total:,}, {left} remaining")

    return advance
