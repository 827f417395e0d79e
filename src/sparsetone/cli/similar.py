"""``sparsetone similar``."""

from typing import Annotated

from typer import Argument, Option

from sparsetone.cli import options


def similar(
    tracks: Annotated[
        list[str], Argument(help="Seeds: paths, or words from their tags in quotes.")
    ],
    library: options.LibraryFile = None,
    k: Annotated[int, Option("-k", metavar="N", min=1, help="How many tracks.")] = 10,
    to: Annotated[
        str | None, Option(metavar="TRACK", help="Move smoothly from the seed to this track.")
    ] = None,
    facet: options.Facet = None,
    genre: options.Genre = None,
    valence: options.Limits = None,
    arousal: options.Limits = None,
    per_artist: Annotated[
        int | None, Option(metavar="N", min=1, help="At most this many by one artist.")
    ] = None,
    keep_duplicates: Annotated[
        bool, Option("--keep-duplicates", help="List a song in each of its formats.")
    ] = False,
    form: options.TrackForm = None,
    output: options.TrackOutput = None,
) -> None:
    """Find the library's tracks that are most like one or more seeds."""
    from sparsetone.cli.tracks import choose_format, say_outdated, write_tracks
    from sparsetone.library.library import Library

    chosen = choose_format(form, output)
    with Library(library, create=False) as opened:
        say_outdated(opened)
        found = opened.similar(
            tracks,
            k,
            to=to,
            facet=facet,
            genre=genre,
            valence=options.parse_range("valence", valence),
            arousal=options.parse_range("arousal", arousal),
            per_artist=per_artist,
            fold_duplicates=not keep_duplicates,
        )
    write_tracks(found, chosen, ["distance"], output)
