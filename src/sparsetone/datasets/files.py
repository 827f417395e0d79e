"""Finding audio files, and making sense of paths that were written on another machine."""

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
    *("#recycle", "@recycle", "$recycle.bin", "network trash folder"),
    *("#snapshot", "@recently-snapshot", "~snapshot", "#snapshots"),
    *("__macosx", "@eadir", "@__thumb", "lost+found", "system volume information"),
}


def is_hidden(name: str) -> bool:
    """Whether a folder is hidden or belongs to the system. "...And Justice for All" is neither."""
    return (name.startswith(".") and not name.startswith("..")) or name.lower() in _SYSTEM_FOLDERS


def walk(
    folder: str | os.PathLike[str],
    on_error: Callable[[OSError], None] | None = None,
    skip: Callable[[str], bool] = lambda path: False,
) -> Iterator[str]:
    """Yield the files below a folder, in order. Links are followed, each folder once."""
    seen: set[str] = set()
    top = Path(folder).resolve()
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        real = os.path.realpath(parent)
        # A link to a folder above the top would lead out of the tree and back into it.
        if real in seen or (seen and top.is_relative_to(real)):
            folders.clear()
            continue
        seen.add(real)
        shown = sorted(name for name in folders if not is_hidden(name))
        folders[:] = [name for name in shown if not skip(os.path.join(parent, name))]
        yield from (os.path.join(parent, name) for name in sorted(names) if name[:2] != "._")


def is_audio(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in AUDIO_SUFFIXES


def walk_audio(
    folder: str | os.PathLike[str], on_error: Callable[[OSError], None] | None = None
) -> Iterator[str]:
    """Yield the audio files below a folder, in order."""
    return filter(is_audio, walk(folder, on_error))


def expand(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Replace each folder by its audio files. A file counts as audio whatever its name.

    A subfolder that cannot be listed stays in the result, to fail by name like any track.
    """
    found: list[str] = []
    for path in paths:
        if not os.path.isdir(path):
            found.append(os.fspath(path))
            continue
        errors: list[OSError] = []
        inside = [*walk_audio(path, errors.append), *(os.fspath(e.filename) for e in errors)]
        if not inside:
            raise InputError(f"{path}: no audio files in this folder")
        found += inside
    return found


def locate(written: str, base: Path, encoding: str = "utf-8") -> str:
    """The file that a table in the folder ``base`` means.

    Windows writes backslashes, macOS decomposes accents, and old disks hold names as raw bytes.
    """
    plain = written.strip()
    slashed = plain.replace("\\", "/")
    spellings = [
        plain,
        written,
        slashed,
        *(unicodedata.normalize(f, slashed) for f in ("NFC", "NFD")),
    ]
    if encoding == "cp1252" and os.name == "posix":
        spellings.append(os.fsdecode(slashed.encode(encoding)))
    candidates = [os.path.join(base, spelling) for spelling in spellings]
    return next(filter(os.path.exists, candidates), candidates[2])
