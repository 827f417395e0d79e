"""Files of every format version, made from synthetic music, must open and answer alike for ever.

Never make them again. A later format gets a folder of its own, and a migration from the last.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import sparsetone as st
from sparsetone.audio.container import content_hash
from sparsetone.models.registry import METHODS, find_method

FOLDER = Path(__file__).parent / "format-1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
VERSIONS = {
    f: json.loads((f / "answers.json").read_text()) for f in sorted(FOLDER.parent.glob("format-*"))
}
pytestmark = pytest.mark.filterwarnings("ignore:Upgraded the library")
CLIPS = sorted(FOLDER.glob("*.flac"))


def test_every_method_is_pinned():
    assert set(ANSWERS["models"]) == {
        f"{task}-{kind.name}" for task in METHODS for kind in METHODS[task]
    }


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        pytest.param(f, name, id=f"{f.name}-{name}")
        for f in VERSIONS
        for name in VERSIONS[f]["models"]
    ],
)
def test_a_stored_model_gives_the_same_answers(folder, name):
    model = st.load(folder / f"{name}.safetensors")
    if isinstance(model, st.SimilarityModel):
        found = model.distances(CLIPS)
    else:
        answer = model.predict_proba if isinstance(model, st.GenreClassifier) else model.predict
        found = [answer(clip)[0] for clip in CLIPS]
    np.testing.assert_allclose(found, VERSIONS[folder]["models"][name], atol=0.02)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_library_gives_the_same_answers_and_goes_on(folder, tmp_path):
    with st.Library(shutil.copy(folder / "library.db", tmp_path)) as library:
        rows = [
            [t.path, t.label, t.seconds, t.genre, t.valence, t.arousal] for t in library.tracks()
        ]
        assert rows == VERSIONS[folder]["tracks"]
        found = library.similar("folk")
        assert {t.path: t.distance for t in found} == pytest.approx(
            VERSIONS[folder]["similar"], abs=1e-4
        )
        copies = [[track.label for track in group] for group in library.duplicates()]
        assert copies == VERSIONS[folder].get("duplicates", [])
        report = library.scan(CLIPS)
        assert (report.analysed, report.recognised, library.outdated()) == (0, len(CLIPS), {})


def test_a_migrated_library_has_todays_tables_and_gains_fingerprints(tmp_path):
    def tables(library):
        query = "SELECT m.name, c.name, c.type, c.'notnull', c.dflt_value, c.pk "
        query += "FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
        return {tuple(row) for row in library._store.db.execute(query)}

    with (
        st.Library(shutil.copy(FOLDER / "library.db", tmp_path)) as old,
        st.Library(tmp_path / "new.db") as new,
    ):
        assert tables(old) == tables(new)
        old.scan(CLIPS)
        audio_ids = [old._store.audio_with_hash(content_hash(clip)) for clip in CLIPS]
        assert all(len(old._store.fingerprint(audio)) for audio in audio_ids)


def test_the_cue_tracks_and_exclusions_of_format_2_are_migrated(tmp_path):
    path, music = shutil.copy(FOLDER.parent / "format-2" / "library.db", tmp_path), tmp_path / "m"
    with closing(sqlite3.connect(path)) as db, db:
        query = "UPDATE files SET path = ?1, real = ?1, start = ?2, sheet = ?3 WHERE rowid = ?4"
        for number in 1, 2:
            track = bytes(music / "image.flac" / f"track{number:04}")
            db.execute(query, [track, 2.0 * number, b"Album.cue", number])
        db.execute("INSERT INTO exclusions VALUES (?, ?)", [bytes(music), b"[EP]"])
    for name in "E", "[EP]":
        (music / name).mkdir(parents=True)
        shutil.copy(CLIPS[0], music / name)
    with st.Library(path) as library:
        assert [(t.path, t.start, t.entry) for t in library.tracks() if t.entry] == [
            (str(music / "image.flac"), 2.0, str(music / "Album.cue" / "track0001")),
            (str(music / "image.flac"), 4.0, str(music / "Album.cue" / "track0002")),
        ]
        library.scan(music, n_jobs=1)
        assert library.get(music / "E" / CLIPS[0].name)
        assert not library.get(music / "[EP]" / CLIPS[0].name)


KILLED = """
import os, sys, sparsetone
from sparsetone.library.migrations import MIGRATIONS
def killed(db, migrate=MIGRATIONS[1]):
    db.execute("PRAGMA cache_size = 1")  # So that its changes reach the disk
    migrate(db)
    os._exit(9)
MIGRATIONS[1] = killed
sparsetone.Library(sys.argv[1])
"""


def test_a_migration_that_is_killed_leaves_the_old_library(tmp_path):
    path = shutil.copy(FOLDER / "library.db", tmp_path)
    assert subprocess.call([sys.executable, "-c", KILLED, path]) == 9
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    with st.Library(path) as library:
        tracks = list(library.tracks())
        assert len(tracks) == len(ANSWERS["tracks"])
        for track in tracks:
            assert track.probability == max(track.genre_probabilities.values())
            assert (track in library.tracks(genre=track.genre)) == (track.probability >= 0.4)
        tag = max(tracks[0].tags, key=tracks[0].tags.get)
        assert tracks[0] in library.tracks(tag=tag)


def test_a_models_key_outlasts_its_format_and_the_fields_of_its_class(tmp_path, monkeypatch):
    with st.Library(shutil.copy(FOLDER / "library.db", tmp_path)) as library:
        keys = library._store.model_keys()
        assert {task: library._store.model(task).key for task in keys} == keys
    old = st.load(FOLDER / "genre-mfcc.safetensors")
    old.save(tmp_path / "saved")

    @dataclass(frozen=True, eq=False, kw_only=True)
    class Renamed(type(old.model_)):
        added: int = 3

    monkeypatch.setattr(find_method("genre", "mfcc"), "model", Renamed)
    again = st.load(tmp_path / "saved").model_
    assert (again.added, again.key) == (3, old.model_.key)
    assert replace(again, temperature=9.0).key != again.key
