"""Which files count as one song, and what identical files cost."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support import cue_sheet, encode, song

import sparsetone as st
from sparsetone.library import examining, recorder
from sparsetone.library.inventory import Inventory
from sparsetone.library.stamps import Stamp
from sparsetone.library.store import Goal


@pytest.fixture
def library(tmp_path):
    with st.Library(tmp_path / "l.db") as opened:
        yield opened


def write_take(folder, number, **tags):
    """Takes sound alike and have one length, but are different recordings."""
    tags = {"artist": "Band"} | tags
    return encode(folder / f"{number}.flac", song("metal", number, 4), "flac", tags=tags)


def groups(library, folder):
    library.scan(folder, n_jobs=1)
    return [[Path(track.path).stem for track in group] for group in library.duplicates()]


def test_songs_follow_the_tags(library, tmp_path):
    for number in 0, 1:
        write_take(tmp_path, number, title="Harbour")
    assert groups(library, tmp_path) == [["0", "1"]]
    write_take(tmp_path, 1, title="River")
    assert groups(library, tmp_path) == []
    assert len(list(library.tracks(shuffle=True))) == 2
    third = write_take(tmp_path / "copy", 1, title="Harbour")
    assert groups(library, tmp_path) == [["0", "1", "1"]]
    library.forget(third)
    assert library.duplicates() == []


def test_titles_that_identify_nothing_make_no_song(library, tmp_path):
    for number in 0, 1:
        write_take(tmp_path / "ripped", number, title="Track 01")
        write_take(
            tmp_path / "suite", number + 2, title="Allegro", album="A", track=str(number + 1)
        )
        takes = [song("metal", 4 + 2 * number + place, 4) for place in (0, 1)]
        encode(tmp_path / "images" / f"{number}.flac", np.concatenate(takes), "flac")
        sheet = cue_sheet(f"{number}.flac", ["", ""])
        (tmp_path / "images" / f"{number}.cue").write_text(sheet)
    assert groups(library, tmp_path) == []
    assert len(library) == 8


def test_a_wrong_song_in_an_old_library_is_split_by_the_next_scan(tmp_path):
    stored = Path(__file__).parents[1] / "stored"
    path = shutil.copy(stored / "format-2" / "library.db", tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE audio SET song = 1")
    with st.Library(path, notify=print) as library:
        assert len(library.duplicates()) == 1
        assert groups(library, sorted(stored.glob("format-1/*.flac"))) == []


def test_identical_files_are_analysed_once_and_compared_once(library, tmp_path, monkeypatch):
    original, compared = write_take(tmp_path / "music", 0), []
    for number in range(1, 30):
        shutil.copy(original, original.with_stem(str(number)))
    monkeypatch.setattr(recorder, "link_copies", lambda *arguments: compared.append(arguments))
    assert library.scan(original.parent, n_jobs=2) == st.ScanReport(analysed=1, recognised=29)
    assert len(compared) == 1


def test_a_worker_does_not_analyse_a_retagged_copy_again(library, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(examining, "analyse", lambda *_, **__: calls.append(1) or st.Analysis())
    known = Inventory(
        library._store.db, Goal({"genre": ""}, whole=False, retry=False)
    ).known_audio()
    job = examining.Job(models=[], measured_fields=[], known=known, whole=False)
    for title in "Short", "A longer title":
        examined = examining.examine(job, Stamp.of(str(write_take(tmp_path, 0, title=title))))
        assert examined.tags.title == title
    assert len(calls) == 1
