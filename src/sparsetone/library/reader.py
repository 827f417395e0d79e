"""Reading the library's tracks and vectors."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.errors import InputError
from sparsetone.library.fields import FIELDS, Field, Source, Use, fields_for
from sparsetone.library.paths import is_gone
from sparsetone.library.records import LibraryTrack
from sparsetone.tasks import TASKS
from sparsetone.text import searchable

LIST_SEPARATOR = "; "
"""What stands between the items of a list in a column."""

_TRACKS = "files JOIN audio ON audio.id = files.audio"
_VECTORS_AT_ONCE = 128  # Small blocks stay in the processor's cache.
_MEDIAN_SAMPLE_SIZE, _SMALLEST_SAMPLE = 2500, 100


class Condition(NamedTuple):
    """An SQL condition on the tables ``files`` and ``audio``, and its parameters."""

    sql: str
    values: Sequence[Any] = ()

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(f"{self.sql} AND {other.sql}", [*self.values, *other.values])


ANALYSED = Condition("error IS NULL")
MUSIC = Condition("music")


def below(path: str, real: str) -> Condition:
    """The condition that a track is at or below a place, by its path or by its real path."""
    values = []
    for place in path, real:
        prefix = os.fsencode(os.path.join(place, ""))
        after_prefix = prefix[:-1] + bytes([prefix[-1] + 1])
        values += [os.fsencode(place), prefix, after_prefix]
    sql = "(path = ? OR (path >= ? AND path < ?) OR real = ? OR (real >= ? AND real < ?))"
    return Condition(sql, values)


class TrackRow(NamedTuple):
    """A track with the id of its audio, and an id that all encodings of its song share."""

    audio: int
    song: int
    track: LibraryTrack


class Reader:
    """The SQL queries of searches."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.create_function("searchable", 1, lambda text: searchable(text) if text else None)

    def columns(self, columns: str, where: Condition, rest: str = "") -> sqlite3.Cursor:
        """Some columns of the tracks that pass a condition, as plain tuples."""
        query = f"SELECT {columns} FROM {_TRACKS} WHERE {where.sql} {rest}"
        return self._db.execute(query, where.values)

    def count(self, where: Condition = ANALYSED) -> int:
        return int(self.columns("count(*)", where).fetchone()[0])

    def any(self, where: Condition) -> bool:
        return self.columns("1", where, "LIMIT 1").fetchone() is not None

    def rows(
        self, where: Condition, sort: str = "path", details: bool = True
    ) -> Iterator[TrackRow]:
        """The tracks that pass a condition. See :meth:`with_details` for ``details``."""
        attributes = ", ".join(_attribute_columns())
        columns = f"id, coalesce(song, id), path, part, sheet, missing, music, {attributes}"
        rows = _as_track_rows(self.columns(columns, where, f"ORDER BY {_order(sort)}"))
        return map(self.with_details, rows) if details else rows

    def rows_of(self, audio: int) -> list[TrackRow]:
        return list(self.rows(Condition("id = ?", [audio])))

    def with_details(self, row: TrackRow) -> TrackRow:
        """Fill in a track's tag weights, genre probabilities and models, which are slow to read."""
        query = f"""
            SELECT genre_probabilities, tags, {", ".join(f"{task}_model" for task in TASKS)}
            FROM audio JOIN details ON audio = id WHERE id = ?
        """
        if details := self._db.execute(query, [row.audio]).fetchone():
            probabilities, tags, *model_keys = details
            row.track.genre_probabilities = json.loads(probabilities or "null")
            row.track.tags = json.loads(tags or "null")
            row.track.models = dict(zip(TASKS, model_keys, strict=True))
        return row

    def tag_names(self) -> dict[int, list[str]]:
        """The predicted tags of all audio that has some."""
        names: dict[int, list[str]] = {}
        for audio, name in self._db.execute("SELECT audio, name FROM predicted_tags"):
            names.setdefault(audio, []).append(name)
        return names

    def audio_ids(self, where: Condition) -> Array:
        """The audio that passes a condition on the table ``audio`` alone."""
        query = f"SELECT group_concat(id) FROM audio WHERE {where.sql}"  # Much faster than rows
        (joined_ids,) = self._db.execute(query, where.values).fetchone()
        return np.fromstring(joined_ids or "", np.int64, sep=",")

    def median_seconds(self, where: Condition) -> float:
        """The median length of the audio that passes, or 0. A large library is sampled."""
        odd_step = self._last_id() // (2 * _MEDIAN_SAMPLE_SIZE) * 2 + 1
        query = f"SELECT seconds FROM audio WHERE id % ? = 0 AND {where.sql}"
        lengths = self._db.execute(query, [odd_step, *where.values]).fetchall()
        if odd_step > 1 and len(lengths) <= _SMALLEST_SAMPLE:
            lengths = self._db.execute(query, [1, *where.values]).fetchall()
        return float(np.median(lengths)) if lengths else 0.0

    def vectors(self, model_key: str) -> tuple[Array, Array]:
        """The sorted ids and the vectors of all audio that one model analysed."""
        last_id = self._last_id()
        query = "SELECT audio, vector FROM vectors WHERE model = ? AND audio <= ? ORDER BY audio"
        cursor = self._db.execute(query, [model_key, last_id])
        ids, vectors, count = np.empty(last_id, np.int64), np.empty((0, 0), np.float32), 0
        while rows := cursor.fetchmany(_VECTORS_AT_ONCE):
            block_ids, block = _unpack_vectors(rows)
            if count == 0:
                vectors = np.empty((last_id, block.shape[1]), np.float32)
            ids[count : count + len(rows)] = block_ids
            vectors[count : count + len(rows)] = block
            count += len(rows)
        return ids[:count], vectors[:count]

    def vectors_near(self, audio: int, seconds: float, mood: float) -> tuple[Sequence[int], Array]:
        """The ids and vectors of other audio from the same model, with similar length and mood."""
        query = """
            SELECT other.id, vector FROM audio AS this
            JOIN audio AS other INDEXED BY audio_by_length
            ON other.seconds BETWEEN this.seconds - :seconds AND this.seconds + :seconds
                AND abs(other.valence - this.valence) <= :mood
                AND abs(other.arousal - this.arousal) <= :mood
                AND other.id != this.id
            CROSS JOIN vectors ON vectors.audio = other.id AND model = this.similarity_model
            WHERE this.id = :audio
        """
        rows = self._db.execute(
            query, {"audio": audio, "seconds": seconds, "mood": mood}
        ).fetchall()
        return _unpack_vectors(rows) if rows else ([], np.empty((0, 0), np.float32))

    def vector(self, audio: int) -> Array | None:
        row = self._db.execute("SELECT vector FROM vectors WHERE audio = ?", [audio]).fetchone()
        return np.frombuffer(row[0], "<f4") if row else None

    def comparable_vectors(self, first_id: int, second_id: int) -> tuple[Array, Array] | None:
        """The vectors of two pieces of audio, if the same model made both."""
        query = """
            SELECT one.vector, other.vector FROM vectors AS one JOIN vectors AS other USING (model)
            WHERE one.audio = ? AND other.audio = ?
        """
        row = self._db.execute(query, [first_id, second_id]).fetchone()
        return (np.frombuffer(row[0], "<f4"), np.frombuffer(row[1], "<f4")) if row else None

    def _last_id(self) -> int:
        return int(self._db.execute("SELECT max(id) FROM audio").fetchone()[0] or 0)


