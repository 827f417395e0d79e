"""Delimited text as spreadsheets and people save it."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from sparsetone.datasets.files import locate
from sparsetone.errors import InputError
from sparsetone.text import normalize_name

MAX_TABLE_BYTES = 256 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20


@dataclass(frozen=True)
class Text:
    """A decoded text file."""

    path: Path
    content: str
    encoding: str

    @classmethod
    def read(cls, path: Path) -> "Text":
        """Read UTF-8, UTF-16 or Windows-1252."""
        from charset_normalizer import from_bytes

        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(
                f"{path} is larger than a table's limit of {MAX_TABLE_BYTES >> 20} MiB"
            )
        # Of those that fit, the strictest is right; the library's own ranking is only a guess.
        matches = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=10)
        match = min(matches, key=lambda one: _ENCODINGS.index(one.encoding), default=None)
        if match is None or "\0" in str(match):
            raise InputError(f"{path} is not a text table: save it as CSV in UTF-8")
        return cls(path, str(match).lstrip("\ufeff"), match.encoding)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its number."""
        for number, line in enumerate(io.StringIO(self.content, newline=None), 1):
            if line.strip():
                yield number, line.rstrip("\n")

    def rows(self, delimiter: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the number of the line where it ends."""
        source = io.StringIO(self.content, newline="")
        reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                # A quote that is never closed swallows the rows below it.
                if any(delimiter in cell.partition("\n")[2] for cell in cells) and strict:
                    raise self.error(reader.line_num, "a quoted value runs over several rows")
                if any(cell.strip() for cell in cells):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise self.error(reader.line_num, str(error)) from None

    def locate(self, written: str) -> str:
        """The audio file that a path in this text means."""
        return locate(written, self.path.parent, self.encoding)

    def error(self, line: int, cause: str) -> InputError:
        """An error that names the file and the line."""
        return InputError(f"{self.path}, line {line}: {cause}")


@dataclass(frozen=True)
class TableRow:
    """One row's cells by column name. A missing cell reads as empty."""

    text: Text
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    def number(self, column: str, low: float = -math.inf, high: float = math.inf) -> float:
        """A cell as a number within limits. It may have a decimal comma or a percent sign."""
        cell = self[column]
        plain = normalize_name(cell).lstrip("'").replace("\u2212", "-").replace(",", ".")
        plain = {"true": "1", "false": "0"}.get(plain, plain)
        try:
            value = float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)
        except ValueError:
            value = math.nan
        if not math.isfinite(value) or "_" in plain:
            raise self.error(f"{column} must be a number, not {cell!r}")
        if not low <= value <= high:
            raise self.error(f"{column} must be from {low:g} to {high:g}, not {cell}")
        return value

    def error(self, cause: str) -> InputError:
        """An error that names the file and the line."""
        return self.text.error(self.line, cause)


@dataclass(frozen=True)
class Table:
    """A header, and the rows below it."""

    text: Text
    delimiter: str
    header_line: int
    columns: list[str]

    @classmethod
    def find(cls, text: Text, keys: Collection[str]) -> "Table | None":
        """Look past any title rows for a header that has one of the ``keys`` as a column."""
        found = [
            cls(text, delimiter, line, [_column_name(cell) for cell in cells])
            for delimiter in _DELIMITERS
            for _, (line, cells) in zip(
                range(_TITLE_ROWS), _head(text).rows(delimiter), strict=False
            )
            if any(_column_name(cell) in keys for cell in cells)
        ]
        return max(
            found,
            key=lambda table: (len(set(table.columns) - {""}), -table.header_line),
            default=None,
        )

    def rows(self, used: Callable[[str], bool], *, ragged: bool = False) -> Iterator[TableRow]:
        """The rows. A ``used`` column may stand only once; a row is no wider than the header."""
        for column in filter(used, self.columns):
            if self.columns.count(column) > 1:
                raise self.text.error(self.header_line, f"the column {column} stands twice")
        for line, cells in self.text.rows(self.delimiter, strict=not ragged):
            if line <= self.header_line or self._repeats_header(cells):
                continue
            if not ragged and any(cell.strip() for cell in cells[len(self.columns) :]):
                raise self.text.error(
                    line,
                    f"{len(cells)} cells under {len(self.columns)} columns; "
                    f"put quotes around any value that holds {self.delimiter!r}",
                )
            yield TableRow(self.text, line, dict(zip(self.columns, cells, strict=False)))

    def _repeats_header(self, cells: list[str]) -> bool:
        return all(
            _column_name(cell) == name for cell, name in zip(cells, self.columns, strict=False)
        )


def _head(text: Text) -> Text:
    """The start of a text: short enough that no guess at a delimiter can overflow a field."""
    return Text(text.path, text.content[:100_000], text.encoding)


def _column_name(cell: str) -> str:
    return re.sub(r"\s*:\s*", ":", " ".join(cell.lstrip("\ufeff").split())).casefold()
