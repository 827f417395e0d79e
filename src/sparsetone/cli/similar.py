"""``sparsetone similar``."""

from typing import Annotated, Any

from typer import Argument, Option

from sparsetone.cli import options
from sparsetone.cli.messages import say
from sparsetone.errors import InputError


def similar(
    seeds: Annotated[
        list[str],
        Argument(help="Files, folders or playlists; or a title, artist or album in quotes."),
    ],
    k: Annotated[
        int | None, Option("-k", metavar="N", min=1, help="How many. [default: 10]")
    ] = None,
    albums: Annotated[bool, Option("--albums", help="Rank whole albums.")] = False,
    to: Annotated[
        str | None, Option(metavar="TRACK", help="Move smoothly from the seed to this track.")
    ] = None,
    facet: options.Facet = None,
    genre: options.Genre = None,
    tag: options.Tag = None,
    valence: options.Limits = None,
    arousal: options.Limits = None,
    seconds: options.Seconds = None,
    minutes: options.Minutes = None,
    per_artist: options.PerArtist = None,
    keep_duplicates: Annotated[
        bool, Option("--keep-duplicates", help="List a song in each of its formats.")
    ] = False,
    form: options.TrackForm = None,
    output: options.TrackOutput = None,
    relative_to: options.RelativeTo = None,
    prefix: options.Prefix = None,
    player: options.Player = None,
    library: options.LibraryFile = None,
) -> None:
    """Find the library's tracks or albums that are most like one or more seeds."""
    from sparsetone.cli.tracks import TrackWriter, say_outdated
    from sparsetone.library.library import Library
    from sparsetone.library.players import PlayerView

    writer = TrackWriter(form, output, PlayerView(relative_to, prefix, player), seeds)
    if albums and to:
        raise InputError("--to leads from track to track, and does not go with --albums")
    shared: dict[str, Any] = {
        "facet": facet,
        "minutes": minutes,
        "per_artist": per_artist,
        "fold_duplicates": not keep_duplicates,
        "relative_to": relative_to,
        "prefix": prefix,
        "notify": say,
        **options.parse_filters(genre, tag, valence, arousal, seconds),
    }
    with Library(library, create=False, notify=say) as opened:
        say_outdated(opened)
        if albums:
            writer.albums(opened.similar_albums(seeds, k, **shared))
        else:
            writer.tracks(opened.similar(seeds, k, to=to, **shared), "distance")
