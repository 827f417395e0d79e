"""The library's rows as a search reads them."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.errors import InputError
from sparsetone.library.paths import is_gone
from sparsetone.library.records import LibraryTrack
from sparsetone.text import searchable

_FILES = "files JOIN audio ON audio.id = files.audio"
_COLUMNS = """
    id, coalesce(song, id), path, artist, album, title, seconds, genre, valence, arousal, note,
    error, missing, probability, music, start, sheet, size, part, file_genres, track, disc
"""
_DETAILS = "genre_probabilities, tags, genre_model, emotion_model, similarity_model"
_VECTORS_AT_ONCE = 128  # Small blocks stay in the processor's cache.
SORTS = {  # What is not music has no genre or mood to sort by.
    "path": "path",
    "artist": "searchable(artist)",
    "album": "searchable(album)",
    "title": "coalesce(searchable(title), words)",
    "seconds": "seconds",
    **{
        name: f"CASE WHEN music THEN {name} END"
        for name in ("genre", "probability", "valence", "arousal")
    },
}


class Condition(NamedTuple):
    """SQL on the tables ``files`` and ``audio``, and its parameters."""

    sql: str = "error IS NULL"
    values: Sequence[Any] = ()

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(f"{self.sql} AND {other.sql}", [*self.values, *other.values])


ANALYSED = Condition()


class TrackRow(NamedTuple):
    """A track, with the id of its audio, and one that all encodings of its song share."""

    audio: int
    song: int
    track: LibraryTrack


class Reader:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.create_function("searchable", 1, lambda text: text and searchable(text))

    def select(self, columns: str, where: Condition, rest: str = "") -> sqlite3.Cursor:
        """Plain tuples, with one row for each file."""
        return self._run(f"SELECT {columns} FROM {_FILES} WHERE {where.sql} {rest}", where.values)

    def count(self, where: Condition = ANALYSED) -> int:
        return int(self.select("count(*)", where).fetchone()[0])

    def any(self, where: Condition) -> bool:
        return self.select("1", where, "LIMIT 1").fetchone() is not None

    def rows(
        self, where: Condition, sort: str = "path", details: bool = True
    ) -> Iterator[TrackRow]:
        """Without ``details``, which take most of the time, there are no tags or probabilities."""
        field = "seconds" if sort.lstrip("+-") == "length" else sort.lstrip("+-")
        if field not in SORTS:
            raise InputError(f"cannot sort by {sort!r}; the fields are: {', '.join(SORTS)}")
        order = f"ORDER BY {SORTS[field]} {'DESC' * sort.startswith('-')} NULLS LAST, path, part"
        found = map(_as_row, self.select(_COLUMNS, where, order))
        return map(self.with_details, found) if details else found

    def rows_of(self, audio: int) -> list[TrackRow]:
        return list(self.rows(Condition("id = ?", [audio])))

    def with_details(self, row: TrackRow) -> TrackRow:
        query = f"SELECT {_DETAILS} FROM audio JOIN details ON audio = id WHERE id = ?"
        if found := self._run(query, [row.audio]).fetchone():
            track = row.track
            track.genre_probabilities, track.tags = (own and json.loads(own) for own in found[:2])
            track.models = dict(zip(("genre", "emotion", "similarity"), found[2:], strict=True))
        return row

    def ids(self, where: Condition) -> Array:
        """Of the audio that passes a condition on that table alone."""
        query = f"SELECT group_concat(id) FROM audio WHERE {where.sql}"
        return _numbers(self._run(query, where.values).fetchone()[0])

    def median_seconds(self, where: Condition) -> float:
        """Likewise, or 0 if there is none. Past a few thousand it is of a sample."""
        step = (self._run("SELECT max(id) FROM audio", []).fetchone()[0] or 0) // 5000 * 2 + 1
        for every in step, 1:
            query = f"SELECT seconds FROM audio WHERE id % {every} = 0 AND {where.sql}"
            if len(found := self._run(query, where.values).fetchall()) > 100 * (every > 1):
                return float(np.median(found))
        return 0.0

    def vectors(self, model_key: str) -> tuple[Array, Array]:
        """The sorted ids and the vectors of all audio that one model analysed."""
        last_id = self._run("SELECT max(audio) FROM vectors", []).fetchone()[0] or 0
        query = "SELECT audio, vector FROM vectors WHERE model = ? AND audio <= ? ORDER BY audio"
        cursor = self._run(query, [model_key, last_id])
        ids, vectors, count = np.empty(last_id, np.int64), np.empty((0, 0), np.float32), 0
        while rows := cursor.fetchmany(_VECTORS_AT_ONCE):
            block_ids, blobs = zip(*rows, strict=True)
            block = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), -1)
            if count == 0:
                vectors = np.empty((last_id, block.shape[1]), np.float32)
            ids[count : count + len(rows)] = block_ids
            vectors[count : count + len(rows)] = block
            count += len(rows)
        return ids[:count], vectors[:count]

    def vectors_near(self, audio: int, seconds: float, mood: float) -> tuple[list[int], Array]:
        """The ids and vectors of other audio by the same model, of about its length and mood."""
        query = """
            SELECT other.id, vector FROM audio AS own JOIN audio AS other INDEXED BY audio_by_length
            ON other.seconds BETWEEN own.seconds - ?2 AND own.seconds + ?2 AND other.id != own.id
                AND abs(other.valence - own.valence) <= ?3
                AND abs(other.arousal - own.arousal) <= ?3
            CROSS JOIN vectors ON vectors.audio = other.id AND model = own.similarity_model
            WHERE own.id = ?1
        """
        found = self._run(query, [audio, seconds, mood]).fetchall()
        vectors = np.frombuffer(b"".join(vector for _, vector in found), "<f4")
        return [other for other, _ in found], vectors.reshape(len(found), -1 if found else 0)

    def vector(self, audio: int) -> Array | None:
        row = self._run("SELECT vector FROM vectors WHERE audio = ?", [audio]).fetchone()
        return row and np.frombuffer(row[0], "<f4")

    def comparable_vectors(self, first_id: int, second_id: int) -> tuple[Array, Array] | None:
        """The vectors of two pieces of audio, if the same model made both."""
        query = """
            SELECT one.vector, other.vector FROM vectors AS one JOIN vectors AS other USING (model)
            WHERE one.audio = ? AND other.audio = ?
        """
        row = self._run(query, [first_id, second_id]).fetchone()
        return row and (np.frombuffer(row[0], "<f4"), np.frombuffer(row[1], "<f4"))

    def _run(self, query: str, values: Sequence[Any]) -> sqlite3.Cursor:
        cursor = self._db.cursor()
        cursor.row_factory = None
        return cursor.execute(query, values)


def _numbers(listed: str | None) -> Array:
    return np.fromstring(listed or "", np.int64, sep=",")


def _as_row(found: tuple[Any, ...]) -> TrackRow:
    audio, song, name, artist, album, title, seconds, genre, valence, arousal = found[:10]
    track = LibraryTrack(
        os.fsdecode(name), artist, album, title, seconds, genre, None, valence, arousal
    )
    track.note, track.error, missing, track.probability, music, track.start, sheet, track.size = (
        found[10:-4]
    )
    part, file_genres, track.track, track.disc = found[-4:]
    track.file_genres = file_genres and file_genres.split("; ")
    track.music = None if track.error else bool(music)
    if sheet and part > 0:  # Players have no name for a hidden track.
        entry = os.path.join(os.path.dirname(track.path), os.fsdecode(sheet), f"track{part:04}")
        track.entry = os.path.normpath(entry)
    if missing and is_gone(track.path):  # Its drive may be back since the scan.
        track.missing = True
    return TrackRow(audio, song, track)
