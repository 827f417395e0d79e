"""The library's rows as a scan reads and writes them."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import EXCERPT_ABOVE_SECONDS
from sparsetone.library.cue import CueTrack
from sparsetone.library.paths import file_of, part_path
from sparsetone.library.records import TAGGED
from sparsetone.models.base import Model
from sparsetone.models.files import model_from_bytes, model_to_bytes
from sparsetone.models.genre import NOT_MUSIC
from sparsetone.pipeline.analysis import Analysis
from sparsetone.tasks import TASKS
from sparsetone.text import genre_key, searchable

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
    changed_ns: int  # The system's own record of any change, which a tagger cannot set back
    real: str = ""
    mount_point: str = ""
    cue: CueTrack | None = None

    @classmethod
    def of(cls, path: str) -> "Stamp":
        status = os.stat(path)
        # SQLite's integers end in the year 2262.
        return cls(path, status.st_size, status.st_mtime_ns % 2**63, status.st_ctime_ns % 2**63)

    def part(self, cue: CueTrack) -> "Stamp":
        """One of its tracks, which also changes when its sheet does."""
        changed_ns = self.changed_ns ^ Stamp.of(cue.sheet).modified_ns
        return replace(self, path=part_path(self.path, cue.number), changed_ns=changed_ns, cue=cue)

    @property
    def marks(self) -> tuple[int, int, int]:
        return self.size, self.modified_ns, self.changed_ns


@dataclass(frozen=True)
class KnownAudio:
    """For each content hash: whether it is settled, was read whole, and lacks a fingerprint."""

    hashes: Array  # Sorted
    flags: Array

    def __getitem__(self, content_hash: str) -> list[bool]:
        place = int(np.searchsorted(self.hashes, content_hash.encode()))
        known = place < len(self.hashes) and self.hashes[place] == content_hash.encode()
        return self.flags[place].tolist() if known else [False] * 3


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

    def chosen_tasks(self) -> set[str]:
        """The tasks whose model the user chose."""
        return {row[0] for row in self.db.execute("SELECT task FROM models WHERE chosen")}

    def set_model(self, model: Model, *, chosen: bool) -> None:
        row = model.task, model.key, model.method, model_to_bytes(model), chosen
        self.db.execute("INSERT OR REPLACE INTO models VALUES (?, ?, ?, ?, ?)", row)

    def outdated(self) -> dict[str, int]:
        """For each task, how many files have values from a model that is no longer in use."""
        if not (keys := self.model_keys()):
            return {}
        counts = ", ".join(f"total({task}_model != :{task})" for task in keys)
        stale = " OR ".join(f"{task}_model != :{task}" for task in keys)
        query = f"SELECT {counts} FROM audio CROSS JOIN files ON audio = id WHERE {stale}"
        found = self.db.execute(query, keys).fetchone()
        return {task: int(count) for task, count in zip(keys, found, strict=True) if count}

    def exclusions(self) -> list[tuple[str, str]]:
        rows = self.db.execute("SELECT root, pattern FROM exclusions")
        return [(os.fsdecode(root), os.fsdecode(pattern)) for root, pattern in rows]

    def set_excluded(self, root: str, pattern: str, excluded: bool) -> None:
        query = (
            "INSERT OR IGNORE INTO exclusions VALUES (?, ?)"
            if excluded
            else "DELETE FROM exclusions WHERE root = ? AND pattern = ?"
        )
        self.db.execute(query, [os.fsencode(root), os.fsencode(pattern)])

    def file_state(self, path: str, goal: Goal) -> sqlite3.Row | None:
        query = f"""
            SELECT size, modified_ns, changed_ns, error, whole, {_SETTLED} AS settled
            FROM files JOIN audio ON audio.id = files.audio WHERE path = :path
        """
        return self._first(query, {**goal.parameters, "path": os.fsencode(path)})

    def known_audio(self, goal: Goal) -> KnownAudio:
        query = f"""
            SELECT content_hash, {_SETTLED} IS 1, whole AND error IS NULL AND seconds > :short,
                error IS NULL AND fingerprint IS NULL
            FROM audio LEFT JOIN details ON details.audio = audio.id ORDER BY content_hash
        """
        rows = self.db.execute(query, {**goal.parameters, "short": EXCERPT_ABOVE_SECONDS})
        table = np.fromiter(((row[0], row[1:]) for row in rows), "S32, (3,)?")
        return KnownAudio(table["f0"].copy(), table["f1"].copy())

    def paths_like(self, stamp: Stamp) -> list[str]:
        """Files that may be this one: those in its real place, and some of its size and time."""
        query = """
            SELECT path FROM files WHERE real = ? UNION
            SELECT * FROM (SELECT path FROM files WHERE size = ? AND modified_ns = ? LIMIT 100)
        """
        return list(self._paths(query, [os.fsencode(stamp.real), stamp.size, stamp.modified_ns]))

    def paths_of(self, audio: int) -> Iterator[str]:
        return self._paths("SELECT path FROM files WHERE audio = ? LIMIT 100", [audio])

    @staticmethod
    def below(path: str, real: str) -> tuple[str, list[bytes]]:
        """A condition on ``files``, and its parameters: at or below a place, by either spelling."""
        values = []
        for place in (path, real):
            prefix = os.fsencode(os.path.join(place, ""))
            values += [os.fsencode(place), prefix, prefix[:-1] + bytes([prefix[-1] + 1])]
        return (
            "(path = ? OR (path >= ? AND path < ?) OR real = ? OR (real >= ? AND real < ?))",
            values,
        )

    def files_below(self, path: str, real: str) -> Iterator[tuple[str, str | None, bool]]:
        """The path, mount point and missing mark of each file at or below a place."""
        condition, values = self.below(path, real)
        query = f"SELECT path, mount_point, missing FROM files WHERE {condition}"
        for name, mount_point, missing in self.db.execute(query, values):
            yield os.fsdecode(name), mount_point and os.fsdecode(mount_point), bool(missing)

    def audio_of(self, *, path: str | None = None, content_hash: str | None = None) -> int | None:
        if path is None:
            row = self._first("SELECT id FROM audio WHERE content_hash = ?", [content_hash])
        else:
            row = self._first("SELECT audio FROM files WHERE path = ?", [os.fsencode(path)])
        return None if row is None else int(row[0])

    def tags_of(self, path: str) -> tuple[str | None, ...]:
        query = "SELECT artist, album, title FROM files WHERE path = ?"
        return tuple(self._first(query, [os.fsencode(path)]) or ())

    def put_audio(self, content_hash: str, found: Analysis, goal: Goal, *, whole: bool) -> int:
        """Store an analysis or a failure, and return the audio's id. No failure erases a result."""
        query = "SELECT id FROM audio WHERE content_hash = ? AND error IS NULL"
        if found.error and (good := self._first(query, [content_hash])):
            return int(good[0])
        keys = dict.fromkeys(TASKS) if found.error else goal.keys
        values = {
            **{name: getattr(found, name) for name in ("note", "seconds", "valence", "arousal")},
            **{f"{task}_model": key for task, key in keys.items()},
            "error": _text(found.error),
            "genre": _text(found.genre),
            "folded_genre": _text(found.genre and genre_key(found.genre)),
            "probability": max((found.genre_probabilities or {}).values(), default=None),
            "tag_names": tag_names(found.tags or {}),
            "music": NOT_MUSIC not in (found.note or ""),
            "whole": whole or (found.seconds or 0) <= EXCERPT_ABOVE_SECONDS,
        }
        self.db.execute(
            "INSERT OR IGNORE INTO audio (content_hash, whole) VALUES (?, 0)", [content_hash]
        )
        audio = self.audio_of(content_hash=content_hash)
        assert audio is not None
        assignments = ", ".join(f"{name} = ?" for name in values)
        self.db.execute(f"UPDATE audio SET {assignments} WHERE id = ?", [*values.values(), audio])
        if found.similarity_vector is None or found.fingerprint is None:
            self.db.execute("DELETE FROM vectors WHERE audio = ?", [audio])
            self.db.execute("DELETE FROM details WHERE audio = ?", [audio])
        else:
            vector = audio, keys["similarity"], found.similarity_vector.astype("<f4").tobytes()
            details = (
                audio,
                _json(found.genre_probabilities),
                _json(found.tags),
                found.fingerprint.astype("<u4").tobytes(),
            )
            self.db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", vector)
            self.db.execute("INSERT OR REPLACE INTO details VALUES (?, ?, ?, ?)", details)
        return audio

    def set_fingerprint(self, audio: int, fingerprint: Array) -> None:
        content = fingerprint.astype("<u4").tobytes()
        self.db.execute("UPDATE details SET fingerprint = ? WHERE audio = ?", [content, audio])

    def put_file(self, stamp: Stamp, audio: int, names: tuple[str | None, ...]) -> None:
        """``names`` are its artist, album and title."""
        columns = "path, real, mount_point, size, modified_ns, changed_ns, artist, album, title"
        places = map(os.fsencode, (stamp.path, stamp.real, stamp.mount_point))
        words, cue = search_words(stamp.path, *names), stamp.cue
        part = (cue.start, os.fsencode(Path(cue.sheet).name)) if cue else (None, None)
        self.db.execute(
            f"REPLACE INTO files ({columns}, words, audio, start, sheet) VALUES ({'?, ' * 12}?)",
            [*places, *stamp.marks, *map(_text, names), words, audio, *part],
        )

    def move_file(self, old: str, new: str, real: str, mount_point: str) -> None:
        query = """
            UPDATE OR REPLACE files SET words = ?, path = ?, real = ?, mount_point = ?
            WHERE path = ?
        """
        words = search_words(new, *self.tags_of(old))
        self.db.execute(query, [words, *map(os.fsencode, (new, real, mount_point, old))])

    def join_songs(self, audio: int, other: int) -> None:
        """Record that two encodings, and all their copies, hold one song."""
        query = "SELECT coalesce(song, id) FROM audio WHERE id IN (?, ?) ORDER BY 1"
        first, second = (row[0] for row in self.db.execute(query, [audio, other]))
        query = "UPDATE audio SET song = ? WHERE id IN (?, ?) OR song = ?"
        self.db.execute(query, [first, audio, other, second])

    def set_missing(self, path: str, missing: bool) -> None:
        self.db.execute("UPDATE files SET missing = ? WHERE path = ?", [missing, os.fsencode(path)])

    def remove_file(self, path: str) -> None:
        self.db.execute("DELETE FROM files WHERE path = ?", [os.fsencode(path)])

    def remove_unused_audio(self) -> None:
        self.db.execute("DELETE FROM audio WHERE id NOT IN (SELECT audio FROM files)")

    def fingerprint(self, audio: int) -> Array | None:
        row = self._first("SELECT fingerprint FROM details WHERE audio = ?", [audio])
        return None if not row or row[0] is None else np.frombuffer(row[0], "<u4").reshape(-1, 2)

    def _first(self, query: str, values: Any) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self.db.execute(query, values).fetchone()
        return row

    def _paths(self, query: str, values: Sequence[Any]) -> Iterator[str]:
        return (os.fsdecode(row[0]) for row in self.db.execute(query, values))


def search_words(path: str, *tags: str | None) -> str:
    """What a search by words looks in: the tags, the file's name and its two nearest folders."""
    file = Path(file_of(path))
    names = [*filter(None, tags), file.stem, *file.parts[1:-1][-2:]]
    return searchable(_text(" ".join(names)) or "")


def tag_names(weights: dict[str, float]) -> str:
    """The tags that a track has, as they are stored."""
    return "\n".join(["", *(name for name in weights if weights[name] >= TAGGED), ""])


def _text(text: str | None) -> str | None:
    """SQLite takes only valid Unicode, which a name from the file system need not be."""
    return text and text.encode(errors="replace").decode()


def _json(values: dict[str, float] | None) -> str | None:
    return (
        None
        if values is None
        else json.dumps({name: round(value, 5) for name, value in values.items()})
    )
