"""Reading and writing the library's rows. All of its SQL is here."""

import json
import os
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import EXCERPT_ABOVE_SECONDS
from sparsetone.datasets.examples import fold
from sparsetone.library.records import Filter, LibraryTrack
from sparsetone.tasks.model import Analysis, Model
from sparsetone.tasks.model_files import TASKS, model_from_bytes, model_to_bytes

_TRACKS = """
    SELECT path, artist, album, title, audio.*, genre_probabilities, tags
    FROM files JOIN audio ON audio.id = files.audio LEFT JOIN details ON details.audio = audio.id
"""
_SETTLED = """(
    (error IS NOT NULL AND NOT :retry) OR (whole >= :whole AND genre_model = :genre
    AND emotion_model = :emotion AND similarity_model = :similarity)
)"""


@dataclass(frozen=True)
class Goal:
    """What a scan wants of each track: these models' keys by task, and perhaps all of its audio."""

    keys: dict[str, str]
    whole: bool
    retry: bool

    @property
    def parameters(self) -> dict[str, Any]:
        return {**self.keys, "whole": self.whole, "retry": self.retry}


@dataclass(frozen=True)
class Stamp:
    """A file as a scan saw it. While it looks the same, it is not opened again."""

    path: str
    size: int
    modified_ns: int


