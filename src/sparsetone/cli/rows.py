"""Printing rows as a table, as CSV or as JSON Lines. Users' text is never treated as code."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from sparsetone.cli.table import write_table
from sparsetone.library.fields import FIELDS
from sparsetone.text import printable

OutputRow = dict[str, Any]
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_rows(rows: Iterable[OutputRow], columns: Sequence[str], form: str) -> None:
    """Print rows. A table and CSV get the named columns, and JSON Lines get every value."""
    if form == "jsonl":
        for row in rows:
            values = {name: value for name, value in row.items() if value is not None}
            print(json.dumps(values), flush=True)
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow([_csv_cell(column, is_path=False) for column in columns])
        for row in rows:
            writer.writerow([_csv_cell(row.get(name), name == "path") for name in columns])
    else:
        rows = list(rows)
        header, *body = zip(*(_table_column(rows, name) for name in columns), strict=True)
        write_table(header, body)


def _csv_cell(value: Any, is_path: bool) -> Any:
    if isinstance(value, float):
        return round(value, 6)
    if not isinstance(value, str):
        return value
    text = value
    if not text.isprintable():
        text = "\n".join(map(printable, text.split("\n")))
    if not text.lstrip().startswith(_FORMULA_STARTS):
        return text
    # A spreadsheet would run this as a formula. With "./" in front, a path is still the same path.
    return f"./{text}" if is_path else f"'{text}"


def _table_column(rows: list[OutputRow], name: str) -> list[str]:
    """A column's heading and its cells."""
    values = [row.get(name) for row in rows]
    for field in FIELDS:
        if field.name == name and field.type is not str:
            return [field.heading, *map(field.display, values)]
    float_format = ".1f" if name == "time" else ".3f"
    cells = [
        value if isinstance(value, str) else _table_cell(value, float_format) for value in values
    ]
    return [name, *cells]


def _table_cell(value: Any, float_format: str) -> str:
    if value is None:
        return ""
    return format(value, float_format) if isinstance(value, float) else str(value)
