"""Opening the library's file, and changing it in transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from sparsetone.errors import InputError, check_format
from sparsetone.library.migrations import MIGRATIONS

FORMAT_VERSION = 2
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
    address = path.absolute().as_uri()
    if is_read_only(path):
        # Reading a log needs a place for its index. With no log there is nothing to miss.
        address += "?mode=ro" if Path(f"{path.resolve()}-wal").exists() else "?immutable=1"
    try:
        with ExitStack() as on_error:
            db = on_error.enter_context(closing(_open(address)))
            if _check(db, path) < FORMAT_VERSION:
                if is_read_only(path):
                    with closing(db) as original:
                        db = on_error.enter_context(closing(_open("")))  # A temporary copy
                        original.backup(db)
                _migrate(db)
            with suppress(sqlite3.OperationalError):  # If another process is in the way, it does.
                db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA foreign_keys = ON")
            on_error.pop_all()
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot open the library {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is not a Sparsetone library, or is damaged") from error
    db.row_factory = sqlite3.Row
    return db


def is_read_only(path: Path) -> bool:
    """Whether a library exists that this user cannot change. SQLite writes beside it too."""
    real = path.resolve()
    return real.exists() and not (os.access(real, os.W_OK) and os.access(real.parent, os.W_OK))


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Do all of a block's changes or none. Other writers wait, and readers do not."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _open(address: str) -> sqlite3.Connection:
    return sqlite3.connect(
        address, timeout=60, isolation_level=None, check_same_thread=False, uri=True
    )


def _check(db: sqlite3.Connection, path: Path) -> int:
    """Fill an empty file with the tables, refuse a foreign one, and return the format version."""

    def is_empty() -> bool:
        return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None

    if is_empty():
        with transaction(db):
            if is_empty():  # Another scan may have been first.
                _create(db)
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is not a Sparsetone library")
    check_format(path, _version(db), FORMAT_VERSION)
    return _version(db)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection) -> None:
    """All steps are one transaction, so a kill leaves the old format whole."""
    with transaction(db):
        for version in range(_version(db), FORMAT_VERSION):
            MIGRATIONS[version](db)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _create(db: sqlite3.Connection) -> None:
    for statement in (
        files("sparsetone.library").joinpath("schema.sql").read_text("utf-8").split(";")
    ):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
