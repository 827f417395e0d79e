"""Opening the library's file, and changing it in transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.resources import files
from itertools import count
from pathlib import Path, PurePath
from urllib.parse import quote

from sparsetone.errors import InputError, check_format, one_line
from sparsetone.library.fields import FIELDS, Field
from sparsetone.library.migrations import MIGRATIONS
from sparsetone.library.records import Notify

FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"SpTn")
_OLDEST_SQLITE = (3, 31)


def default_path() -> Path:
    """The library in the platform's folder for application data."""
    import platformdirs

    return platformdirs.user_data_path("sparsetone") / "library.db"


def connect(path: Path, *, create: bool, notify: Notify) -> sqlite3.Connection:
    """Open a library, and migrate it if it is old. Any other file is refused and not changed."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise InputError(
            f"a library needs SQLite {_OLDEST_SQLITE[0]}.{_OLDEST_SQLITE[1]} or later, "
            f"and this Python has SQLite {sqlite3.sqlite_version}"
        )
    if not create and not path.exists():
        raise InputError(f"there is no library at {path}: make one with `sparsetone scan FOLDER`")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot open the library {path}: {one_line(error)}") from error
    address = sqlite_address(path.absolute())
    if is_read_only(path):
        # SQLite must write an index to read a write-ahead log. Without a log, it need not write.
        address += "?mode=ro" if Path(f"{path.resolve()}-wal").exists() else "?immutable=1"
    try:
        with ExitStack() as on_error:
            db = on_error.enter_context(closing(_open(address)))
            if _check_format(db, path) < FORMAT_VERSION or _fields_without_columns(db):
                if is_read_only(path):
                    with closing(db) as original:
                        db = on_error.enter_context(closing(_open("")))  # A temporary copy
                        original.backup(db)
                    with transaction(db):
                        _migrate(db)
                else:
                    _back_up_and_migrate(db, path, notify)
            with suppress(sqlite3.OperationalError):  # Another process is setting the same mode.
                db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA foreign_keys = ON")
            on_error.pop_all()
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot open the library {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is not a Sparsetone library, or is damaged") from error
    return db


def sqlite_address(path: PurePath) -> str:
    """The URI of an absolute path. SQLite refuses a host, so a UNC server stays in the path."""
    text = path.as_posix()
    if not text.startswith("/"):  # It starts with a drive letter.
        text = f"/{text}"
    return f"file://{quote(os.fsencode(text), safe='/:')}"


def is_read_only(path: Path) -> bool:
    """Whether a library exists that this user cannot change. SQLite also writes in its folder."""
    real = path.resolve()
    return real.exists() and not (os.access(real, os.W_OK) and os.access(real.parent, os.W_OK))


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Make all of a block's changes or none. Other writers wait meanwhile, but readers do not."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _open(address: str) -> sqlite3.Connection:
    db = sqlite3.connect(
        address, timeout=60, isolation_level=None, check_same_thread=False, uri=True
    )
    # A migration drops tables that it has rebuilt. Some builds of SQLite would cascade that.
    db.execute("PRAGMA foreign_keys = OFF")
    return db


def _check_format(db: sqlite3.Connection, path: Path) -> int:
    """Return the format version. An empty file gets the tables, and a foreign file is refused."""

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


def _back_up_and_migrate(db: sqlite3.Connection, path: Path, notify: Notify) -> None:
    """Both steps are in one transaction, so a kill leaves the library in its old format."""
    with transaction(db):
        version = _version(db)
        if version == FORMAT_VERSION:  # Older versions ignore new columns, and need no copy.
            _migrate(db)
            return
        backup_path = _back_up(path, version)
        try:
            _migrate(db)
        except BaseException:
            backup_path.unlink()
            raise
    notify(
        f"Upgraded the library to format {FORMAT_VERSION}. "
        f"Older versions of Sparsetone can open the copy at {backup_path}"
    )


def _back_up(path: Path, version: int) -> Path:
    """Copy a library to a new file beside it, and return that file's path."""
    backup_path = path.with_name(f"{path.stem}.format-{version}{path.suffix}")
    numbers = count(2)
    while os.path.lexists(backup_path):
        backup_path = path.with_name(f"{path.stem}.format-{version}-{next(numbers)}{path.suffix}")
    draft = backup_path.with_name(f".{backup_path.name}.part")
    draft.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(draft)) as target:
            source.backup(target)
        draft.replace(backup_path)
    finally:
        draft.unlink(missing_ok=True)
    return backup_path


def _migrate(db: sqlite3.Connection) -> None:
    for version in range(_version(db), FORMAT_VERSION):
        MIGRATIONS[version](db)
    for field in _fields_without_columns(db):
        db.execute(f"ALTER TABLE {field.table} ADD COLUMN {field.name} {field.column_type}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _fields_without_columns(db: sqlite3.Connection) -> list[Field]:
    query = "SELECT 1 FROM pragma_table_info(?) WHERE name = ?"
    return [f for f in FIELDS if not db.execute(query, [f.table, f.name]).fetchone()]


def _create(db: sqlite3.Connection) -> None:
    field_columns = {"audio_fields": "", "files_fields": ""}
    for field in FIELDS:
        field_columns[f"{field.table}_fields"] += f", {field.name} {field.column_type}"
    schema = files("sparsetone.library").joinpath("schema.sql").read_text("utf-8")
    for statement in schema.format(**field_columns).split(";"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
