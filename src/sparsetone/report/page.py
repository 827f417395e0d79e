"""The parts that a page is made of, and writing one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparsetone import __version__
from sparsetone.report.figures import Bars, Plot
from sparsetone.storage.atomic import replacing
from sparsetone.text import printable


@dataclass(frozen=True)
class Table:
    """Cells of text, the first row being the header. ``shades``, from 0 to 1, colour the rest."""

    kind = "table"

    title: str
    rows: list[list[str]]
    size: str = "wide"
    shades: list[list[float]] | None = None


@dataclass(frozen=True)
class Command:
    kind, size = "command", "wide"

    title: str
    text: str


@dataclass(frozen=True)
class Player:
    """It plays a file, and takes the plots of its section that are ``timed`` for its controls."""

    kind, size = "player", "wide"

    title: str
    address: str


Item = Bars | Plot | Table | Command | Player


@dataclass(frozen=True)
class Section:
    """``lead`` is its finding in a sentence. One that is ``folded`` opens with a click."""

    title: str
    text: Sequence[str] = ()
    items: Sequence[Item] = ()
    lead: str = ""
    folded: bool = False


def write_page(path: Path, title: str, sections: list[Section]) -> None:
    render("report.html", path, title=title, sections=sections)


def render(template: str, path: Path, **values: Any) -> None:
    """Fill a template, escaping every value, and write the page all at once."""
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
