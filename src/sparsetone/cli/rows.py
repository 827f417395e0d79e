"""Standard output: rows as a table, CSV or JSON Lines. Users' text stays text."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from sparsetone.cli.table import write_table
from sparsetone.text import clock, printable

OutputRow = dict[str, Any]
_SURE = 0.6
_RUNNER_UP = 0.1


def write_rows(rows: Iterable[OutputRow], columns: Sequence[str], form: str) -> None:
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
        write_table(columns, _table_body(list(rows), columns))


def _value(row: OutputRow, column: str) -> Any:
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


def _table_body(rows: list[OutputRow], columns: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*(_table_column(rows, column) for column in columns), strict=True))


def _table_column(rows: list[OutputRow], column: str) -> list[str]:
    if column == "length":
        return [clock(row["seconds"]) if row["seconds"] else "" for row in rows]
    if column == "genre":
        return list(map(_genre_cell, rows))
    style = {"valence": "+.2f", "arousal": "+.2f", "time": ".1f"}.get(column, ".3f")
    values = (_value(row, column) for row in rows)
    return [
        format(own, style) if isinstance(own, float) else "" if own is None else str(own)
        for own in values
    ]


def _genre_cell(row: OutputRow) -> str:
    if not row.get("genre_probabilities") or "music" in row:  # A library's row has its own.
        return row.get("genre") or ""
    (first, share), *others = row["genre_probabilities"].items()
    close = [
        (name, p)
        for name, p in others[:2]
        if share < _SURE and (p >= _RUNNER_UP or name == others[0][0])
    ]
    return ", ".join(f"{name} {p:.0%}" for name, p in [(first, share), *close])
