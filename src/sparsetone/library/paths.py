"""Questions about paths: which file a path leads to, and whether a missing file was deleted."""

import os
from functools import cache
from pathlib import Path

from sparsetone.datasets.files import is_hidden, walk_audio
from sparsetone.text import normalize_name


class Paths:
    """Finds real paths and drives. Each scan or search makes a new one, as answers are cached."""

    def __init__(self) -> None:
        self._real_folder = cache(self._find_real_folder)
        self._mount_above = cache(self._find_mount_above)
        self._is_vacant = cache(_is_vacant)
        self._is_unmounted = cache(_is_unmounted)
        self.names = cache(_names)

    def real(self, path: str) -> str:
        """The one spelling of a path, whatever its links, letter case or Unicode form."""
        folder, name = os.path.split(os.path.realpath(path) if os.path.islink(path) else path)
        if not name:
            return folder
        folder = self._real_folder(folder)
        names = self.names(folder)
        if name not in names and os.path.exists(path):  # The file system ignores case or accents.
            spellings = (other for other in names if normalize_name(other) == normalize_name(name))
            name = next(spellings, name)
        return os.path.join(folder, name)

    def mount_point(self, real: str) -> str:
        """Where the drive that holds a file is mounted."""
        return self._mount_above(os.path.dirname(real))

    def absent_drive(self, path: str, mount_point: str | None) -> str | None:
        """Where a missing file's drive was, if that may be unplugged. None if it was deleted."""
        if mount_point and self._is_unmounted(mount_point):
            return mount_point
        for folder in map(str, Path(path).parents):
            if os.path.lexists(folder):
                return folder if self._is_vacant(folder) else None
        return Path(path).anchor  # On Windows, a drive letter or a network share is absent.

    def _find_real_folder(self, folder: str) -> str:
        return self.real(os.path.realpath(folder))

    def _find_mount_above(self, folder: str) -> str:
        parent = os.path.dirname(folder)
        return folder if parent == folder or os.path.ismount(folder) else self._mount_above(parent)


def is_gone(path: str) -> bool:
    """True only if a file is certainly absent, and not just out of reach."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _names(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()


def _is_vacant(folder: str) -> bool:
    """Whether a path is an empty folder, or a link to nothing."""
    return not os.path.isfile(folder) and all(map(is_hidden, _names(folder)))


def _is_unmounted(folder: str) -> bool:
    return not os.path.ismount(folder) and not any(walk_audio(folder))
