"""The library's rows as a scan reads and writes them."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import EXCERPT_ABOVE_SECONDS
from sparsetone.audio.tags import FileTags
from sparsetone.library.cue import WHOLE_FILE
from sparsetone.library.records import TAGGED
from sparsetone.library.stamps import Marks, Stamp
from sparsetone.models.base import Model
from sparsetone.models.files import model_from_bytes, model_to_bytes
from sparsetone.models.genre import NOT_MUSIC
from sparsetone.pipeline.analysis import Analysis
from sparsetone.tasks import TASKS
from sparsetone.text import genre_key, searchable, song_name, split_genres

TAGS_VERSION = 1
"""Raise this when tags are read differently. The next scan then reads every file's tags again."""

_SETTLED = """(
    (error IS NOT NULL AND NOT ?)
    OR (whole >= ? AND genre_model = ? AND emotion_model = ? AND similarity_model = ?)
)"""


@dataclass(frozen=True)
class Goal:
    """What a scan wants of each track: these models' keys by task, and perhaps all of its audio."""

    keys: dict[str, str]
    whole: bool
    retry: bool

    @property
    def parameters(self) -> list[Any]:
        """The values for the question marks of ``_SETTLED``."""
        return [self.retry, self.whole, *(self.keys[task] for task in TASKS)]


class StoredTrack(NamedTuple):
    """What a scan needs to know about a track to decide whether to read it."""

    path: str
    part: int
    size: int
    modified_ns: int
    changed_ns: int | None
    sheet_hash: str | None
    file_seconds: float | None
    tags_version: int
    content_hash: str
    error: str | None
    whole: bool
    settled: bool  # Its analysis meets the scan's goal.

    @property
    def marks(self) -> Marks:
        return self.size, self.modified_ns, self.changed_ns


StoredFile = dict[int, StoredTrack]
"""The tracks of one file, by their part numbers."""


class TrackPlace(NamedTuple):
    """Where a track was at the last scan."""

    path: str
    part: int
    mount_point: str | None
    missing: bool


class AudioState(NamedTuple):
    settled: bool = False  # Its analysis meets the scan's goal.
    whole: bool = False  # It is long, and all of it was analysed.
    lacks_fingerprint: bool = False


