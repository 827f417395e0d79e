"""Finding audio files, and resolving paths that were written on another machine."""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from sparsetone.errors import InputError

_SUFFIXES = """
    3gp aac ac3 aif aifc aiff alac amr ape asf au avi caf dff dsf dts eac3 ec3 flac flv m4a m4b m4r
    m4v mka mkv mov mp1 mp2 mp3 mp4 mpc mpeg mpg oga ogg ogv oma opus ra rm shn snd spx tak tta w64
    wav wave weba webm wma wmv wv
"""
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
_SYSTEM_FOLDERS = {
    # Deleted files
    "#recycle",
    "@recycle",
    "$recycle.bin",
    "network trash folder",
    # Snapshots on network drives
    "#snapshot",
    "#snapshots",
    "@recently-snapshot",
    "~snapshot",
    # Thumbnails, metadata and recovered files
    "__macosx",
    "@eadir",
    "@__thumb",
    "lost+found",
    "system volume information",
}


def is_hidden(name: str) -> bool:
    """Return True for the name of a hidden folder or a system folder.

    A name with several leading dots, such as "...And Justice for All", does not count as hidden.
    """
    return (name.startswith(".") and not name.startswith("..")) or name.lower() in _SYSTEM_FOLDERS


def walk(
    folder: str | os.PathLike[str],
    on_error: Callable[[OSError], None] | None = None,
    skip: Callable[[str], bool] = lambda path: False,
) -> Iterator[str]:
    """Yield the files below a folder, in sorted order.

    Symbolic links are followed, but no folder is visited twice. Hidden folders are left out, and
    so are the folders for which ``skip`` returns True.
    """
    visited: set[str] = set()
    top = Path(folder).resolve()
    for parent, subfolders, file_names in os.walk(folder, onerror=on_error, followlinks=True):
        real_path = os.path.realpath(parent)
        # A link to a folder above the top one would bring in files from outside the tree.
        if real_path in visited or (visited and top.is_relative_to(real_path)):
            subfolders.clear()
            continue
        visited.add(real_path)
        visible = sorted(name for name in subfolders if not is_hidden(name))
        subfolders[:] = [name for name in visible if not skip(os.path.join(parent, name))]
        for name in sorted(file_names):
            if not name.startswith("._"):  # macOS keeps a file's metadata under such a name.
                yield os.path.join(parent, name)


def is_audio(path: str) -> bool:
    """Return True if a path has the suffix of an audio or video format."""
    return os.path.splitext(path)[1].lower() in AUDIO_SUFFIXES


def walk_audio(
    folder: str | os.PathLike[str], on_error: Callable[[OSError], None] | None = None
) -> Iterator[str]:
    """Yield the audio files below a folder, in sorted order."""
    return filter(is_audio, walk(folder, on_error))


def expand(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Replace each folder with the audio files below it. Keep other paths, whatever their suffix.

    A subfolder that cannot be listed is included too. Reading it then fails, and the error is
    reported in the same way as for any other track.
    """
    expanded: list[str] = []
    for path in paths:
        if not os.path.isdir(path):
            expanded.append(os.fspath(path))
            continue
        errors: list[OSError] = []
        contents = list(walk_audio(path, errors.append))
        contents += [os.fspath(error.filename) for error in errors]
        if not contents:
            raise InputError(f"{path}: no audio files in this folder")
        expanded += contents
    return expanded


def locate(written: str, base: Path, encoding: str = "utf-8") -> str:
    """Return the file for a path as it is ``written`` in a table, which is in the folder ``base``.

    Several spellings are tried, because Windows writes backslashes, macOS decomposes accented
    letters, and old disks have names that are not UTF-8. If no such file exists, return the path
    with forward slashes.
    """
    stripped = written.strip()
    with_slashes = stripped.replace("\\", "/")
    spellings = [
        stripped,
        written,
        with_slashes,
        unicodedata.normalize("NFC", with_slashes),
        unicodedata.normalize("NFD", with_slashes),
    ]
    if encoding == "cp1252" and os.name == "posix":
        spellings.append(os.fsdecode(with_slashes.encode(encoding)))
    for spelling in spellings:
        candidate = os.path.join(base, spelling)
        if os.path.exists(candidate):
            return candidate
    return os.path.join(base, with_slashes)
