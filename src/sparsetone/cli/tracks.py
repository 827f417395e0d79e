"""Printing a library's tracks."""

from collections.abc import Iterable
from pathlib import Path

from sparsetone.cli.messages import say
from sparsetone.cli.outputs import check_output, printing_to
from sparsetone.cli.rows import write_playlist, write_rows
from sparsetone.errors import InputError
from sparsetone.library.library import Library
from sparsetone.library.records import LibraryTrack

_FORMATS = {".m3u": "m3u", ".m3u8": "m3u", ".csv": "csv", ".jsonl": "jsonl", ".txt": "table"}


def choose_format(form: str | None, output: Path | None) -> str:
    """The format that was asked for or that the output's suffix means, if it may be written."""
    chosen = form or (_FORMATS.get(output.suffix.lower()) if output else "table")
    if chosen is None:
        raise InputError(f"{output}: give --format, or one of the suffixes {', '.join(_FORMATS)}")
    check_output(output, chosen)
    return chosen


def write_tracks(
    tracks: Iterable[LibraryTrack], form: str, first: list[str], output: Path | None
) -> None:
    """``first`` names the columns that go before the usual ones."""
    with printing_to(output):
        _print_tracks(tracks, form, first)


def _print_tracks(tracks: Iterable[LibraryTrack], form: str, first: list[str]) -> None:
    if form == "m3u":
        write_playlist((t.path, t.label, t.seconds) for t in tracks if not t.missing)
        return
    usual = ["artist", "title", "genre", "valence", "arousal", "path"]
    if form == "csv":
        usual = [
            "path",
            "artist",
            "album",
            "title",
            "seconds",
            "genre",
            "probability",
            "valence",
            "arousal",
        ]
    write_rows(map(vars, tracks), [*usual, *first] if form == "csv" else [*first, *usual], form)


def say_outdated(library: Library) -> None:
    """Tell of tracks whose values come from a model that the library no longer uses."""
    for task, count in library.outdated().items():
        effect = (
            "are left out of searches" if task == "similarity" else "show the old model's values"
        )
        say(
            f"{count:,} tracks need analysing again, as the {task} model has changed; "
            f"until their folders are scanned they {effect}"
        )
