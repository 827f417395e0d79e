"""Opening a library's file: old formats, old SQLite, and paths that are hard to spell."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

import sparsetone as st
from sparsetone.library import database, paths

OLD_LIBRARY = Path(__file__).parents[1] / "stored" / "format-1" / "library.db"


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone(), list(db.iterdump())


def test_an_old_library_is_copied_before_it_is_upgraded(run, tmp_path):
    path = shutil.copy(OLD_LIBRARY, tmp_path / "music.db")
    before = dump(path)
    assert str(tmp_path / "music.format-1.db") in run("list", "--library", path).err
    assert dump(tmp_path / "music.format-1.db") == before != dump(path)
    assert "copy" not in run("list", "--library", path).err
    assert sorted(file.name for file in tmp_path.iterdir()) == ["music.db", "music.format-1.db"]


def test_the_copy_replaces_no_file_and_python_users_are_told(tmp_path):
    (tmp_path / "music.format-1.db").write_text("an earlier copy")
    with pytest.warns(UserWarning, match=r"music\.format-1-2\.db"):
        st.Library(shutil.copy(OLD_LIBRARY, tmp_path / "music.db")).close()
    assert (tmp_path / "music.format-1.db").read_text() == "an earlier copy"


def test_a_library_that_cannot_be_copied_is_not_upgraded(run, tmp_path, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    path = shutil.copy(OLD_LIBRARY, tmp_path / "music.db")
    before = dump(path)
    monkeypatch.setattr(database, "_back_up", fail)
    ran = run("list", "--library", path)
    assert (ran.status, "disk is full" in ran.err, dump(path)) == (2, True, before)


def test_an_upgrade_keeps_vectors_where_sqlite_enforces_foreign_keys_by_default(
    tmp_path, monkeypatch
):
    def connect_enforcing(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA foreign_keys = ON")
        return db

    monkeypatch.setattr(sqlite3, "connect", connect_enforcing)
    with st.Library(shutil.copy(OLD_LIBRARY, tmp_path), notify=print) as library:
        assert len(library.similar("folk")) == 2


def test_an_old_sqlite_is_refused_in_one_line(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 30, 1))
    ran = run("scan", tmp_path, "--library", tmp_path / "l.db")
    assert (ran.status, ran.err.count("\n"), "needs SQLite 3.31" in ran.err) == (2, 1, True)
    assert not list(tmp_path.iterdir())


def test_vectors_do_not_depend_on_group_concat_of_blobs(tmp_path):
    """Before SQLite 3.37, the result of ``group_concat`` ends at its first zero byte."""
    statements = []
    with st.Library(shutil.copy(OLD_LIBRARY, tmp_path), notify=print) as library:
        library._store.db.set_trace_callback(statements.append)
        assert len(library.similar("folk")) == 2
    assert any("FROM vectors" in statement for statement in statements)
    assert not any("group_concat(vector" in statement for statement in statements)


@pytest.mark.parametrize(
    ("path", "address"),
    [
        (r"\\nas\music\my #1.db", "file:////nas/music/my%20%231.db"),
        (r"C:\Users\a\l.db", "file:///C:/Users/a/l.db"),
    ],
)
def test_windows_paths_have_no_host_in_their_address(path, address):
    assert database.sqlite_address(PureWindowsPath(path)) == address


@pytest.mark.parametrize("drive", ["Q:\\", "\\\\nas\\music\\"])
def test_a_drive_that_windows_does_not_have_counts_as_unplugged(drive, monkeypatch):
    monkeypatch.setattr(paths, "Path", PureWindowsPath)
    monkeypatch.setattr(paths.os.path, "lexists", lambda _: False)
    assert paths.Paths().absent_drive(f"{drive}Album\\1.flac", None) == drive
