"""The command ``sparsetone list``."""

from typing import Annotated

from typer import Argument

from sparsetone.cli import options
from sparsetone.cli.options import Heading, option
from sparsetone.cli.query_options import FilterOptions, LimitOptions, OutputOptions
from sparsetone.console import say
from sparsetone.errors import InputError
from sparsetone.library.query import Query


def list_tracks(
    words: Annotated[
        list[str] | None, Argument(help="Words from the file tags, the file's name or its folders.")
    ] = None,
    *,
    filters: FilterOptions,
    duplicates: Annotated[
        bool,
        option(
            Heading.FILTERS, "--duplicates", help="List the copies of each song that has several."
        ),
    ] = False,
    failed: Annotated[
        bool, option(Heading.FILTERS, "--failed", help="List the files that failed, and why.")
    ] = False,
    limits: LimitOptions,
    sort: Annotated[
        str | None,
        option(
            Heading.ORDER,
            metavar="[-]FIELD",
            help="Sort by a field, such as artist. -arousal puts the highest first.",
        ),
    ] = None,
    shuffle: Annotated[
        bool, option(Heading.ORDER, "--shuffle", help="Use a random order.")
    ] = False,
    seed: Annotated[
        int | None,
        option(Heading.ORDER, metavar="N", min=0, help="The random seed, to repeat a shuffle."),
    ] = None,
    output: OutputOptions,
    library: options.LibraryFile = None,
) -> None:
    """List the library's tracks, or make a playlist from them.

    Examples:
        sparsetone list beatles --sort album
        sparsetone list --arousal 0.3: --shuffle --minutes 45 -o workout.m3u8
    """
    from sparsetone.cli.tracks import TrackWriter, say_outdated
    from sparsetone.library.library import Library
    from sparsetone.library.records import EMPTY

    writer = TrackWriter(output)
    if duplicates and (sort or shuffle or limits.minutes or limits.per_artist or failed):
        raise InputError("--duplicates goes only with words, filters and -k")
    query = Query(filters, limits, " ".join(words or []), sort, shuffle, random_state=seed)
    with Library(library, create=False, notify=say) as opened:
        if not any(opened.tracks(details=False)) and not any(opened.tracks(failed=True)):
            raise InputError(EMPTY)
        say_outdated(opened)
        search, details = opened.search(say), writer.form == "jsonl"
        if duplicates:
            writer.write_copies(search.duplicates(query))
        elif failed:
            writer.write_failures(search.failures(query, details=details))
        else:
            writer.write_tracks(search.tracks(query, details=details))
