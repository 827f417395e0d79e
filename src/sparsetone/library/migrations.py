"""Upgrading a library from an earlier format. The caller opens the transaction.

A new field needs no step here: its column is added when the library is opened.
"""

import json
import os
import sqlite3
from collections.abc import Callable

from sparsetone.library.fields import combined_version
from sparsetone.library.records import predicted_tags
from sparsetone.library.store import search_words
from sparsetone.text import genre_key, song_name

# The keys of the starters of 0.1.0
_FIRST_STARTERS = (
    "435593871ec1e27261f61b2ec5c6155a",
    "32e5468b3a9f826fe1e9ac013094e9eb",
    "bf2ff074fe12f3aec10e5eede685229d",
)


def _from_version_1(db: sqlite3.Connection) -> None:
    """Every analysis is kept. The old fingerprints cannot be used, and are dropped."""

    def words(path: bytes, *tags: str | None) -> str:
        return search_words(os.fsdecode(path), *tags)

    def top_probability(probabilities: str | None) -> float | None:
        return max(json.loads(probabilities).values()) if probabilities else None

    def tag_names(text: str | None) -> str:
        return "\n".join(predicted_tags(json.loads(text or "{}")))

    db.create_function("search_words", 4, words)
    db.create_function("genre_key", 1, genre_key)
    db.create_function("top_probability", 1, top_probability)
    db.create_function("tag_names", 1, tag_names)
    for statement in [
        "ALTER TABLE models ADD COLUMN chosen INTEGER NOT NULL DEFAULT 1",
        f"UPDATE models SET chosen = key NOT IN {_FIRST_STARTERS}",
        "ALTER TABLE audio RENAME COLUMN fingerprint TO content_hash",
        "UPDATE audio SET folded_genre = genre_key(genre) WHERE genre IS NOT NULL",
        # Some files that failed can now be read. With another hash, they are tried again.
        "UPDATE audio SET content_hash = 'failed ' || id WHERE error IS NOT NULL",
        "ALTER TABLE descriptions RENAME TO vectors",
        "ALTER TABLE details RENAME COLUMN signature TO fingerprint",
        "UPDATE details SET fingerprint = NULL",
        "ALTER TABLE files ADD COLUMN real BLOB",
        "ALTER TABLE files ADD COLUMN mount_point BLOB",
        "ALTER TABLE files ADD COLUMN changed_ns INTEGER",
        "ALTER TABLE files ADD COLUMN missing INTEGER NOT NULL DEFAULT 0",
        "UPDATE files SET real = path, words = search_words(path, artist, album, title)",
        "CREATE INDEX files_by_real ON files (real)",
        "ALTER TABLE files ADD COLUMN start REAL",
        "ALTER TABLE files ADD COLUMN sheet BLOB",
        "ALTER TABLE audio ADD COLUMN probability REAL",
        "ALTER TABLE audio ADD COLUMN tag_names TEXT",
        "ALTER TABLE audio ADD COLUMN music INTEGER NOT NULL DEFAULT 1",
        "ALTER TABLE audio ADD COLUMN song INTEGER",
        """UPDATE audio SET (probability, tag_names) = (
            SELECT top_probability(genre_probabilities), tag_names(tags) FROM details
            WHERE audio = id
        )""",
        "CREATE INDEX audio_by_length ON audio (seconds, valence, arousal)",
        "CREATE INDEX audio_by_song ON audio (song) WHERE song IS NOT NULL",
        """CREATE TABLE exclusions (
            root BLOB NOT NULL, pattern BLOB NOT NULL, UNIQUE (root, pattern)
        )""",
    ]:
        db.execute(statement)


def _from_version_2(db: sqlite3.Connection) -> None:
    """Every analysis is kept. The next scan reads the tags again, and checks the songs."""
    _move_tags_to_their_table(db)
    _rebuild_audio(db)
    _rebuild_files(db)
    for statement in [
        """CREATE TABLE same_recordings (
            audio INTEGER NOT NULL REFERENCES audio ON DELETE CASCADE,
            other INTEGER NOT NULL REFERENCES audio ON DELETE CASCADE,
            UNIQUE (audio, other)
        )""",
        "CREATE INDEX same_recordings_by_other ON same_recordings (other)",
        "CREATE TABLE state (songs_are_stale INTEGER NOT NULL)",
        "INSERT INTO state VALUES (1)",
        "ALTER TABLE exclusions ADD COLUMN base BLOB",
        "ALTER TABLE exclusions ADD COLUMN glob BLOB",
    ]:
        db.execute(statement)


