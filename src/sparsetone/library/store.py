"""Writing the library's rows: its models, its audio and its files."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import EXCERPT_ABOVE_SECONDS
from sparsetone.audio.tags import FileTags
from sparsetone.library.cue import WHOLE_FILE
from sparsetone.library.fields import Source, current_version, fields_from
from sparsetone.library.reader import LIST_SEPARATOR, below
from sparsetone.library.records import predicted_tags
from sparsetone.library.song_links import SongLinks
from sparsetone.library.stamps import Stamp
from sparsetone.models.base import Model
from sparsetone.models.files import model_from_bytes, model_to_bytes
from sparsetone.pipeline.analysis import Analysis
from sparsetone.tasks import Task
from sparsetone.text import genre_key, searchable, song_name, valid_unicode

_SEARCHED_TAGS = "artist", "album", "title", "file_genres"


@dataclass(frozen=True)
class Goal:
    """What a scan wants for each track."""

    keys: dict[str, str]  # The key of the model for each task
    whole: bool  # Analyse all of a long track, and not excerpts
    retry: bool  # Try again a track that failed before


class TrackPlace(NamedTuple):
    """Where a track was at the last scan."""

    path: str
    part: int
    mount_point: str | None
    missing: bool


class Store:
    """The methods that change the library. Their callers open the transactions."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.song_links = SongLinks(db)

    @property
    def version(self) -> tuple[int, int]:
        """A value that changes whenever this or any other connection writes."""
        return self.db.execute("PRAGMA data_version").fetchone()[0], self.db.total_changes

    def model_keys(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT task, key FROM models").fetchall())

    def model(self, task: Task) -> Model:
        content = self._value("SELECT content FROM models WHERE task = ?", task)
        return model_from_bytes(content, f"the library's {task} model")

    def chosen_tasks(self) -> set[str]:
        """The tasks whose model the user chose."""
        return {task for (task,) in self.db.execute("SELECT task FROM models WHERE chosen")}

    def set_model(self, model: Model, *, chosen: bool) -> None:
        row = model.task, model.key, model.method, model_to_bytes(model), chosen
        self.db.execute("REPLACE INTO models VALUES (?, ?, ?, ?, ?)", row)

    def outdated(self) -> dict[str, int]:
        """For each task, how many tracks have values from a model that is no longer in use."""
        keys = self.model_keys()
        if not keys:
            return {}
        differences = [f"{task}_model != :{task}" for task in keys]
        totals = ", ".join(f"total({difference})" for difference in differences)
        query = f"""
            SELECT {totals}
            FROM audio CROSS JOIN files ON audio = id WHERE {" OR ".join(differences)}
        """
        counts = self.db.execute(query, keys).fetchone()
        return {task: int(count) for task, count in zip(keys, counts, strict=True) if count}

    def audio_with_hash(self, content_hash: str) -> int | None:
        audio: int | None = self._value("SELECT id FROM audio WHERE content_hash = ?", content_hash)
        return audio

    def has_failed(self, audio: int) -> bool:
        return self._value("SELECT error FROM audio WHERE id = ?", audio) is not None

    def seconds_of(self, audio: int) -> float:
        return float(self._value("SELECT seconds FROM audio WHERE id = ?", audio) or 0)

    def fingerprint(self, audio: int) -> Array:
        """The fingerprint of some audio. It is empty if the audio could not be analysed."""
        content = self._value("SELECT fingerprint FROM details WHERE audio = ?", audio)
        return np.frombuffer(content or b"", "<u4").reshape(-1, 2)

    def put_audio(
        self,
        content_hash: str,
        analysis: Analysis,
        goal: Goal,
        *,
        whole: bool,
        measures: Mapping[str, Any] | None = None,
    ) -> int:
        """Store an analysis or a failure, and return the audio's id. No failure erases a result."""
        audio = self.audio_with_hash(content_hash)
        if audio is None:
            self.db.execute("INSERT INTO audio (content_hash, whole) VALUES (?, 0)", [content_hash])
            audio = int(self._value("SELECT last_insert_rowid()"))
        elif analysis.error and not self.has_failed(audio):
            return audio
        columns = _field_values(Source.ANALYSIS, analysis) | {
            "analysis_version": current_version(Source.ANALYSIS),
            "error": _column_value(analysis.error),
            "note": analysis.note,
            "music": analysis.is_music is not False,
            "folded_genre": genre_key(valid_unicode(analysis.genre)) if analysis.genre else None,
            "whole": whole or (analysis.seconds or 0) <= EXCERPT_ABOVE_SECONDS,
        }
        if not analysis.error:
            columns |= {f"{task}_model": goal.keys[task] for task in Task}
        self._update_audio(audio, columns)
        if analysis.similarity_vector is not None and analysis.fingerprint is not None:
            vector = analysis.similarity_vector.astype("<f4").tobytes()
            row = audio, goal.keys["similarity"], vector
            self.db.execute("REPLACE INTO vectors VALUES (?, ?, ?)", row)
            self._put_predictions(audio, analysis)
            self.put_measures(audio, analysis.fingerprint, measures or {})
            self.song_links.mark_stale()
        return audio

    def put_measures(self, audio: int, fingerprint: Array, measures: Mapping[str, Any]) -> None:
        """Store what is computed from the audio without any model."""
        content = fingerprint.astype("<u4").tobytes()
        self.db.execute("UPDATE details SET fingerprint = ? WHERE audio = ?", [content, audio])
        columns = {name: _column_value(value) for name, value in measures.items()}
        self._update_audio(audio, columns | {"measures_version": current_version(Source.MEASURE)})

    def remove_unused_audio(self) -> None:
        """Remove the audio that no track holds any more."""
        query = "SELECT id FROM audio WHERE id NOT IN (SELECT audio FROM files)"
        for (audio,) in self.db.execute(query).fetchall():
            self.song_links.unlink(audio)
            self.db.execute("DELETE FROM audio WHERE id = ?", [audio])

    def tracks_below(self, path: str, real: str) -> Iterator[TrackPlace]:
        """The tracks at or below a place, by either spelling of that place."""
        place = below(path, real)
        query = f"SELECT path, part, mount_point, missing FROM files WHERE {place.sql}"
        for name, part, mount_point, missing in self.db.execute(query, place.values):
            drive = os.fsdecode(mount_point) if mount_point else None
            yield TrackPlace(os.fsdecode(name), part, drive, bool(missing))

    def has_tags(self, stamp: Stamp, tags: FileTags) -> bool:
        """Whether a track is stored with exactly these file tags."""
        columns = _field_values(Source.FILE_TAGS, tags)
        query = f"SELECT {', '.join(columns)} FROM files WHERE path = ? AND part = ?"
        row = self.db.execute(query, [os.fsencode(stamp.path), stamp.part]).fetchone()
        return bool(row == tuple(columns.values()))

    def put_file(self, stamp: Stamp, audio: int, tags: FileTags) -> None:
        """Store one track of a file."""
        columns = _field_values(Source.FILE_TAGS, tags)
        columns |= {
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
            "tags_version": current_version(Source.FILE_TAGS),
            "song_name": song_name(columns["artist"], columns["title"]),
            "words": search_words(stamp.path, *(columns[name] for name in _SEARCHED_TAGS)),
        }
        if stamp.cue and stamp.sheet and stamp.part != WHOLE_FILE:
            columns |= {"start": stamp.cue.start, "sheet": os.fsencode(stamp.sheet)}
        placeholders = ", ".join(f":{name}" for name in columns)
        self.db.execute(
            f"REPLACE INTO files ({', '.join(columns)}) VALUES ({placeholders})", columns
        )
        self.song_links.mark_stale()

    def move_file(self, old_path: str, new_path: str, real: str, mount_point: str) -> None:
        """Give all the tracks of a file a new path."""
        query = f"SELECT rowid, {', '.join(_SEARCHED_TAGS)} FROM files WHERE path = ?"
        update = """
            UPDATE OR REPLACE files SET path = ?, real = ?, mount_point = ?, words = ?
            WHERE rowid = ?
        """
        places = [os.fsencode(place) for place in (new_path, real, mount_point)]
        for rowid, *tags in self.db.execute(query, [os.fsencode(old_path)]).fetchall():
            self.db.execute(update, [*places, search_words(new_path, *tags), rowid])

    def set_missing(self, path: str, missing: bool) -> None:
        self.db.execute("UPDATE files SET missing = ? WHERE path = ?", [missing, os.fsencode(path)])
        self.song_links.mark_stale()

    def remove_track(self, path: str, part: int) -> None:
        self.db.execute("DELETE FROM files WHERE path = ? AND part = ?", [os.fsencode(path), part])
        self.song_links.mark_stale()

    def _put_predictions(self, audio: int, analysis: Analysis) -> None:
        details = audio, _as_json(analysis.genre_probabilities), _as_json(analysis.tags)
        self.db.execute("REPLACE INTO details VALUES (?, ?, ?, NULL)", details)
        tags = [(audio, name) for name in predicted_tags(analysis.tags)]
        self.db.execute("DELETE FROM predicted_tags WHERE audio = ?", [audio])
        self.db.executemany("INSERT INTO predicted_tags VALUES (?, ?)", tags)

    def _update_audio(self, audio: int, columns: dict[str, Any]) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self.db.execute(f"UPDATE audio SET {assignments} WHERE id = ?", [*columns.values(), audio])

    def _value(self, query: str, *parameters: Any) -> Any:
        """The first value of a query's first row, or None if there is no row."""
        row = self.db.execute(query, parameters).fetchone()
        return None if row is None else row[0]


def search_words(path: str, *tags: str | None) -> str:
    """The text that a search looks in: the tags, the file's name and its two nearest folders."""
    file = Path(path)
    names = [*filter(None, tags), file.stem, *file.parts[1:-1][-2:]]
    return searchable(valid_unicode(" ".join(names)))


def _field_values(source: Source, record: Analysis | FileTags) -> dict[str, Any]:
    return {field.name: _column_value(getattr(record, field.name)) for field in fields_from(source)}


def _column_value(value: Any) -> Any:
    """A value in a type that SQLite can store."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list):
        value = LIST_SEPARATOR.join(value) or None
    return valid_unicode(value) if isinstance(value, str) else value


def _as_json(weights: dict[str, float] | None) -> str | None:
    if weights is None:
        return None
    return json.dumps({name: round(weight, 5) for name, weight in weights.items()})
