"""Standard output: rows as a table, CSV, JSON Lines or a playlist. Users' text stays text."""

import csv
import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sparsetone.text import printable

Row = dict[str, Any]
_SURE = 0.6
_RUNNER_UP = 0.1


def write_rows(rows: Iterable[Row], columns: Sequence[str], form: str) -> None:
    """JSON Lines get all that a row has; a table and CSV get the named columns."""
    if form == "jsonl":
        for row in rows:
            print(
                json.dumps({key: value for key, value in row.items() if value is not None}),
                flush=True,
            )
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow([_csv_cell("", column) for column in columns])
        writer.writerows(
            [_csv_cell(column, _value(row, column)) for column in columns] for row in rows
        )
    else:
        write_table(columns, [[_table_cell(row, column) for column in columns] for row in rows])


def write_table(header: Sequence[str], body: Sequence[Sequence[str]]) -> None:
    """Aligned columns, less any empty ones. Nothing is wrapped, so paths can be copied."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in line] for line in (header, *body)]
    kept = [i for i in range(len(header)) if not body or any(line[i] for line in body)]
    widths = {i: max(cell_len(line[i]) for line in lines) for i in kept}
    for line in lines:
        print("  ".join(line[i] + " " * (widths[i] - cell_len(line[i])) for i in kept).rstrip())


def write_playlist(entries: Iterable[tuple[str, str, float | None]]) -> None:
    """Extended M3U in UTF-8, from paths, labels and lengths."""
    print("#EXTM3U")
    for path, label, seconds in entries:
        print(f"#EXTINF:{round(seconds) if seconds else -1},{printable(label)}")
        # A path that cannot stand on a line goes as a file address, which players also read.
        print(path if printable(path) == path.strip() else Path(os.path.abspath(path)).as_uri())


def _value(row: Row, column: str) -> Any:
    if column == "probability" and column not in row:
        return max((row.get("genre_probabilities") or {}).values(), default=None)
    if column == "tags" and row.get("tags"):
        strongest = sorted(row["tags"], key=row["tags"].get, reverse=True)
        return "; ".join(strongest[:3])
    return row.get(column)


def _csv_cell(column: str, value: Any) -> Any:
    if not isinstance(value, str):
        return round(value, 6) if isinstance(value, float) else value
    text = "\n".join(map(printable, value.split("\n")))
    if not text.lstrip().startswith(("=", "+", "-", "@")):
        return text
    # A spreadsheet would take this for a formula. A path can be disarmed and still be the path.
    return f"./{text}" if column == "path" else f"'{text}"


def _table_cell(row: Row, column: str) -> str:
    value = _value(row, column)
    if column == "genre" and row.get("genre_probabilities"):
        (first, share), *others = row["genre_probabilities"].items()
        close = [
            (name, p)
            for name, p in others[:2]
            if share < _SURE and (p >= _RUNNER_UP or name == others[0][0])
        ]
        return ", ".join(f"{name} {p:.0%}" for name, p in [(first, share), *close])
    if isinstance(value, float):
        return format(
            value, {"valence": "+.2f", "arousal": "+.2f", "time": ".1f"}.get(column, ".3f")
        )
    return "" if value is None else str(value)
