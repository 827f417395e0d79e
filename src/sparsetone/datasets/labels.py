"""Reading label files: CSV tables, and lists in the MIREX format."""

import os
from functools import cache
from pathlib import Path

from sparsetone.datasets.examples import Example
from sparsetone.datasets.files import AUDIO_SUFFIXES
from sparsetone.datasets.table import Table, TableRow, Text
from sparsetone.errors import InputError
from sparsetone.tasks import Task
from sparsetone.text import genre_key, normalize_name

_KNOWN_COLUMNS = ("path", "genre", "valence", "arousal", "time", "artist", "split")
_REQUIRED_COLUMNS = {
    Task.genre: ["genre"],
    Task.emotion: ["valence", "arousal"],
    Task.similarity: [],
}
_SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "valid": "valid",
    "validation": "valid",
    "val": "valid",
    "test": "test",
    "testing": "test",
}


def read_label_file(path: Path, task: Task) -> list[Example]:
    """Read a task's labels from a table with a ``path`` column, or ``path<TAB>label`` lines."""
    text = Text.read(path)
    table = Table.find(text, ["path"])
    return _read_mirex(text) if table is None else _read_table(table, task)


def read_path_list(path: Path) -> list[str]:
    """Read a file with one path on each line. Relative paths start from the file's folder.

    A label after a tab is ignored. A line that starts with ``#`` is a comment, as in M3U files,
    unless a file with that name exists.
    """
    text = Text.read(path)
    paths = []
    for _, line in text.lines():
        whole_line = text.locate(line)
        first_cell = text.locate(_unquote(line.split("\t")[0]))
        if os.path.isfile(whole_line):
            paths.append(whole_line)
        elif os.path.isfile(first_cell) or not line.startswith("#"):
            paths.append(first_cell)
    return paths


def _unquote(cell: str) -> str:
    return cell.strip().strip('"')


def _read_mirex(text: Text) -> list[Example]:
    """Read ``path<TAB>label`` lines. Title lines above the first path are skipped."""
    lines = list(text.lines())
    if not lines:
        raise InputError(f"{text.path} is empty")
    examples: list[Example] = []
    for line_number, line in lines:
        written_path, *labels = map(_unquote, line.strip().split("\t"))
        path = text.locate(written_path)
        if not examples:
            has_audio_suffix = Path(written_path).suffix.lower() in AUDIO_SUFFIXES
            if not has_audio_suffix and not os.path.isfile(path):
                continue
        if len(labels) != 1:
            cause = "expected a path, a tab and a label, or a header with 'path'"
            raise text.error(line_number, cause)
        examples.append(Example(path, genre=labels[0]))
    if not examples:
        line_number, line = lines[0]
        raise text.error(line_number, f"no column is named 'path' in {line.strip()[:80]!r}")
    return examples


def _read_table(table: Table, task: Task) -> list[Example]:
    """Return one example for each track in a table. A track may have several rows."""
    tag_columns = _tag_columns(table, task)
    if not tag_columns:
        _require_columns(table, _REQUIRED_COLUMNS[task])

    examples: dict[str, Example] = {}
    locate = cache(table.text.locate)  # This checks the disk, and a timeline repeats its path.
    for row in table.rows(lambda column: column in _KNOWN_COLUMNS or column in tag_columns):
        if not row["path"]:
            raise row.error("the path is empty")
        if row["path"].startswith("#") and not any(row[column] for column in table.columns[1:]):
            continue  # The row is a comment.
        path = locate(row.cells["path"])
        example = examples.setdefault(path, Example(path))
        _set_field(row, example, "artist", row["artist"])
        if "split" in table.columns:
            _set_field(row, example, "split", _split_name(row))
        if task != Task.emotion:
            _set_field(row, example, "genre", row["genre"])
        elif row["valence"] or row["arousal"]:
            _add_emotion(row, example)
        if any(row[column] for column in tag_columns):
            _set_field(row, example, "tags", _tag_weights(row, tag_columns))

    if task == Task.genre and tag_columns:
        for example in examples.values():
            weights = {tag.removeprefix("genre:"): weight for tag, weight in example.tags.items()}
            example.weigh_genres(weights)
    return list(examples.values())


def _tag_columns(table: Table, task: Task) -> list[str]:
    """Return the ``facet:tag`` columns that a task reads.

    Similarity reads all of them. Genre reads the ``genre:`` ones if there is no ``genre`` column.
    """
    tag_columns = [column for column in table.columns if _is_tag(column)]
    if task == Task.similarity:
        return tag_columns
    if task == Task.genre and "genre" not in table.columns:
        return [column for column in tag_columns if column.startswith("genre:")]
    return []


def _is_tag(column: str) -> bool:
    facet, _, tag = column.partition(":")
    return bool(facet and tag) and facet != "unnamed"  # pandas calls its index "Unnamed: 0".


def _require_columns(table: Table, required: list[str]) -> None:
    for column in required:
        if column not in table.columns:
            names = ", ".join(name for name in table.columns if name)
            raise table.text.error(table.header_line, f"no column named {column!r}; found {names}")


def _tag_weights(row: TableRow, tag_columns: list[str]) -> dict[str, float]:
    """Return the weight of each tag. An empty cell counts as zero."""
    return {tag: row.number(tag, 0, 1) if row[tag] else 0.0 for tag in tag_columns}


def _split_name(row: TableRow) -> str:
    """Return the row's split as ``train``, ``valid`` or ``test``."""
    name = normalize_name(row["split"])
    if name not in _SPLIT_NAMES:
        raise row.error(f"split must be train, valid or test, not {row['split']!r}")
    return _SPLIT_NAMES[name]


def _add_emotion(row: TableRow, example: Example) -> None:
    """Store a row's valence and arousal: for one block if the row has a time, or for the track."""
    emotion = row.number("valence", -1, 1), row.number("arousal", -1, 1)
    if row["time"]:
        stored_emotion = example.timeline.setdefault(row.number("time", 0), emotion)
        if stored_emotion != emotion:
            raise row.error(f"{row['path']} already has other values at time {row['time']}")
    else:
        _set_field(row, example, "emotion", emotion)
    if example.emotion and example.timeline:
        raise row.error(f"{row['path']} has rows both with and without a time")


def _set_field(row: TableRow, example: Example, field: str, value: object) -> None:
    """Set a field unless the value is empty. Raise an error if an earlier row disagrees."""
    if not value:
        return
    earlier_value = getattr(example, field)
    if not earlier_value:
        setattr(example, field, value)
        return
    normalize = genre_key if field == "genre" else normalize_name
    if normalize(str(earlier_value)) != normalize(str(value)):
        raise row.error(f"{row['path']} is listed earlier with a different {field}")
