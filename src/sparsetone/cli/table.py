"""Aligned columns: fitted to a terminal, and complete anywhere else."""

import shutil
import sys
from collections.abc import Sequence

from sparsetone.text import printable

_TEXT_COLUMNS = ("artist", "album", "title", "path", "tags", "error")  # Those that may be cut
_LEAST_WIDTH = 8
_GAP = "  "


def write_table(header: Sequence[str], body: Sequence[Sequence[str]]) -> None:
    """Columns that are empty in every row are left out."""
    columns = [
        own if "".join(own).isprintable() else list(map(printable, own))
        for own in zip(header, *body, strict=True)
        if not body or any(own[1:])
    ]
    widths = [max(map(_width, column)) for column in columns]
    if sys.stdout.isatty():
        widths = _fit(widths, [column[0] in _TEXT_COLUMNS for column in columns])
        columns = [
            [_cut(cell, width, from_start=column[0] == "path") for cell in column]
            for column, width in zip(columns, widths, strict=True)
        ]
    padded = (
        [cell + " " * (width - _width(cell)) for cell in column]
        for column, width in zip(columns, widths, strict=True)
    )
    print("\n".join(_GAP.join(line).rstrip() for line in zip(*padded, strict=True)))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fit(widths: list[int], flexible: list[bool]) -> list[int]:
    """Narrow the widest text columns until the table fits."""
    spare = shutil.get_terminal_size().columns - len(_GAP) * (len(widths) - 1)
    for cap in range(max(widths), _LEAST_WIDTH - 1, -1):
        widths = [min(w, cap) if free else w for w, free in zip(widths, flexible, strict=True)]
        if sum(widths) <= spare:
            break
    return widths


def _cut(text: str, width: int, from_start: bool) -> str:
    """A path keeps its end, and other text its start."""
    if _width(text) <= width:
        return text
    text = text[-width:] if from_start else text[:width]
    while _width(text) >= width:
        text = text[1:] if from_start else text[:-1]
    return f"…{text}" if from_start else f"{text}…"