def _unpack_vectors(rows: list[tuple[int, bytes]]) -> tuple[Sequence[int], Array]:
    ids, blobs = zip(*rows, strict=True)
    return ids, np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), -1)


def _order(sort: str) -> str:
    """The SQL for a sort such as ``artist`` or ``-arousal``."""
    name, direction = sort.lstrip("+-"), "DESC" if sort.startswith("-") else "ASC"
    if name == "path":
        return f"path {direction}, part"
    fields = fields_for(Use.SORT)
    for field in fields:
        if name in (field.name, field.heading):
            return f"{_sort_value(field)} {direction} NULLS LAST, path, part"
    names = ", ".join(field.name for field in fields)
    raise InputError(f"cannot sort by {sort!r}; the fields are: path, {names}")


def _sort_value(field: Field) -> str:
    if field.name == "title":  # A track with no title is sorted by its other names.
        return "coalesce(searchable(title), words)"
    if field.source is Source.FILE_TAGS and field.type is str:
        return f"searchable({field.name})"
    return f"CASE WHEN music THEN {field.name} END" if field.needs_music else field.name


def _attribute_columns() -> list[str]:
    """The columns that become attributes of the same name."""
    return ["note", "error", "start", "size", *(field.name for field in FIELDS)]


def _as_track_rows(cursor: sqlite3.Cursor) -> Iterator[TrackRow]:
    names = _attribute_columns()
    list_names = [field.name for field in FIELDS if field.type is list]
    for audio, song, path, part, sheet, was_missing, music, *values in cursor:
        track = LibraryTrack(os.fsdecode(path))
        attributes = vars(track)
        attributes.update(zip(names, values, strict=True))
        for name in list_names:
            if attributes[name]:
                attributes[name] = attributes[name].split(LIST_SEPARATOR)
        if not track.error:
            track.music = bool(music)
        if sheet and part > 0:  # Players have no name for a hidden track.
            entry = os.path.join(os.path.dirname(track.path), os.fsdecode(sheet), f"track{part:04}")
            track.entry = os.path.normpath(entry)
        if was_missing and is_gone(track.path):  # Its drive may have come back since the scan.
            track.missing = True
        yield TrackRow(audio, song, track)
