"""Printing a library's tracks."""

from collections.abc import Iterable

from sparsetone.cli.messages import say
from sparsetone.cli.rows import write_playlist, write_rows
from sparsetone.library.library import Library
from sparsetone.library.records import LibraryTrack


def write_tracks(tracks: Iterable[LibraryTrack], form: str, first: list[str]) -> None:
    """``first`` names the columns that go before the usual ones."""
    if form == "m3u":
        write_playlist((track.path, track.label, track.seconds) for track in tracks)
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
