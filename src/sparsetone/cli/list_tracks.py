"""``sparsetone list``."""

from typing import Annotated

from typer import Option

from sparsetone.cli import options


def list_tracks(
    library: options.LibraryFile = None,
    genre: options.Genre = None,
    valence: options.Limits = None,
    arousal: options.Limits = None,
    failed: Annotated[
        bool, Option("--failed", help="List the files that failed, and why.")
    ] = False,
    form: Annotated[options.TrackFormat, Option("--format")] = options.TrackFormat.table,
) -> None:
    """List the library's tracks."""
    from sparsetone.cli.tracks import say_outdated, write_tracks
    from sparsetone.library.library import Library

    with Library(library, create=False) as opened:
        say_outdated(opened)
        tracks = opened.tracks(
            genre=genre,
            valence=options.parse_range("valence", valence),
            arousal=options.parse_range("arousal", arousal),
            failed=failed,
        )
        write_tracks(tracks, form, ["error"] if failed else [])
