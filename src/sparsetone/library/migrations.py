"""Bringing a library of an earlier format up to today's, inside its caller's transaction."""

import json
import os
import sqlite3
from collections.abc import Callable

from sparsetone.library.store import search_words, tag_names
from sparsetone.text import genre_key, song_name

# The keys of the starters of 0.1.0
_FIRST_STARTERS = (
    "435593871ec1e27261f61b2ec5c6155a",
    "32e5468b3a9f826fe1e9ac013094e9eb",
    "bf2ff074fe12f3aec10e5eede685229d",
)


def _from_version_1(db: sqlite3.Connection) -> None:
    """Every analysis stays. The next scan reads each file once, for its tags and fingerprint."""

    def words(path: bytes, *tags: str | None) -> str:
        return search_words(os.fsdecode(path), *tags)

    db.create_function("search_words", 4, words)
    db.create_function("genre_key", 1, genre_key)
    db.create_function("strongest", 1, lambda text: text and max(json.loads(text).values()))
    db.create_function("tag_names", 1, lambda text: text and tag_names(json.loads(text)))
    for statement in [
        "ALTER TABLE models ADD COLUMN chosen INTEGER NOT NULL DEFAULT 1",
        f"UPDATE models SET chosen = key NOT IN {_FIRST_STARTERS}",
        "ALTER TABLE audio RENAME COLUMN fingerprint TO content_hash",
        "UPDATE audio SET folded_genre = genre_key(genre) WHERE genre IS NOT NULL",
        # Some of what failed can now be read, and is tried again once it is not recognised.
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
            SELECT strongest(genre_probabilities), tag_names(tags) FROM details WHERE audio = id
        )""",
        "CREATE INDEX audio_by_length ON audio (seconds, valence, arousal)",
        "CREATE INDEX audio_by_song ON audio (song) WHERE song IS NOT NULL",
        """CREATE TABLE exclusions (
            root BLOB NOT NULL, pattern BLOB NOT NULL, UNIQUE (root, pattern)
        )""",
    ]:
        db.execute(statement)


def _from_version_2(db: sqlite3.Connection) -> None:
    """Every analysis stays. The next scan reads the tags again, and checks the groups of copies."""
    suffix = len("/track0001")  # Format 2 added this to the path of each track of a CUE sheet.
    db.create_function("song_name", 2, song_name)
    db.create_function("file_of", 2, lambda path, sheet: path[:-suffix] if sheet else path)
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
            sheet_hash TEXT, file_seconds REAL, tags_version INTEGER NOT NULL DEFAULT 0,
            artist TEXT, album TEXT, title TEXT, file_genres TEXT, track INTEGER, disc INTEGER,
            song_name TEXT, words TEXT NOT NULL, UNIQUE (path, part)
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
        "ALTER TABLE audio ADD COLUMN compare_again INTEGER NOT NULL DEFAULT 0",
        "UPDATE audio SET compare_again = 1 WHERE song IS NOT NULL",
        "CREATE INDEX audio_to_compare_again ON audio (id) WHERE compare_again",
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


MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {
    1: _from_version_1,
    2: _from_version_2,
}
"""For each earlier version, the step to the next."""
