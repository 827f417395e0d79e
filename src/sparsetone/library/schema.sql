-- Library format 2. A file points to its audio, so renaming or retagging it costs no analysis.

-- The model in use for each task. Its whole file is kept, so the library needs nothing else.
CREATE TABLE models (
    task TEXT PRIMARY KEY,
    key TEXT NOT NULL,
    method TEXT NOT NULL,
    content BLOB NOT NULL,
    chosen INTEGER NOT NULL DEFAULT 1 -- If not, it is a starter, and gives way to a newer one
);

-- Each distinct audio stream, with what was found in it and the keys of the models that found it.
CREATE TABLE audio (
    id INTEGER PRIMARY KEY,
    content_hash TEXT NOT NULL UNIQUE,
    error TEXT,
    note TEXT,
    seconds REAL,
    whole INTEGER NOT NULL,
    genre TEXT,
    folded_genre TEXT,
    genre_model TEXT,
    valence REAL,
    arousal REAL,
    emotion_model TEXT,
    similarity_model TEXT,
    probability REAL, -- Of the genre
    tag_names TEXT, -- Those that it has, each between line breaks
    music INTEGER NOT NULL DEFAULT 1,
    song INTEGER -- If it has copies in other encodings, the least id among them all
);

-- The bulky parts stand apart, so that a search or a listing reads only what it needs.
CREATE TABLE vectors (
    audio INTEGER PRIMARY KEY REFERENCES audio ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB NOT NULL
);

CREATE TABLE details (
    audio INTEGER PRIMARY KEY REFERENCES audio ON DELETE CASCADE,
    genre_probabilities TEXT,
    tags TEXT,
    fingerprint BLOB
);

-- A path is stored as the file system's bytes, which need not be UTF-8. Each track of a file with a
-- CUE sheet has a row of its own, whose path is that of the file followed by /track0001 or the like.
CREATE TABLE files (
    path BLOB NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    audio INTEGER NOT NULL REFERENCES audio,
    artist TEXT,
    album TEXT,
    title TEXT,
    words TEXT NOT NULL,
    real BLOB, -- The path with no links, as the file system spells it
    mount_point BLOB,
    changed_ns INTEGER, -- NULL until a scan has read the file
    missing INTEGER NOT NULL DEFAULT 0, -- At the last scan of its folder
    start REAL, -- In seconds, for a track of a CUE sheet
    sheet BLOB -- That sheet's name
);

-- What scans leave out below a folder
CREATE TABLE exclusions (root BLOB NOT NULL, pattern BLOB NOT NULL, UNIQUE (root, pattern));

CREATE INDEX files_by_audio ON files (audio);
CREATE INDEX files_by_stamp ON files (size, modified_ns);
CREATE INDEX files_by_real ON files (real);
CREATE INDEX audio_by_length ON audio (seconds, valence, arousal);
CREATE INDEX audio_by_song ON audio (song) WHERE song IS NOT NULL;