def _move_tags_to_their_table(db: sqlite3.Connection) -> None:
    db.execute(
        """CREATE TABLE predicted_tags (
            audio INTEGER NOT NULL REFERENCES audio ON DELETE CASCADE, name TEXT NOT NULL,
            PRIMARY KEY (audio, name)
        ) WITHOUT ROWID"""
    )
    rows = db.execute("SELECT id, tag_names FROM audio WHERE tag_names IS NOT NULL")
    tags = ((audio, name) for audio, names in rows for name in names.split("\n") if name)
    db.executemany("INSERT OR IGNORE INTO predicted_tags VALUES (?, ?)", tags)


def _rebuild_audio(db: sqlite3.Connection) -> None:
    """Audio from format 1 has no fingerprint. It gets an empty one, and is marked as stale."""
    analysis_fields = "seconds", "genre", "probability", "valence", "arousal"
    analysis_version = combined_version((name, 1) for name in analysis_fields)
    measures_version = combined_version([])  # Format 2 had no measured fields.
    same_columns = f"""
        id, content_hash, error, note, whole, music, folded_genre, genre_model, emotion_model,
        similarity_model, song, {", ".join(analysis_fields)}
    """
    for statement in [
        """CREATE TABLE new_audio (
            id INTEGER PRIMARY KEY, content_hash TEXT NOT NULL UNIQUE, error TEXT, note TEXT,
            whole INTEGER NOT NULL, music INTEGER NOT NULL DEFAULT 1, folded_genre TEXT,
            genre_model TEXT, emotion_model TEXT, similarity_model TEXT, analysis_version INTEGER,
            measures_version INTEGER, song INTEGER, compare_again INTEGER NOT NULL DEFAULT 0,
            seconds REAL, genre TEXT, probability REAL, valence REAL, arousal REAL
        )""",
        f"""INSERT INTO new_audio
                (analysis_version, measures_version, compare_again, {same_columns})
            SELECT {analysis_version},
                (SELECT {measures_version} FROM details WHERE audio = id AND fingerprint NOTNULL),
                song IS NOT NULL, {same_columns}
            FROM audio""",
        "UPDATE details SET fingerprint = x'' WHERE fingerprint IS NULL",
        "DROP TABLE audio",
        "ALTER TABLE new_audio RENAME TO audio",
        "CREATE INDEX audio_by_length ON audio (seconds, valence, arousal)",
        "CREATE INDEX audio_by_song ON audio (song) WHERE song IS NOT NULL",
        "CREATE INDEX audio_to_compare_again ON audio (id) WHERE compare_again",
    ]:
        db.execute(statement)


def _rebuild_files(db: sqlite3.Connection) -> None:
    """Format 2 gave each track of a CUE sheet a made-up path, such as ``Album.flac/track0001``."""
    suffix_length = len("/track0001")
    db.create_function("song_name", 2, song_name)
    db.create_function("file_of", 2, lambda path, sheet: path[:-suffix_length] if sheet else path)
    db.create_function("part_of", 2, lambda path, sheet: int(path[-4:]) if sheet else 0)
    same_columns = """
        audio, mount_point, size, modified_ns, changed_ns, missing, start, sheet, artist, album,
        title, words
    """
    for statement in [
        """CREATE TABLE new_files (
            path BLOB NOT NULL, part INTEGER NOT NULL, audio INTEGER NOT NULL REFERENCES audio,
            real BLOB, mount_point BLOB, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL,
            changed_ns INTEGER, missing INTEGER NOT NULL DEFAULT 0, start REAL, sheet BLOB,
            sheet_hash TEXT, file_seconds REAL, tags_version INTEGER, song_name TEXT,
            words TEXT NOT NULL, artist TEXT, album TEXT, title TEXT, UNIQUE (path, part)
        )""",
        f"""INSERT INTO new_files (path, part, real, song_name, {same_columns})
            SELECT file_of(path, sheet), part_of(path, sheet), file_of(real, sheet),
                song_name(artist, title), {same_columns}
            FROM files""",
        "DROP TABLE files",
        "ALTER TABLE new_files RENAME TO files",
        "CREATE INDEX files_by_audio ON files (audio)",
        "CREATE INDEX files_by_stamp ON files (size, modified_ns)",
        "CREATE INDEX files_by_real ON files (real)",
        "CREATE INDEX files_by_song_name ON files (song_name, audio) WHERE song_name IS NOT NULL",
    ]:
        db.execute(statement)


MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {
    1: _from_version_1,
    2: _from_version_2,
}
"""For each earlier version, the step to the next version."""
