"""Opening the library's file, and changing it in transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from sparsetone.errors import InputError, check_format

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"SpTn")


def default_path() -> Path:
    """The library in the platform's folder for application data."""
    import platformdirs

    return platformdirs.user_data_path("sparsetone") / "library.db"


def connect(path: Path, *, create: bool) -> sqlite3.Connection:
    """Open a library, refusing any other kind of file without touching it."""
    if not create and not path.exists():
        raise InputError(f"there is no library at {path}: make one with `sparsetone scan FOLDER`")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    except sqlite3.Error as error:
        raise InputError(f"cannot open the library {path}: {error}") from error
    try:
        _prepare(db, path)
    except BaseException:
        db.close()
        raise
    db.row_factory = sqlite3.Row
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Do all of a block's changes or none. Other writers wait, and readers do not."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    def is_empty() -> bool:
        return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None

    try:
        if is_empty():
            with transaction(db):
                if is_empty():  # Another scan may have been first.
                    _create(db)
        application, version = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        )
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot open the library {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is not a Sparsetone library, or is damaged") from error
    if application != _APPLICATION_ID:
        raise InputError(f"{path} is not a Sparsetone library")
    check_format(path, version, FORMAT_VERSION)
    with suppress(sqlite3.OperationalError):  # If another process is in the way, it switches.
        db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA foreign_keys = ON")


def _create(db: sqlite3.Connection) -> None:
    for statement in (
        files("sparsetone.library").joinpath("schema.sql").read_text("utf-8").split(";")
    ):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
