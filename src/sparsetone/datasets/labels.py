"""Label files: CSV tables, and MIREX's lists."""

import os
from functools import cache
from pathlib import Path

from sparsetone.datasets.examples import Example
from sparsetone.datasets.files import AUDIO_SUFFIXES
from sparsetone.datasets.table import TableRow, Table, Text
from sparsetone.errors import InputError
from sparsetone.text import genre_key, normalize_name

_COLUMNS = ("path", "genre", "valence", "arousal", "time", "artist", "split")
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def read_label_file(path: Path, task: str) -> list[Example]:
    """Read what ``task`` needs from a table with a ``path`` column, or ``path<TAB>label`` lines."""
    text = Text.read(path)
    table = Table.find(text, ["path"])
    return _read_mirex(text) if table is None else _read_table(table, task)


def read_path_list(path: Path) -> list[str]:
    """One path on each line, relative to the list. Comments, as in M3U files, are skipped."""
    text = Text.read(path)
    paths = []
    for _, line in text.lines():
        spellings = [line, line.split("\t")[0].strip().strip('"')]
        found = [text.locate(spelling) for spelling in spellings]
        exists = [candidate for candidate in found if os.path.isfile(candidate)]
        if exists or not line.startswith("#"):
            paths.append(exists[0] if exists else found[1])
    return paths


def _read_mirex(text: Text) -> list[Example]:
    """Lines above the first that names a file are taken for a title."""
    lines = list(text.lines())
    if not lines:
        raise InputError(f"{text.path} is empty")
    examples: list[Example] = []
    for line, content in lines:
        written, *labels = (cell.strip().strip('"') for cell in content.strip().split("\t"))
        path = text.locate(written)
        if examples or (Path(written).suffix.lower() in AUDIO_SUFFIXES or os.path.isfile(path)):
            if len(labels) != 1:
                raise text.error(
                    line, "expected a path, a tab and a label, or a header with 'path'"
                )
            examples.append(Example(path, genre=labels[0]))
    if not examples:
        line, content = lines[0]
        raise text.error(line, f"no column is named 'path' in {content.strip()[:80]!r}")
    return examples


def _read_table(table: Table, task: str) -> list[Example]:
    tags = [name for name in table.columns if _is_tag(name)] if task == "similarity" else []
    needed = {"genre": ["genre"], "emotion": ["valence", "arousal"], "similarity": []}[task]
    if task == "genre" and "genre" not in table.columns:
        tags = [name for name in table.columns if name.startswith("genre:") and _is_tag(name)]
    for column in [] if tags else needed:
        if column not in table.columns:
            found = ", ".join(filter(None, table.columns))
            raise table.text.error(table.header_line, f"no column named {column!r}; found {found}")

    examples: dict[str, Example] = {}
    locate = cache(table.text.locate)  # It asks the disk, and a timeline repeats its path.
    for row in table.rows(lambda name: name in _COLUMNS or name in tags):
        if not row["path"]:
            raise row.error("the path is empty")
        if row["path"].startswith("#") and not any(map(row.__getitem__, table.columns[1:])):
            continue
        path = locate(row.cells["path"])
        example = examples.setdefault(path, Example(path))
        _set(row, example, "artist", row["artist"])
        _set(row, example, "split", _split(row) if "split" in table.columns else None)
        if task != "emotion":
            _set(row, example, "genre", row["genre"])
        elif row["valence"] or row["arousal"]:
            _add_emotion(row, example)
        if any(row[name] for name in tags):
            weights = {name: row.number(name, 0, 1) if row[name] else 0.0 for name in tags}
            _set(row, example, "tags", weights)
    for example in examples.values() if task == "genre" and tags else ():
        example.weigh_genres({name.partition(":")[2]: w for name, w in example.tags.items()})
    return list(examples.values())


def _is_tag(column: str) -> bool:
    facet, _, tag = column.partition(":")
    return bool(facet and tag) and facet != "unnamed"  # pandas calls its index "Unnamed: 0".


def _split(row: TableRow) -> str:
    if normalize_name(row["split"]) not in _SPLITS:
        raise row.error(f"split must be train, valid or test, not {row['split']!r}")
    return _SPLITS[normalize_name(row["split"])]


def _add_emotion(row: TableRow, example: Example) -> None:
    values = row.number("valence", -1, 1), row.number("arousal", -1, 1)
    if not row["time"]:
        _set(row, example, "emotion", values)
    elif example.timeline.setdefault(row.number("time", 0), values) != values:
        raise row.error(f"{row['path']} already has other values at time {row['time']}")
    if example.emotion and example.timeline:
        raise row.error(f"{row['path']} has rows both with and without a time")


def _set(row: TableRow, example: Example, name: str, value: object) -> None:
    """Fill a field. A track may stand in many rows, but they must agree."""
    old = getattr(example, name)
    if value and not old:
        setattr(example, name, value)
    elif value and (key := genre_key if name == "genre" else normalize_name)(str(old)) != key(
        str(value)
    ):
        raise row.error(f"{row['path']} is listed earlier with a different {name}")