class Store:
    """Callers open the transactions."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    @property
    def version(self) -> tuple[int, int]:
        """Changes whenever this or any other connection writes."""
        return self.db.execute("PRAGMA data_version").fetchone()[0], self.db.total_changes

    def model_keys(self) -> dict[str, str]:
        return dict(map(tuple, self.db.execute("SELECT task, key FROM models")))

    def model(self, task: str) -> Model:
        content = self.db.execute("SELECT content FROM models WHERE task = ?", [task]).fetchone()[0]
        return model_from_bytes(content, f"the library's {task} model")

    def set_model(self, model: Model) -> None:
        row = model.task, model.key, model.method, model_to_bytes(model)
        self.db.execute("INSERT OR REPLACE INTO models VALUES (?, ?, ?, ?)", row)

    def outdated(self) -> dict[str, int]:
        """For each task, how many files have values from a model that is no longer in use."""
        keys = self.model_keys()
        counts = ", ".join(f"total({task}_model != :{task})" for task in keys)
        query = f"SELECT {counts or 0} FROM audio JOIN files ON files.audio = audio.id"
        return {
            task: int(n)
            for task, n in zip(keys, self.db.execute(query, keys).fetchone(), strict=False)
            if n
        }

    def file_state(self, path: str, goal: Goal) -> sqlite3.Row | None:
        query = f"""
            SELECT size, modified_ns, error, whole, {_SETTLED} AS settled
            FROM files JOIN audio ON audio.id = files.audio WHERE path = :path
        """
        return self._first(query, {**goal.parameters, "path": os.fsencode(path)})

    def settled_fingerprints(self, goal: Goal) -> Array:
        """The audio that needs no analysis, in sorted order."""
        query = f"SELECT fingerprint FROM audio WHERE {_SETTLED} ORDER BY fingerprint"
        return np.fromiter((row[0] for row in self.db.execute(query, goal.parameters)), "S32")

    def paths_stamped_like(self, stamp: Stamp) -> Iterator[str]:
        query = "SELECT path FROM files WHERE size = ? AND modified_ns = ? LIMIT 100"
        return self._paths(query, [stamp.size, stamp.modified_ns])

    def paths_of(self, audio: int) -> Iterator[str]:
        return self._paths("SELECT path FROM files WHERE audio = ? LIMIT 100", [audio])

    def paths_below(self, folder: str) -> Iterator[str]:
        prefix = os.fsencode(os.path.join(folder, ""))
        after = prefix[:-1] + bytes([prefix[-1] + 1])
        return self._paths("SELECT path FROM files WHERE path >= ? AND path < ?", [prefix, after])

    def audio_of(self, *, path: str | None = None, fingerprint: str | None = None) -> int | None:
        if path is None:
            row = self._first("SELECT id FROM audio WHERE fingerprint = ?", [fingerprint])
        else:
            row = self._first("SELECT audio FROM files WHERE path = ?", [os.fsencode(path)])
        return None if row is None else int(row[0])

    def put_audio(self, fingerprint: str, found: Analysis, goal: Goal) -> int:
        """Store an analysis or a failure in place of any earlier one, and return the audio's id."""
        keys = dict.fromkeys(TASKS) if found.error else goal.keys
        values = {
            **{name: getattr(found, name) for name in ("note", "seconds", "valence", "arousal")},
            **{f"{task}_model": key for task, key in keys.items()},
            "error": _text(found.error),
            "genre": _text(found.genre),
            "folded_genre": _text(found.genre and fold(found.genre)),
            "whole": goal.whole or (found.seconds or 0) <= EXCERPT_ABOVE_SECONDS,
        }
        self.db.execute(
            "INSERT OR IGNORE INTO audio (fingerprint, whole) VALUES (?, 0)", [fingerprint]
        )
        audio = self.audio_of(fingerprint=fingerprint)
        assert audio is not None
        assignments = ", ".join(f"{name} = ?" for name in values)
        self.db.execute(f"UPDATE audio SET {assignments} WHERE id = ?", [*values.values(), audio])
        if found.description is None or found.signature is None:
            self.db.execute("DELETE FROM descriptions WHERE audio = ?", [audio])
            self.db.execute("DELETE FROM details WHERE audio = ?", [audio])
        else:
            description = audio, keys["similarity"], found.description.astype("<f4").tobytes()
            details = (
                audio,
                _json(found.genre_probabilities),
                _json(found.tags),
                found.signature.tobytes(),
            )
            self.db.execute("INSERT OR REPLACE INTO descriptions VALUES (?, ?, ?)", description)
            self.db.execute("INSERT OR REPLACE INTO details VALUES (?, ?, ?, ?)", details)
        return audio

    def put_file(self, stamp: Stamp, audio: int, tags: dict[str, str]) -> None:
        named = [_text(tags.get(name)) for name in ("artist", "album", "title")]
        words = searchable(" ".join([*filter(None, named), Path(stamp.path).stem]))
        row = os.fsencode(stamp.path), stamp.size, stamp.modified_ns, audio, *named, words
        self.db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def move_file(self, old: str, new: str) -> None:
        self.db.execute(
            "UPDATE OR REPLACE files SET path = ? WHERE path = ?",
            [os.fsencode(new), os.fsencode(old)],
        )

    def remove_file(self, path: str) -> None:
        self.db.execute("DELETE FROM files WHERE path = ?", [os.fsencode(path)])

    def remove_unused_audio(self) -> None:
        self.db.execute("DELETE FROM audio WHERE id NOT IN (SELECT audio FROM files)")

    def count(self) -> int:
        query = (
            "SELECT count(*) FROM files JOIN audio ON audio.id = files.audio WHERE error IS NULL"
        )
        return int(self.db.execute(query).fetchone()[0])

    def tracks(self, limits: Filter, *, failed: bool = False) -> Iterator[tuple[int, LibraryTrack]]:
        """Files in the order of their paths, each with its audio's id."""
        condition, values = limits.as_sql()
        return self._tracks(
            f"{condition} AND (error IS NOT NULL) = ? ORDER BY path", [*values, failed]
        )

    def tracks_of(self, audio: int) -> list[LibraryTrack]:
        return [track for _, track in self._tracks("audio.id = ? ORDER BY path", [audio])]

    def tracks_with_words(self, words: list[str], most: int) -> list[tuple[int, LibraryTrack]]:
        """Files in whose tags or name every word occurs."""
        condition = " AND ".join(["error IS NULL", *["instr(words, ?)"] * len(words)])
        return list(self._tracks(f"{condition} LIMIT ?", [*words, most]))

    def audio_within(self, limits: Filter) -> Array:
        condition, values = limits.as_sql()
        rows = self.db.execute(f"SELECT id FROM audio WHERE {condition}", values)
        return np.fromiter((row[0] for row in rows), np.int64)

    def descriptions(self, model_key: str) -> tuple[Array, Array]:
        """The sorted ids and the descriptions of all audio that one model described."""
        cursor = self.db.cursor()
        cursor.row_factory = None
        ids, vectors = [], bytearray()
        query = "SELECT audio, vector FROM descriptions WHERE model = ? ORDER BY audio"
        for audio, vector in cursor.execute(query, [model_key]):
            ids.append(audio)
            vectors += vector
        return np.array(ids, np.int64), np.frombuffer(vectors, "<f4").reshape(
            len(ids), -1 if ids else 0
        )

    def signature(self, audio: int) -> Array | None:
        row = self._first("SELECT signature FROM details WHERE audio = ?", [audio])
        return None if row is None else np.frombuffer(row[0], np.int8)

    def _first(self, query: str, values: Any) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self.db.execute(query, values).fetchone()
        return row

    def _paths(self, query: str, values: Sequence[Any]) -> Iterator[str]:
        return (os.fsdecode(row[0]) for row in self.db.execute(query, values))

    def _tracks(self, condition: str, values: Sequence[Any]) -> Iterator[tuple[int, LibraryTrack]]:
        plain = (
            "artist",
            "album",
            "title",
            "seconds",
            "genre",
            "valence",
            "arousal",
            "note",
            "error",
        )
        for row in self.db.execute(f"{_TRACKS} WHERE {condition}", values):
            track = LibraryTrack(
                os.fsdecode(row["path"]),
                **{name: row[name] for name in plain},
                **{
                    name: row[name] and json.loads(row[name])
                    for name in ("genre_probabilities", "tags")
                },
                models=None if row["error"] else {task: row[f"{task}_model"] for task in TASKS},
            )
            yield row["id"], track


def searchable(text: str) -> str:
    """Text without case or accents."""
    letters = unicodedata.normalize("NFKD", fold(_text(text) or ""))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _text(text: str | None) -> str | None:
    """SQLite takes only valid Unicode, which a name from the file system need not be."""
    return text and text.encode(errors="replace").decode()


def _json(values: dict[str, float] | None) -> str | None:
    return (
        None
        if values is None
        else json.dumps({name: round(value, 5) for name, value in values.items()})
    )
