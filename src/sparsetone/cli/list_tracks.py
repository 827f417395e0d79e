"""``sparsetone list``."""

from typing import Annotated

from typer import Argument, Option

from sparsetone.cli import options
from sparsetone.cli.messages import say
from sparsetone.errors import InputError


def list_tracks(
    words: Annotated[list[str] | None, Argument(help="From tags, file names or folders.")] = None,
    genre: options.Genre = None,
    tag: options.Tag = None,
    valence: options.Limits = None,
    arousal: options.Limits = None,
    seconds: options.Seconds = None,
    minutes: options.Minutes = None,
    per_artist: options.PerArtist = None,
    sort: Annotated[
        str | None, Option(metavar="[-]FIELD", help="Such as artist, seconds or -arousal.")
    ] = None,
    shuffle: Annotated[bool, Option("--shuffle", help="Take them in a random order.")] = False,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="Repeat a shuffle.")] = None,
    k: Annotated[int | None, Option("-k", metavar="N", min=1, help="At most this many.")] = None,
    duplicates: Annotated[
        bool, Option("--duplicates", help="List the copies of each song that has several.")
    ] = False,
    failed: Annotated[
        bool, Option("--failed", help="List the files that failed, and why.")
    ] = False,
    form: options.TrackForm = None,
    output: options.TrackOutput = None,
    relative_to: options.RelativeTo = None,
    prefix: options.Prefix = None,
    player: options.Player = None,
    library: options.LibraryFile = None,
) -> None:
    """List the library's tracks, or make a playlist of some."""
    from sparsetone.cli.tracks import TrackWriter, say_outdated
    from sparsetone.library.library import Library
    from sparsetone.library.players import PlayerView
    from sparsetone.library.records import EMPTY

    writer, text = (
        TrackWriter(form, output, PlayerView(relative_to, prefix, player)),
        " ".join(words or []),
    )
    filters = options.parse_filters(genre, tag, valence, arousal, seconds)
    if duplicates and (sort or shuffle or minutes or per_artist or failed):
        raise InputError("--duplicates goes only with words, filters and -k")
    with Library(library, create=False, notify=say) as opened:
        if not len(opened) and not any(opened.tracks(failed=True)):
            raise InputError(EMPTY)
        say_outdated(opened)
        if duplicates:
            writer.copies(opened.duplicates(text, notify=say, **filters)[:k])
            return
        tracks = opened.tracks(
            text,
            sort=sort,
            shuffle=shuffle,
            random_state=seed,
            k=k,
            minutes=minutes,
            per_artist=per_artist,
            failed=failed,
            details=writer.form == "jsonl",
            notify=say,
            **filters,
        )
        writer.tracks(tracks, "error" if failed else None)
