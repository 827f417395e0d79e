"""What the library already has, as a scan needs to know it."""

import os
import sqlite3
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import EXCERPT_ABOVE_SECONDS
from sparsetone.library.cue import WHOLE_FILE
from sparsetone.library.fields import Source, current_version
from sparsetone.library.reader import Condition, below
from sparsetone.library.stamps import Marks
from sparsetone.library.store import Goal


class StoredTrack(NamedTuple):
    """What a scan needs to know about a track to decide whether to read it."""

    path: str
    part: int
    size: int
    modified_ns: int
    changed_ns: int | None
    sheet_hash: str | None
    file_seconds: float | None
    content_hash: str
    error: str | None
    whole: bool
    has_current_fields: bool  # No field has been added or changed since it was read.
    settled: bool  # Its analysis meets the scan's goal.

    @property
    def marks(self) -> Marks:
        return self.size, self.modified_ns, self.changed_ns


StoredFile = dict[int, StoredTrack]
"""The tracks of one file, by their part numbers."""


class AudioState(NamedTuple):
    settled: bool = False  # Its analysis meets the scan's goal.
    whole: bool = False  # It is long, and all of it was analysed.
    measured: bool = False  # Its fingerprint and its measured fields are up to date.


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


class Inventory:
    """Reads the library's tracks, and compares them with a scan's goal."""

    def __init__(self, db: sqlite3.Connection, goal: Goal) -> None:
        self._db, self.goal = db, goal
        self._is_analysed = (
            f"(error NOTNULL OR analysis_version IS {current_version(Source.ANALYSIS)})"
        )
        self._is_measured = (
            f"(error NOTNULL OR measures_version IS {current_version(Source.MEASURE)})"
        )
        same_models = " AND ".join(f"{task}_model IS ?" for task in goal.keys)
        self._is_settled = Condition(
            f"""CASE WHEN error NOTNULL THEN NOT ?
                ELSE whole >= ? AND {same_models} AND {self._is_analysed} END""",
            [goal.retry, goal.whole, *goal.keys.values()],
        )

    def files_below(self, path: str, real: str) -> dict[str, StoredFile]:
        """The files at or below a place, by either spelling of that place."""
        return self._files(below(path, real))

    def file_at(self, path: str) -> StoredFile:
        return self._files(Condition("path = ?", [os.fsencode(path)])).get(path, {})

    def known_audio(self) -> KnownAudio:
        query = f"""
            SELECT content_hash, {self._is_settled.sql},
                whole AND error IS NULL AND seconds > {EXCERPT_ABOVE_SECONDS}, {self._is_measured}
            FROM audio ORDER BY content_hash
        """
        rows = self._db.execute(query, self._is_settled.values)
        table = np.fromiter(((row[0], row[1:]) for row in rows), "S32, (3,)?")
        return KnownAudio(hashes=table["f0"].copy(), flags=table["f1"].copy())

    def paths_with_real(self, real: str) -> list[str]:
        return self._paths(Condition("real = ?", [os.fsencode(real)]))

    def paths_with_marks(self, size: int, modified_ns: int) -> list[str]:
        return self._paths(Condition("size = ? AND modified_ns = ?", [size, modified_ns]))

    def tracks_with(self, audio: int) -> list[tuple[str, int]]:
        """The path and part of each track that holds some audio."""
        rows = self._db.execute("SELECT path, part FROM files WHERE audio = ?", [audio])
        return [(os.fsdecode(path), part) for path, part in rows]

    def _files(self, where: Condition) -> dict[str, StoredFile]:
        query = f"""
            SELECT path, part, size, modified_ns, changed_ns, sheet_hash,
                coalesce(file_seconds, CASE WHEN part = {WHOLE_FILE} THEN seconds END),
                content_hash, error, whole,
                tags_version IS {current_version(Source.FILE_TAGS)}
                    AND {self._is_analysed} AND {self._is_measured},
                {self._is_settled.sql}
            FROM files JOIN audio ON audio.id = files.audio WHERE {where.sql}
        """
        files: dict[str, StoredFile] = {}
        for path, *columns in self._db.execute(query, [*self._is_settled.values, *where.values]):
            track = StoredTrack(os.fsdecode(path), *columns)
            files.setdefault(track.path, {})[track.part] = track
        return files

    def _paths(self, where: Condition) -> list[str]:
        rows = self._db.execute(f"SELECT DISTINCT path FROM files WHERE {where.sql}", where.values)
        return [os.fsdecode(path) for (path,) in rows]