@dataclass(frozen=True)
class KnownAudio:
    """The state of all audio by its content hash, in a compact form that is sent to workers."""

    hashes: Array  # Sorted
    flags: Array

    def __getitem__(self, content_hash: str) -> AudioState:
        place = int(np.searchsorted(self.hashes, content_hash.encode()))
        if place < len(self.hashes) and self.hashes[place] == content_hash.encode():
            return AudioState(*self.flags[place].tolist())
        return AudioState()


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

    def exclusions(self) -> list[tuple[str, str, str | None, str | None]]:
        """The root, pattern, base and glob of each rule."""
        rows = self.db.execute("SELECT root, pattern, base, glob FROM exclusions")
        return [
            (os.fsdecode(root), os.fsdecode(pattern), _decode(base), _decode(glob))
            for root, pattern, base, glob in rows
        ]

    def put_exclusion(self, root: str, pattern: str, base: str, glob: str) -> None:
        values = [os.fsencode(text) for text in (root, pattern, base, glob)]
        self.db.execute("REPLACE INTO exclusions VALUES (?, ?, ?, ?)", values)

    def remove_exclusion(self, root: str, pattern: str) -> None:
        query = "DELETE FROM exclusions WHERE root = ? AND pattern = ?"
        self.db.execute(query, [os.fsencode(root), os.fsencode(pattern)])

    def files_below(self, path: str, real: str, goal: Goal) -> dict[str, StoredFile]:
        """The files at or below a place, by either spelling of that place."""
        return self._files(*self.below(path, real), goal)

    def file_at(self, path: str, goal: Goal) -> StoredFile:
        return self._files("path = ?", [os.fsencode(path)], goal).get(path, {})

    def _files(self, condition: str, values: list[bytes], goal: Goal) -> dict[str, StoredFile]:
        query = f"""
            SELECT path, part, size, modified_ns, changed_ns, sheet_hash,
                coalesce(file_seconds, CASE WHEN part = {WHOLE_FILE} THEN seconds END),
                tags_version, content_hash, error, whole, {_SETTLED}
            FROM files JOIN audio ON audio.id = files.audio WHERE {condition}
        """
        files: dict[str, StoredFile] = {}
        for name, *columns in self.db.execute(query, [*goal.parameters, *values]):
            track = StoredTrack(os.fsdecode(name), *columns)
            files.setdefault(track.path, {})[track.part] = track
        return files

    def known_audio(self, goal: Goal) -> KnownAudio:
        query = f"""
            SELECT content_hash, {_SETTLED} IS 1, whole AND error IS NULL AND seconds > ?,
                error IS NULL AND fingerprint IS NULL
            FROM audio LEFT JOIN details ON details.audio = audio.id ORDER BY content_hash
        """
        rows = self.db.execute(query, [*goal.parameters, EXCERPT_ABOVE_SECONDS])
        table = np.fromiter(((row[0], row[1:]) for row in rows), "S32, (3,)?")
        return KnownAudio(table["f0"].copy(), table["f1"].copy())

    def paths_with_real(self, real: str) -> list[str]:
        return self._paths("SELECT DISTINCT path FROM files WHERE real = ?", [os.fsencode(real)])

    def paths_with_marks(self, size: int, modified_ns: int) -> list[str]:
        query = "SELECT DISTINCT path FROM files WHERE size = ? AND modified_ns = ?"
        return self._paths(query, [size, modified_ns])

    def tracks_with(self, audio: int) -> list[tuple[str, int]]:
        """The path and part of each track that holds some audio."""
        rows = self.db.execute("SELECT path, part FROM files WHERE audio = ?", [audio])
        return [(os.fsdecode(path), part) for path, part in rows]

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

    def tracks_below(self, path: str, real: str) -> Iterator[TrackPlace]:
        """The tracks at or below a place, by either spelling of that place."""
        condition, values = self.below(path, real)
        query = f"SELECT path, part, mount_point, missing FROM files WHERE {condition}"
        for name, part, mount_point, missing in self.db.execute(query, values):
            yield TrackPlace(os.fsdecode(name), part, _decode(mount_point), bool(missing))

    def audio_with_hash(self, content_hash: str) -> int | None:
        row = self._first("SELECT id FROM audio WHERE content_hash = ?", [content_hash])
        return None if row is None else int(row[0])

    def has_failed(self, audio: int) -> bool:
        return bool(self._first("SELECT 1 FROM audio WHERE id = ? AND error NOTNULL", [audio]))

    def seconds_of(self, audio: int) -> float:
        row = self._first("SELECT seconds FROM audio WHERE id = ?", [audio])
        return float(row[0] or 0) if row else 0.0

    def tags_of(self, path: str, part: int) -> FileTags:
        query = """
            SELECT artist, album, title, file_genres, track, disc FROM files
            WHERE path = ? AND part = ?
        """
        row = self._first(query, [os.fsencode(path), part])
        if row is None:
            return FileTags()
        tags: dict[str, Any] = dict(row) | {"file_genres": split_genres(row["file_genres"] or "")}
        return FileTags(**tags)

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
        audio = self.audio_with_hash(content_hash)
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

    def put_file(self, stamp: Stamp, audio: int, tags: FileTags) -> None:
        """Store one track of a file."""
        values = {
            "path": os.fsencode(stamp.path),
            "part": stamp.part,
            "audio": audio,
            "real": os.fsencode(stamp.real),
            "mount_point": os.fsencode(stamp.mount_point),
            "size": stamp.size,
            "modified_ns": stamp.modified_ns,
            "changed_ns": stamp.changed_ns,
            "sheet_hash": stamp.sheet_hash,
            "file_seconds": stamp.file_seconds,
            "tags_version": TAGS_VERSION,
            "artist": _text(tags.artist),
            "album": _text(tags.album),
            "title": _text(tags.title),
            "file_genres": _text("; ".join(tags.file_genres)) or None,
            "track": tags.track,
            "disc": tags.disc,
            "song_name": song_name(_text(tags.artist), _text(tags.title)),
            "words": _search_words(stamp.path, tags),
        }
        if stamp.cue and stamp.sheet and stamp.part != WHOLE_FILE:
            values |= {"start": stamp.cue.start, "sheet": os.fsencode(stamp.sheet)}
        placeholders = ", ".join(f":{name}" for name in values)
        self.db.execute(f"REPLACE INTO files ({', '.join(values)}) VALUES ({placeholders})", values)
        self._mark_songs_stale()

    def move_file(self, old: str, new: str, real: str, mount_point: str) -> None:
        query = """
            UPDATE OR REPLACE files SET words = ?, path = ?, real = ?, mount_point = ?
            WHERE path = ? AND part = ?
        """
        places = [os.fsencode(place) for place in (new, real, mount_point, old)]
        rows = self.db.execute("SELECT part FROM files WHERE path = ?", [os.fsencode(old)])
        for (part,) in rows.fetchall():
            self.db.execute(query, [_search_words(new, self.tags_of(old, part)), *places, part])

    def set_missing(self, path: str, missing: bool) -> None:
        self.db.execute("UPDATE files SET missing = ? WHERE path = ?", [missing, os.fsencode(path)])
        self._mark_songs_stale()

    def remove_track(self, path: str, part: int) -> None:
        self.db.execute("DELETE FROM files WHERE path = ? AND part = ?", [os.fsencode(path), part])
        self._mark_songs_stale()

    def remove_unused_audio(self) -> None:
        """Its copies may have been linked only through it, so they will be compared again."""
        unused = "SELECT id FROM audio WHERE id NOT IN (SELECT audio FROM files)"
        for (audio,) in self.db.execute(unused).fetchall():
            query = """
                UPDATE audio SET compare_again = 1 WHERE id IN (
                    SELECT other FROM same_recordings WHERE audio = :audio
                    UNION SELECT audio FROM same_recordings WHERE other = :audio
                )
            """
            self.db.execute(query, {"audio": audio})
            self.db.execute("DELETE FROM audio WHERE id = ?", [audio])
            self._mark_songs_stale()

    def link_recordings(self, audio: int, other: int) -> None:
        """Record that two encodings hold one recording."""
        query = "INSERT OR IGNORE INTO same_recordings VALUES (?, ?)"
        self.db.execute(query, sorted([audio, other]))
        self._mark_songs_stale()

    def recording_links(self) -> list[tuple[int, int]]:
        return list(map(tuple, self.db.execute("SELECT audio, other FROM same_recordings")))

    def missing_audio(self) -> set[int]:
        """The audio whose files are all missing."""
        query = "SELECT audio FROM files GROUP BY audio HAVING min(missing)"
        return {audio for (audio,) in self.db.execute(query)}

    def audio_to_compare_again(self) -> list[int]:
        return [audio for (audio,) in self.db.execute("SELECT id FROM audio WHERE compare_again")]

    def set_compared(self, audio: int) -> None:
        self.db.execute("UPDATE audio SET compare_again = 0 WHERE id = ?", [audio])

    def songs_are_stale(self) -> bool:
        """Whether any track has changed since :meth:`set_songs`."""
        return bool(self._first("SELECT 1 FROM state WHERE songs_are_stale", []))

    def set_songs(self, songs: dict[int, int]) -> None:
        """Store the song of all audio that has copies. Any other audio has no song."""
        rows = self.db.execute("SELECT id, song FROM audio WHERE song IS NOT NULL")
        old_songs = dict(map(tuple, rows))
        changes = [
            (songs.get(audio), audio)
            for audio in songs.keys() | old_songs.keys()
            if songs.get(audio) != old_songs.get(audio)
        ]
        self.db.executemany("UPDATE audio SET song = ? WHERE id = ?", changes)
        self.db.execute("UPDATE state SET songs_are_stale = 0")

    def _mark_songs_stale(self) -> None:
        self.db.execute("UPDATE state SET songs_are_stale = 1 WHERE NOT songs_are_stale")

    def fingerprint(self, audio: int) -> Array | None:
        row = self._first("SELECT fingerprint FROM details WHERE audio = ?", [audio])
        return None if not row or row[0] is None else np.frombuffer(row[0], "<u4").reshape(-1, 2)

    def _first(self, query: str, values: Any) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self.db.execute(query, values).fetchone()
        return row

    def _paths(self, query: str, values: Sequence[Any]) -> list[str]:
        return [os.fsdecode(row[0]) for row in self.db.execute(query, values)]


def search_words(path: str, *tags: str | None) -> str:
    """What a search by words looks in: the tags, the file's name and its two nearest folders."""
    file = Path(path)
    names = [*filter(None, tags), file.stem, *file.parts[1:-1][-2:]]
    return searchable(_text(" ".join(names)) or "")


def _search_words(path: str, tags: FileTags) -> str:
    return search_words(path, tags.artist, tags.album, tags.title, *tags.file_genres)


def _decode(path: bytes | None) -> str | None:
    return None if path is None else os.fsdecode(path)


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
