"""``sparsetone list``."""

from typing import Annotated

from typer import Option

from sparsetone.cli import options
from sparsetone.errors import InputError


def list_tracks(
    library: options.LibraryFile = None,
    genre: options.Genre = None,
    valence: options.Limits = None,
    arousal: options.Limits = None,
    failed: Annotated[
        bool, Option("--failed", help="List the files that failed, and why.")
    ] = False,
    form: options.TrackForm = None,
    output: options.TrackOutput = None,
) -> None:
    """List the library's tracks."""
    from sparsetone.cli.tracks import choose_format, say_outdated, write_tracks
    from sparsetone.library.library import Library
    from sparsetone.library.records import EMPTY

    chosen = choose_format(form, output)
    with Library(library, create=False) as opened:
        if not len(opened) and not any(opened.tracks(failed=True)):
            raise InputError(EMPTY)
        say_outdated(opened)
        tracks = opened.tracks(
            genre=genre,
            valence=options.parse_range("valence", valence),
            arousal=options.parse_range("arousal", arousal),
            failed=failed,
        )
        write_tracks(tracks, chosen, ["error"] if failed else [], output)
