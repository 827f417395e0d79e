"""Atomic file writes: a file is replaced completely or not at all."""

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
    """Raise InputError if ``path`` cannot be written. Call this before any long computation."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"cannot write {target}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: the folder {target.parent} does not exist")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {target}: permission denied")


@contextmanager
def replacing(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file, which replaces ``path`` when the block ends without an error.

    A crash or a full disk therefore leaves the old file intact. If ``durable`` is True, the data is
    flushed to the disk before the file is replaced.
    """
    # A pipe or a device has no old content to protect, so write to it directly.
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".sparsetone-{secrets.token_hex(8)}.part")
    try:
        with temporary.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def _replace(temporary: Path, target: Path) -> None:
    """Rename ``temporary`` to ``target``, and retry for a short time if permission is denied.

    Windows cannot replace a file while another program, such as a player or a virus scanner, has
    the file open.
    """
    for retries_left in reversed(range(_RETRIES + 1)):
        try:
            temporary.replace(target)
            return
        except PermissionError as error:
            if not retries_left:
                cause = "another program has it open, or it is write-protected"
                raise PermissionError(error.errno, f"cannot replace the file: {cause}") from error
            time.sleep(_RETRY_SECONDS)
