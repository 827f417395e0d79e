-- Library format 3. A file points to its audio, so renaming or retagging it costs no analysis.
-- The tables audio and files also have a column for each of their fields in fields.py.

-- The model in use for each task. Its whole file is kept, so the library needs nothing else.
CREATE TABLE models (
    task TEXT PRIMARY KEY,
    key TEXT NOT NULL,
    method TEXT NOT NULL,
    content BLOB NOT NULL,
    chosen INTEGER NOT NULL DEFAULT 1 -- If 0, it is a starter, and a newer starter replaces it
);

-- Each distinct audio stream, with its analysis and the keys of the models that made it.
CREATE TABLE audio (
    id INTEGER PRIMARY KEY,
    content_hash TEXT NOT NULL UNIQUE,
    error TEXT,
    note TEXT,
    whole INTEGER NOT NULL, -- If 0, only excerpts were analysed
    music INTEGER NOT NULL DEFAULT 1,
    folded_genre TEXT, -- The genre, in the form in which genres are compared
    genre_model TEXT,
    emotion_model TEXT,
    similarity_model TEXT,
    analysis_version INTEGER, -- See current_version in fields.py
    measures_version INTEGER,
    song INTEGER, -- If it has copies in other encodings, the lowest id among them all
    compare_again INTEGER NOT NULL DEFAULT 0 -- Its rows in same_recordings may be incomplete
    {audio_fields}
);

-- The large values are in separate tables, so that a search or a listing reads only what it needs.
CREATE TABLE vectors (
    audio INTEGER PRIMARY KEY REFERENCES audio ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB NOT NULL
);

CREATE TABLE details (
    audio INTEGER PRIMARY KEY REFERENCES audio ON DELETE CASCADE,
    genre_probabilities TEXT, -- JSON
    tags TEXT, -- JSON, with the weight of every predicted tag
    fingerprint BLOB
);

-- The predicted tags whose weight reaches the threshold
CREATE TABLE predicted_tags (
    audio INTEGER NOT NULL REFERENCES audio ON DELETE CASCADE,
    name TEXT NOT NULL,
    PRIMARY KEY (audio, name)
) WITHOUT ROWID;

-- Pairs whose fingerprints match. Songs are made from these pairs and from the files' song names.
CREATE TABLE same_recordings (
    audio INTEGER NOT NULL REFERENCES audio ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES audio ON DELETE CASCADE,
    UNIQUE (audio, other)
);

-- This table has one row.
CREATE TABLE state (songs_are_stale INTEGER NOT NULL);
INSERT INTO state VALUES (0);

-- A row for each track. A path is stored as the file system's bytes, which need not be UTF-8.
CREATE TABLE files (
    path BLOB NOT NULL,
    part INTEGER NOT NULL, -- 0 for a whole file, its number in a CUE sheet, or -1 if hidden
    audio INTEGER NOT NULL REFERENCES audio,
    real BLOB, -- The path with no links, as the file system spells it
    mount_point BLOB,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    changed_ns INTEGER,
    missing INTEGER NOT NULL DEFAULT 0, -- At the last scan of its folder
    start REAL, -- In seconds, for a track that a sheet cuts from its file
    sheet BLOB, -- The sheet's path, from the file's folder
    sheet_hash TEXT, -- Of what the sheet says about this track
    file_seconds REAL, -- The whole file's length, if a sheet may cut it
    tags_version INTEGER, -- See current_version in fields.py
    song_name TEXT, -- The artist and title, in the form in which songs are compared
    words TEXT NOT NULL -- What a search looks in
    {files_fields},
    UNIQUE (path, part)
);

-- What scans leave out. A pattern was typed for a root, and means a glob that starts in base.
CREATE TABLE exclusions (
    root BLOB NOT NULL,
    pattern BLOB NOT NULL,
    base BLOB,
    glob BLOB,
    UNIQUE (root, pattern)
);

CREATE INDEX files_by_audio ON files (audio);
CREATE INDEX files_by_stamp ON files (size, modified_ns);
CREATE INDEX files_by_real ON files (real);
CREATE INDEX files_by_song_name ON files (song_name, audio) WHERE song_name IS NOT NULL;
CREATE INDEX audio_by_length ON audio (seconds, valence, arousal);
CREATE INDEX audio_by_song ON audio (song) WHERE song IS NOT NULL;
CREATE INDEX audio_to_compare_again ON audio (id) WHERE compare_again;
CREATE INDEX same_recordings_by_other ON same_recordings (other);
