"""The command line. Each command parses, calls and prints, and imports only what it needs."""

import errno
import gc
import glob
import io
import os
import sqlite3
import sys
from collections.abc import Sequence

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
from sparsetone.cli.commands import Command, add_command
from sparsetone.console import say
from sparsetone.errors import one_line

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000

COMMANDS: dict[str, Command] = {
    "demo": demo.demo,
    "analyze": analyze.analyze,
    "train": train.train,
    "evaluate": evaluate.evaluate,
    "distances": distances.distances,
    "scan": scan.scan,
    "forget": forget.forget,
    "similar": similar.similar,
    "list": list_tracks.list_tracks,
    "map": map_library.map_library,
    "inspect": inspect.inspect,
}


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An error that stops it is reported in one line, with exit status 2."""
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # Before macOS 15, only this limits BLAS.
    # Imports and long lists make many objects that stay alive, so frequent collection wastes time.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments is None and os.name == "nt":
        arguments = [path for argument in sys.argv[1:] for path in expand_wildcards(argument)]
    try:
        build_app(sys.argv[1:] if arguments is None else arguments)(
            arguments, prog_name="sparsetone", windows_expand_args=False
        )
    except (ValueError, OSError, MemoryError, sqlite3.Error) as error:
        if os.environ.get("SPARSETONE_TRACEBACK"):
            raise
        if isinstance(error, OSError) and error.errno == errno.EINVAL:
            _exit_if_output_is_closed()
        if isinstance(error, sqlite3.Error):
            say(f"error: the library: {error}")
        else:
            say(f"error: {one_line(error)}")
        sys.exit(2)


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """The program. If the arguments start with a command, only that one is built, to save time."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_root)
    is_known_command = bool(arguments) and arguments[0] in COMMANDS
    for name in arguments[:1] if is_known_command else COMMANDS:
        add_command(app, name, COMMANDS[name])
    return app


def _root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Name a track's genre, follow its emotion and find tracks like it."""
    if version:
        print(f"sparsetone {__version__}")
        raise typer.Exit


def _exit_if_output_is_closed() -> None:
    """Windows reports a closed pipe as "Invalid argument", so write again to tell the two apart."""
    try:
        print(flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit
        sys.exit(1)


def expand_wildcards(argument: str) -> list[str]:
    """Expand ``~``, ``*`` and ``?``, which Windows's shells do not. An existing name is kept."""
    if os.path.lexists(argument):
        return [argument]
    path = os.path.expanduser(argument)
    return sorted(glob.glob(path.replace("[", "[[]"), recursive=True)) or [path]
