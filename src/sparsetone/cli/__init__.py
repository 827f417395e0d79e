"""The command line. Each command parses, calls and prints, and imports only what it needs."""

import errno
import glob
import io
import os
import sqlite3
import sys

import typer

from sparsetone import __version__
from sparsetone.cli import (
    analyze,
    demo,
    distances,
    evaluate,
    forget,
    inspect,
    list_tracks,
    map_library,
    scan,
    similar,
    train,
)
from sparsetone.cli.messages import say
from sparsetone.errors import one_line

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("demo")(demo.demo)
app.command("analyze")(analyze.analyze)
app.command("train")(train.train)
app.command("evaluate")(evaluate.evaluate)
app.command("distances")(distances.distances)
app.command("scan")(scan.scan)
app.command("forget")(forget.forget)
app.command("similar")(similar.similar)
app.command("list")(list_tracks.list_tracks)
app.command("map")(map_library.map_library)
app.command("inspect")(inspect.inspect)


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Name a track's genre, follow its emotion and find tracks like it."""
    if version:
        print(f"sparsetone {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Whatever stops it is reported in one line, with exit status 2."""
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # Before macOS 15, only this limits BLAS.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments is None and os.name == "nt":
        arguments = [match for given in sys.argv[1:] for match in expand_wildcards(given)]
    try:
        app(arguments, prog_name="sparsetone", windows_expand_args=False)
    except (ValueError, OSError, MemoryError, sqlite3.Error) as error:
        if os.environ.get("SPARSETONE_TRACEBACK"):
            raise
        if isinstance(error, OSError) and error.errno == errno.EINVAL:
            _exit_if_output_is_closed()
        library = isinstance(error, sqlite3.Error)
        say(f"error: {f'the library: {error}' if library else one_line(error)}")
        sys.exit(2)


def _exit_if_output_is_closed() -> None:
    """Windows reports a closed pipe as "Invalid argument", so write again to tell the two apart."""
    try:
        print(flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit
        sys.exit(1)


def expand_wildcards(argument: str) -> list[str]:
    """Expand ``~``, ``*`` and ``?``, as Windows's shells do not. A file's name stays as typed."""
    if os.path.lexists(argument):
        return [argument]
    path = os.path.expanduser(argument)
    return sorted(glob.glob(path.replace("[", "[[]"), recursive=True)) or [path]
