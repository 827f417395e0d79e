"""Printing aligned columns. They are cut to fit a terminal, and are complete anywhere else."""

import shutil
import sys
from collections.abc import Sequence

from sparsetone.text import printable

_COLUMNS_THAT_MAY_BE_CUT = ("artist", "album", "title", "path", "tags", "error")
_MIN_WIDTH = 8
_GAP = "  "


def write_table(header: Sequence[str], body: Sequence[Sequence[str]]) -> None:
    """Print a table. A column that is empty in every row is left out."""
    columns = [
        _printable_cells(column)
        for column in zip(header, *body, strict=True)
        if not body or any(column[1:])
    ]
    widths = [max(map(len if _is_ascii(column) else _width, column)) for column in columns]
    if sys.stdout.isatty():
        may_cut = [column[0] in _COLUMNS_THAT_MAY_BE_CUT for column in columns]
        widths = _fit_terminal(widths, may_cut)
        columns = [
            [_cut(cell, width, keep_end=column[0] == "path") for cell in column]
            for column, width in zip(columns, widths, strict=True)
        ]
    padded_columns = map(_padded, columns, widths)
    print("\n".join(_GAP.join(cells).rstrip() for cells in zip(*padded_columns, strict=True)))


def _is_ascii(column: Sequence[str]) -> bool:
    """Whether each character takes one cell. Such a column is much faster to align."""
    return "".join(column).isascii()


def _padded(column: Sequence[str], width: int) -> list[str]:
    if _is_ascii(column):
        return [cell.ljust(width) for cell in column]
    return [cell + " " * (width - _width(cell)) for cell in column]


def _printable_cells(column: Sequence[str]) -> Sequence[str]:
    if "".join(column).isprintable():  # One test of the whole column is much faster.
        return column
    return [printable(cell) for cell in column]


def _width(text: str) -> int:
    """How many cells of a terminal a text takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fit_terminal(widths: list[int], may_cut: list[bool]) -> list[int]:
    """Narrow the widest text columns until the table fits."""
    available = shutil.get_terminal_size().columns - len(_GAP) * (len(widths) - 1)
    for limit in range(max(widths), _MIN_WIDTH - 1, -1):
        widths = [
            min(width, limit) if is_text else width
            for width, is_text in zip(widths, may_cut, strict=True)
        ]
        if sum(widths) <= available:
            break
    return widths


def _cut(text: str, width: int, keep_end: bool) -> str:
    """Shorten a text to a width, and mark the cut with an ellipsis."""
    if _width(text) <= width:
        return text
    text = text[-width:] if keep_end else text[:width]
    while _width(text) >= width:
        text = text[1:] if keep_end else text[:-1]
    return f"…{text}" if keep_end else f"{text}…"
