"""The sections and items of a report page, and writing the page.

Each item's ``kind`` is the name of the macro in ``templates/items.html`` that draws it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparsetone import __version__
from sparsetone.report.figures import Bars, Plot
from sparsetone.storage.atomic import replacing
from sparsetone.text import printable

NO_HEADER = ["", ""]
"""The first row of a two-column table that has no header."""


@dataclass(frozen=True)
class Table:
    """A table of text, whose first row is the header.

    ``shades`` gives each cell a background strength from 0 to 1. It has no values for the header
    or for the first column.
    """

    kind = "table"

    title: str
    rows: list[list[str]]
    size: str = "wide"
    shades: list[list[float]] | None = None


@dataclass(frozen=True)
class Command:
    """A shell command that the reader can copy."""

    kind = "command"
    size = "wide"

    title: str
    text: str


@dataclass(frozen=True)
class Player:
    """An audio player for the file at a URL. The ``timed`` plots after it also control it."""

    kind = "player"
    size = "wide"

    title: str
    address: str


Item = Bars | Plot | Table | Command | Player


@dataclass(frozen=True)
class Section:
    """A heading, followed by paragraphs of text and a grid of items.

    ``lead`` states the main result in one sentence. A ``folded`` section opens with a click.
    """

    title: str
    text: Sequence[str] = ()
    items: Sequence[Item] = ()
    lead: str = ""
    folded: bool = False


def write_page(path: Path, title: str, sections: list[Section]) -> None:
    """Write a report page with the given sections."""
    render("report.html", path, title=title, sections=sections)


def render(template: str, path: Path, **values: Any) -> None:
    """Fill in a template, with every value escaped, and write the file atomically."""
    from jinja2 import Environment, PackageLoader

    environment = Environment(
        loader=PackageLoader("sparsetone.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template(template).render(version=__version__, **values)
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
