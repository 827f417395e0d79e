"""The command ``sparsetone similar``."""

from typing import Annotated

from typer import Argument

from sparsetone.cli import options
from sparsetone.cli.options import Heading, option
from sparsetone.cli.query_options import FilterOptions, LimitOptions, OutputOptions
from sparsetone.console import say
from sparsetone.errors import InputError
from sparsetone.library.query import Query


def similar(
    seeds: Annotated[
        list[str],
        Argument(help="Files, folders or playlists; or a title, artist or album in quotes."),
    ],
    *,
    albums: Annotated[bool, option(Heading.SEARCH, "--albums", help="Rank whole albums.")] = False,
    to: Annotated[
        str | None,
        option(Heading.SEARCH, metavar="TRACK", help="Move smoothly from the seed to this track."),
    ] = None,
    facet: options.Facet = None,
    keep_duplicates: Annotated[
        bool,
        option(
            Heading.SEARCH, "--keep-duplicates", help="List a song once for each of its formats."
        ),
    ] = False,
    filters: FilterOptions,
    limits: LimitOptions,
    output: OutputOptions,
    library: options.LibraryFile = None,
) -> None:
    """Find the library's tracks or albums that sound most like some seeds.

    Without -k or --minutes, it gives the ten nearest.

    Examples:
        sparsetone similar song.mp3 --minutes 60 --per-artist 2 -o hour.m3u8
        sparsetone similar "Kind of Blue" --albums -k 5
    """
    from sparsetone.cli.tracks import TrackWriter, say_outdated
    from sparsetone.library.library import Library

    writer = TrackWriter(output, inputs=seeds)
    if albums and to:
        raise InputError("--to leads from one track to another, and does not go with --albums")
    query = Query(
        filters,
        limits,
        seeds=tuple(seeds),
        to=to,
        facet=facet,
        fold_duplicates=not keep_duplicates,
        relative_to=output.relative_to,
        prefix=output.prefix,
    )
    with Library(library, create=False, notify=say) as opened:
        say_outdated(opened)
        if albums:
            writer.write_albums(opened.search(say).similar_albums(query))
        else:
            writer.write_tracks(opened.search(say).similar_tracks(query), with_distance=True)
