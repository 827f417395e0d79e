"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sparsetone.errors import InputError

if TYPE_CHECKING:
    from sparsetone.library.query import Bounds


class Format(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"


class TrackFormat(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"
    m3u = "m3u"


class PlayerName(StrEnum):
    mpv = "mpv"
    mpd = "mpd"
    vlc = "vlc"


class SplitBy(StrEnum):
    artist = "artist"
    track = "track"


Data = Annotated[
    list[str],
    Argument(help="Class folders, CSV files, MIREX lists or published collections, pooled."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A method's setting; may be repeated."),
]
Reuse = Annotated[
    str | None,
    Option(metavar="MODEL", help="Take the dictionaries of this model file, or of 'starter'."),
]
FromTags = Annotated[
    bool, Option("--from-tags", help="Take genres and artists from the audio files' tags.")
]
Models = Annotated[
    list[str] | None, Option("--model", metavar="FILE", help="A model; one for each task.")
]
Whole = Annotated[
    bool, Option("--whole", help="Read all of each track, not excerpts of long ones.")
]
Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Workers. [default: all cores]")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The random seed.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write a page with pictures.")
]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Facet = Annotated[str | None, Option(metavar="NAME", help="Compare by one facet, such as emotion.")]
LibraryFile = Annotated[
    Path | None,
    Option(
        "--library",
        metavar="FILE",
        envvar="SPARSETONE_LIBRARY",
        help="The library. [default: in your data folder]",
    ),
]
Genre = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Only tracks of this genre, or of any of several."),
]
Tag = Annotated[
    list[str] | None, Option(metavar="NAME", help="Only tracks with this tag, or all of several.")
]
Seconds = Annotated[str | None, Option(metavar="LOW:HIGH", help="Only tracks of such a length.")]
Minutes = Annotated[float | None, Option(metavar="N", help="Make a playlist of this length.")]
PerArtist = Annotated[
    int | None, Option(metavar="N", min=1, help="At most this many by one artist.")
]
RelativeTo = Annotated[
    Path | None,
    Option(
        metavar="FOLDER", help="Write paths that start in this folder. Seeds may start there too."
    ),
]
Prefix = Annotated[
    str | None,
    Option(metavar="PATH", help="That folder's path as the player sees it, as in a container."),
]
Player = Annotated[
    PlayerName | None,
    Option(help="The player to write for. [default: mpv; mpd with --relative-to]"),
]
TrackOutput = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write a .m3u8, .csv or .jsonl file, in UTF-8."),
]
TrackForm = Annotated[
    TrackFormat | None, Option("--format", help="[default: by the suffix of -o, or else table]")
]
Limits = Annotated[
    str | None, Option(metavar="LOW:HIGH", help="Only tracks in this range, within -1:1.")
]


def parse_settings(pairs: list[str] | None) -> dict[str, str]:
    """``["pool-seconds=2"]`` as ``{"pool_seconds": "2"}``."""
    settings = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set needs KEY=VALUE, not {pair!r}")
        settings[key.strip().replace("-", "_")] = value.strip()
    return settings


def parse_filters(
    genre: list[str] | None,
    tag: list[str] | None,
    valence: str | None,
    arousal: str | None,
    seconds: str | None,
) -> dict[str, Any]:
    return {
        "genre": genre,
        "tag": tag,
        "valence": _parse_range("valence", valence),
        "arousal": _parse_range("arousal", arousal),
        "seconds": _parse_range("seconds", seconds),
    }


def _parse_range(name: str, text: str | None) -> "Bounds | None":
    """``"0.2:"`` as ``(0.2, None)``."""
    if text is None:
        return None
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        examples = "120:300 or :90" if name == "seconds" else "-0.5:0.5 or 0:"
        raise InputError(f"--{name} needs LOW:HIGH, such as {examples}, not {text!r}") from None
    return low, high
