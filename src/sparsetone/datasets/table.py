"""Reading CSV and similar tables, in the many forms that spreadsheets and people save."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from sparsetone.datasets.files import locate
from sparsetone.errors import InputError
from sparsetone.text import normalize_name

MAX_TABLE_BYTES = 256 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # From the strictest to the most permissive
_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 20
# This is below the csv module's limit for one field, so trying a wrong delimiter cannot exceed it.
_HEADER_SEARCH_CHARACTERS = 100_000


@dataclass(frozen=True)
class Text:
    """A decoded text file."""

    path: Path
    content: str
    encoding: str

    @classmethod
    def read(cls, path: Path) -> "Text":
        """Read a file that is encoded in UTF-8, UTF-16 or Windows-1252."""
        from charset_normalizer import from_bytes

        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(
                f"{path} is too large: the limit for a table is {MAX_TABLE_BYTES >> 20} MiB"
            )
        # Take the strictest encoding that fits. The ranking by charset_normalizer is less reliable.
        matches = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=10)
        best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if best is None or "\0" in str(best):
            raise InputError(f"{path} is not a text table: save it as CSV in UTF-8")
        return cls(path, str(best).lstrip("\ufeff"), best.encoding)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the number and the text of each line that is not blank."""
        for number, line in enumerate(io.StringIO(self.content, newline=None), 1):
            if line.strip():
                yield number, line.rstrip("\n")

    def rows(self, delimiter: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells of each row that is not blank.

        The number is that of the row's last line. With ``strict``, a quote that seems to be left
        open is an error.
        """
        source = io.StringIO(self.content, newline="")
        reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                if strict and any(_contains_rows(cell, delimiter) for cell in cells):
                    cause = "a quoted value continues over several rows; is a quote missing?"
                    raise self.error(reader.line_num, cause)
                if any(cell.strip() for cell in cells):
                    yield reader.line_num, cells
        except csv.Error as error:
            raise self.error(reader.line_num, str(error)) from None

    def locate(self, written: str) -> str:
        """Return the file for a path that is written in this text."""
        return locate(written, self.path.parent, self.encoding)

    def error(self, line: int, cause: str) -> InputError:
        """Return an error that names the file and the line."""
        return InputError(f"{self.path}, line {line}: {cause}")


@dataclass(frozen=True)
class TableRow:
    """The cells of one row. ``row[column]`` is the stripped cell, or ``""`` if it is missing."""

    text: Text
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    def number(self, column: str, low: float = -math.inf, high: float = math.inf) -> float:
        """Return a cell as a number, and check that it is from ``low`` to ``high``.

        The cell may have a decimal comma or a percent sign, or be ``true`` or ``false``.
        """
        cell = self[column]
        # A spreadsheet may write a leading apostrophe, or a Unicode minus sign.
        plain = normalize_name(cell).lstrip("'").replace("\u2212", "-").replace(",", ".")
        plain = {"true": "1", "false": "0"}.get(plain, plain)
        try:
            value = float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)
        except ValueError:
            value = math.nan
        if not math.isfinite(value) or "_" in plain:  # Python would read 1_0 as 10.
            raise self.error(f"{column} must be a number, not {cell!r}")
        if not low <= value <= high:
            raise self.error(f"{column} must be from {low:g} to {high:g}, not {cell}")
        return value

    def error(self, cause: str) -> InputError:
        """Return an error that names the file and the line."""
        return self.text.error(self.line, cause)


@dataclass(frozen=True)
class Table:
    """A text with a known delimiter and header. ``columns`` holds the names in lower case."""

    text: Text
    delimiter: str
    header_line: int
    columns: list[str]

    @classmethod
    def find(cls, text: Text, keys: Collection[str]) -> "Table | None":
        """Find a header that has one of ``keys`` as a column, or return None.

        The header may be below some title rows. Every delimiter is tried. The header with the most
        column names is chosen, and in a tie the first one in the file.
        """
        start = Text(text.path, text.content[:_HEADER_SEARCH_CHARACTERS], text.encoding)
        candidates = []
        for delimiter in _DELIMITERS:
            for line, cells in itertools.islice(start.rows(delimiter), _HEADER_SEARCH_ROWS):
                columns = [_column_name(cell) for cell in cells]
                if any(column in keys for column in columns):
                    candidates.append(cls(text, delimiter, line, columns))
        return max(
            candidates,
            key=lambda table: (len(set(table.columns) - {""}), -table.header_line),
            default=None,
        )

    def rows(self, used: Callable[[str], bool], *, ragged: bool = False) -> Iterator[TableRow]:
        """Yield the rows below the header.

        ``used`` tells whether the caller reads a column. Such a column may appear only once.
        Unless ``ragged`` is True, it is an error if a row has more values than there are columns.
        """
        for column in filter(used, self.columns):
            if self.columns.count(column) > 1:
                cause = f"the column {column} stands twice in the header; remove or rename one"
                raise self.text.error(self.header_line, cause)
        for line, cells in self.text.rows(self.delimiter, strict=not ragged):
            if line <= self.header_line or self._repeats_header(cells):
                continue
            if not ragged and any(cell.strip() for cell in cells[len(self.columns) :]):
                raise self.text.error(
                    line,
                    f"{len(cells)} cells under {len(self.columns)} columns; "
                    f"put quotes around any value that contains {self.delimiter!r}",
                )
            yield TableRow(self.text, line, dict(zip(self.columns, cells, strict=False)))

    def _repeats_header(self, cells: list[str]) -> bool:
        """Return True if a row is a copy of the header, as happens where tables were joined."""
        return all(
            _column_name(cell) == name for cell, name in zip(cells, self.columns, strict=False)
        )


def _contains_rows(cell: str, delimiter: str) -> bool:
    """Return True if a cell seems to include later rows, because its quote was never closed."""
    _, _, later_lines = cell.partition("\n")
    return delimiter in later_lines


def _column_name(cell: str) -> str:
    """Return a header cell in lower case, with single spaces and no spaces around a colon."""
    name = " ".join(cell.lstrip("\ufeff").split())
    return re.sub(r"\s*:\s*", ":", name).casefold()
