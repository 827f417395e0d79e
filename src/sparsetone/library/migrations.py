"""Bringing a library of an earlier format up to today's, inside its caller's transaction."""

import json
import os
import sqlite3
from collections.abc import Callable

from sparsetone.library.store import search_words, tag_names
from sparsetone.text import genre_key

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


MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: _from_version_1}
"""For each earlier version, the step to the next."""
