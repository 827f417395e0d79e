"""The parts that a page is made of, and writing one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sparsetone import __version__
from sparsetone.storage.atomic import replacing
from sparsetone.text import printable


@dataclass(frozen=True)
class Figure:
    """A Plotly figure as plain data. ``size`` is its share of the page: small, half or wide."""

    title: str
    data: list[dict[str, Any]]
    layout: dict[str, Any]
    size: str = "half"


@dataclass(frozen=True)
class Table:
    """Cells of text. The first row is the header."""

    title: str
    rows: list[list[str]]
    size: str = "wide"


@dataclass(frozen=True)
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    items: list[Figure | Table] = field(default_factory=list)


def write_page(path: Path, title: str, sections: list[Section]) -> None:
    """Write a report, with Plotly inside it."""
    from plotly.offline import get_plotlyjs

    render("report.html", path, title=title, sections=sections, plotly=get_plotlyjs())


def render(template: str, path: Path, **values: Any) -> None:
    """Fill a template, escaping every value, and write the page all at once."""
    from jinja2 import Environment, PackageLoader

    environment = Environment(loader=PackageLoader("sparsetone.report"), autoescape=True)
    environment.filters["printable"] = printable
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template(template).render(version=__version__, **values)
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
