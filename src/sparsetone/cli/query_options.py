"""The groups of options that ``list`` and ``similar`` share: filters, limits and output."""

from dataclasses import dataclass
from enum import StrEnum
from inspect import Parameter
from pathlib import Path
from typing import Annotated

from sparsetone.cli.commands import OptionGroup
from sparsetone.cli.options import Heading, option
from sparsetone.errors import InputError
from sparsetone.library.fields import Field, Use, fields_for
from sparsetone.library.query import Bounds, Filters, Limits


class TrackFormat(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"
    m3u = "m3u"


class PlayerName(StrEnum):
    mpv = "mpv"
    mpd = "mpd"
    vlc = "vlc"


def _filters(
    genre: Annotated[
        list[str] | None,
        option(
            Heading.FILTERS, metavar="NAME", help="Only tracks of this genre, or of any of several."
        ),
    ] = None,
    tag: Annotated[
        list[str] | None,
        option(
            Heading.FILTERS,
            metavar="NAME",
            help="Only tracks with this predicted tag, or with all of several.",
        ),
    ] = None,
    **ranges: str | None,
) -> Filters:
    fields = fields_for(Use.FILTER)
    return Filters.of(genre, tag, {f.name: _parse_range(f, ranges[f.name]) for f in fields})


def _range_options() -> list[Parameter]:
    """An option such as ``--valence`` for each field that can be filtered."""
    options = []
    for field in fields_for(Use.FILTER):
        text = f"Only tracks whose {field.heading} is in this range, such as {field.example_range}"
        annotation = Annotated[str | None, option(Heading.FILTERS, metavar="LOW:HIGH", help=text)]
        options.append(
            Parameter(field.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    return options


def _parse_range(field: Field, text: str | None) -> Bounds | None:
    """Turn ``"0.2:"`` into ``(0.2, None)``."""
    if text is None:
        return None
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise InputError(
            f"--{field.name} needs LOW:HIGH, such as {field.example_range}, not {text!r}; "
            "either end may be left out"
        ) from None
    return low, high


def _limits(
    k: Annotated[
        int | None,
        option(Heading.LIMITS, "-k", metavar="N", min=1, help="At most this many results."),
    ] = None,
    minutes: Annotated[
        float | None, option(Heading.LIMITS, metavar="N", help="Make a playlist of this length.")
    ] = None,
    per_artist: Annotated[
        int | None,
        option(Heading.LIMITS, metavar="N", min=1, help="At most this many by one artist."),
    ] = None,
) -> Limits:
    return Limits(k, minutes, per_artist)


@dataclass(frozen=True)
class TrackOutput:
    """Where tracks are written, and in what form."""

    path: Annotated[
        Path | None,
        option(
            Heading.OUTPUT,
            "--output",
            "-o",
            metavar="FILE",
            help="Write an .m3u8, .m3u, .csv or .jsonl file.",
        ),
    ] = None
    form: Annotated[
        TrackFormat | None,
        option(Heading.OUTPUT, "--format", help="[default: by the suffix of -o, or else table]"),
    ] = None
    relative_to: Annotated[
        Path | None,
        option(
            Heading.OUTPUT,
            metavar="FOLDER",
            help="Write paths that start in this folder. Seeds may start there too.",
        ),
    ] = None
    prefix: Annotated[
        str | None,
        option(
            Heading.OUTPUT,
            metavar="PATH",
            help="The --relative-to folder's path as the player sees it, as in a container.",
        ),
    ] = None
    player: Annotated[
        PlayerName | None,
        option(
            Heading.OUTPUT, help="The player to write for. [default: mpv; mpd with --relative-to]"
        ),
    ] = None


FilterOptions = Annotated[Filters, OptionGroup(_filters, _range_options)]
LimitOptions = Annotated[Limits, OptionGroup(_limits)]
OutputOptions = Annotated[TrackOutput, OptionGroup(TrackOutput)]
