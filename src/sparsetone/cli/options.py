"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sparsetone.errors import InputError
from sparsetone.tasks import Task


class Heading(StrEnum):
    """The groups of options in a command's help."""

    DATA = "Data"
    METHOD = "Method"
    FOLDS = "Folds"
    ANALYSIS = "Analysis"
    FILES = "Files"
    SEARCH = "Search"
    FILTERS = "Filters"
    LIMITS = "Limits"
    ORDER = "Order"
    OUTPUT = "Output"
    COMPUTING = "Computing"


def option(heading: Heading, *names: str, **settings: Any) -> Any:
    """Typer's ``Option``, listed under a heading in the help."""
    return Option(*names, rich_help_panel=heading.value, **settings)


class Format(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"


TaskName = Annotated[Task, Argument(help="What the model predicts.")]
Data = Annotated[
    list[str],
    Argument(help="Class folders, CSV files, MIREX lists or published collections. All are used."),
]
FromTags = Annotated[
    bool, option(Heading.DATA, "--from-tags", help="Take genres and artists from the file tags.")
]
Settings = Annotated[
    list[str] | None,
    option(
        Heading.METHOD, "--set", metavar="KEY=VALUE", help="A method's setting. May be repeated."
    ),
]
Reuse = Annotated[
    str | None,
    option(
        Heading.METHOD,
        metavar="MODEL",
        help="Use the dictionaries of this model file, or of 'starter'.",
    ),
]
Models = Annotated[
    list[str] | None,
    option(
        Heading.ANALYSIS,
        "--model",
        metavar="FILE",
        help="A model to use. Give at most one for each task.",
    ),
]
Whole = Annotated[
    bool,
    option(Heading.ANALYSIS, "--whole", help="Read all of a long track, and not only excerpts."),
]
Facet = Annotated[
    str | None,
    option(Heading.SEARCH, metavar="NAME", help="Compare by one facet, such as emotion."),
]
Output = Annotated[
    Path, option(Heading.OUTPUT, "--output", "-o", metavar="FILE", help="The file to write.")
]
OutputFormat = Annotated[
    Format, option(Heading.OUTPUT, "--format", help="How to print the results.")
]
Report = Annotated[
    Path | None,
    option(Heading.OUTPUT, metavar="FILE.html", help="Also write a page with pictures."),
]
Jobs = Annotated[
    int | None,
    option(
        Heading.COMPUTING, metavar="N", min=1, help="The number of workers. [default: all cores]"
    ),
]
Scheduler = Annotated[
    str | None, option(Heading.COMPUTING, metavar="ADDRESS", help="Run on this Dask cluster.")
]
Seed = Annotated[int, option(Heading.COMPUTING, metavar="N", min=0, help="The random seed.")]
LibraryFile = Annotated[
    Path | None,
    Option(
        "--library",
        metavar="FILE",
        envvar="SPARSETONE_LIBRARY",
        help="The library's file. [default: in your data folder]",
    ),
]


def parse_settings(pairs: list[str] | None) -> dict[str, str]:
    """Turn ``["pool-seconds=2"]`` into ``{"pool_seconds": "2"}``."""
    settings = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set needs KEY=VALUE, not {pair!r}")
        settings[key.strip().replace("-", "_")] = value.strip()
    return settings
