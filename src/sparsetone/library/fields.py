"""The table of the values that the library keeps for each track.

Columns, staleness, range filters, sorting, output, the map's data and beets' attributes all come
from :data:`FIELDS`. To add a value, write the code that computes it, add a row here, and add an
attribute to :class:`LibraryTrack`. The next scan fills it in.
"""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, Flag, auto
from statistics import median
from typing import TYPE_CHECKING, Any

from sparsetone.text import clock

if TYPE_CHECKING:
    from sparsetone.audio.recording import Segment

CLOCK = "clock"
"""The format of a length of time: ``3:07``."""


class Source(Enum):
    """Where a field's value comes from, and so what a scan does when that value is stale."""

    FILE_TAGS = auto()  # The attribute of FileTags with the field's name
    ANALYSIS = auto()  # The attribute of Analysis with the field's name. The models run again.
    MEASURE = auto()  # The field's measure. The audio is decoded again, but no model runs.


class Use(Flag):
    """Where a field appears. Every field is in JSON Lines and on :class:`LibraryTrack`."""

    NOWHERE = 0
    FILTER = auto()  # By a range of numbers
    SORT = auto()
    TABLE = auto()
    CSV = auto()
    MAP = auto()
    BEETS = auto()
    EVERYWHERE = FILTER | SORT | TABLE | CSV | MAP | BEETS


@dataclass(frozen=True)
class Field:
    """One value of a track."""

    name: str
    type: type
    source: Source
    format: str = ""  # For Python's format(), or CLOCK
    uses: Use = Use.EVERYWHERE
    version: int = 1  # Raise it when the value is computed differently.
    needs_music: bool = False  # True if the value means nothing for speech or noise
    example_range: str = "0:"  # For the help text of its filter
    table_heading: str | None = None
    beets_name: str | None = None
    # For Source.MEASURE: the value for one segment or None, and how to combine the values.
    measure: "Callable[[Segment], Any] | None" = None
    combine: Callable[[list[Any]], Any] = median

    @property
    def table(self) -> str:
        """Its table in the database. Identical audio in several files is analysed once."""
        return "files" if self.source is Source.FILE_TAGS else "audio"

    @property
    def column_type(self) -> str:
        return {float: "REAL", int: "INTEGER"}.get(self.type, "TEXT")

    @property
    def heading(self) -> str:
        return self.table_heading or self.name

    def display(self, value: Any) -> str:
        """A value as people see it."""
        if value is None:
            return ""
        return clock(value) if self.format == CLOCK else format(value, self.format)


_LISTED = Use.SORT | Use.TABLE | Use.CSV
_MOOD: dict[str, Any] = {"format": "+.2f", "needs_music": True, "example_range": "-0.5:0.5"}

FIELDS = [
    Field("artist", str, Source.FILE_TAGS, uses=_LISTED),
    Field("album", str, Source.FILE_TAGS, uses=Use.SORT | Use.CSV),
    Field("title", str, Source.FILE_TAGS, uses=_LISTED),
    Field("file_genres", list, Source.FILE_TAGS, uses=Use.NOWHERE),
    Field("track", int, Source.FILE_TAGS, uses=Use.NOWHERE),
    Field("disc", int, Source.FILE_TAGS, uses=Use.NOWHERE),
    Field(
        "seconds",
        float,
        Source.ANALYSIS,
        CLOCK,
        uses=_LISTED | Use.FILTER | Use.MAP,
        example_range="120:300",
        table_heading="length",
    ),
    Field("genre", str, Source.ANALYSIS, uses=_LISTED, needs_music=True),
    Field(
        "probability",
        float,
        Source.ANALYSIS,
        uses=Use.SORT | Use.CSV | Use.BEETS,
        needs_music=True,
        beets_name="genre_probability",
    ),
    Field("valence", float, Source.ANALYSIS, **_MOOD),
    Field("arousal", float, Source.ANALYSIS, **_MOOD),
]


def fields_for(use: Use) -> list[Field]:
    return [field for field in FIELDS if use in field.uses]


def fields_from(source: Source) -> list[Field]:
    return [field for field in FIELDS if field.source is source]


def current_version(source: Source) -> int:
    """A number that changes whenever a source gains a field, or a field's version is raised.

    Each row stores this number. A row with another number is stale.
    """
    return combined_version((field.name, field.version) for field in fields_from(source))


def combined_version(versions: Iterable[tuple[str, int]]) -> int:
    """One number for the names and versions of some fields."""
    return zlib.crc32(" ".join(f"{name}:{number}" for name, number in sorted(versions)).encode())
