"""Messages and progress, which go to standard error."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from sparsetone.text import printable

_LOG_SECONDS = 10


def say(message: str) -> None:
    """Print one line."""
    print(printable(message), file=sys.stderr, flush=True)


def say_each(remarks: Mapping[str, str]) -> None:
    """Print one line for each path, with its remark."""
    for path, remark in remarks.items():
        say(f"{path}: {remark}")


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Show progress: as a bar on a terminal, or else as a line now and then."""
    if not sys.stderr.isatty() or total < 2:
        yield _log_lines(label, total)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    results_on_screen = sys.stdout.isatty()  # They then scroll past above the bar.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=results_on_screen
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def _log_lines(label: str, total: int) -> Callable[[], None]:
    """Return a function that counts one finished item, and sometimes prints the progress."""
    start_time = last_line_time = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, last_line_time
        done += 1
        now = time.monotonic()
        if now - last_line_time > _LOG_SECONDS and done < total:
            last_line_time = now
            remaining = timedelta(seconds=round((now - start_time) / done * (total - done)))
            say(f"{label}: {done:,} of {total:,}, {remaining} remaining")

    return advance
