"""Writing a file all at once or not at all."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sparsetone.errors import InputError

_RETRIES = 20
_RETRY_SECONDS = 0.1


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse an output path before any time is spent on its content."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"cannot write {target}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: the folder {target.parent} does not exist")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {target}: permission denied")


@contextmanager
def replacing(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """Write beside ``path`` and then swap, so that a crash or a full disk leaves the old file."""
    if Path(path).exists() and not Path(path).is_file():  # A pipe or a device has no old content.
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".sparsetone-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, target: Path) -> None:
    """Windows cannot replace an open file, so wait briefly for a player or a scanner to finish."""
    for retries_left in reversed(range(_RETRIES + 1)):
        try:
            draft.replace(target)
            return
        except PermissionError as error:
            if not retries_left:
                cause = "another program has it open, or it is write-protected"
                raise PermissionError(error.errno, f"cannot replace the file: {cause}") from error
            time.sleep(_RETRY_SECONDS)
