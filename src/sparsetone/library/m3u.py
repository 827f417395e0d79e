"""Playlists as files: extended M3U in UTF-8."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote_to_bytes, urlsplit

from sparsetone.datasets.files import locate
from sparsetone.datasets.table import Text
from sparsetone.errors import InputError
from sparsetone.library.records import LibraryTrack
from sparsetone.storage.atomic import replacing
from sparsetone.text import printable

PLAYLIST_SUFFIXES = frozenset([".m3u", ".m3u8"])
Player = Literal["mpv", "mpd"]
_STRETCH = re.compile(r"edl://%\d+%(.*),([\d.]+),[\d.]+")


def write_playlist(
    tracks: Iterable[LibraryTrack],
    path: str | os.PathLike[str],
    *,
    relative_to: str | os.PathLike[str] | None = None,
    player: Player | None = None,
) -> None:
    """Save tracks as an extended M3U playlist in UTF-8. Missing files are left out.

    Parameters
    ----------
    tracks : iterable of LibraryTrack
    path : str or path-like
        It must end in ``.m3u8`` or ``.m3u``.
    relative_to : str or path-like, default=None
        Write paths from this folder, for a player that sees the music somewhere else.
    player : "mpv" or "mpd", default=None
        Whose way to name a track of a CUE sheet. None means MPD's with ``relative_to``, and
        otherwise mpv's.

    Examples
    --------
    >>> st.write_playlist([st.LibraryTrack("/music/a.flac")], "a.m3u8", relative_to="/music")
    >>> Path("a.m3u8").read_text().split()
    ['#EXTM3U', '#EXTINF:-1,a', 'a.flac']
    """
    if Path(path).suffix.lower() not in PLAYLIST_SUFFIXES:
        raise InputError(f"{path}: a playlist's name must end in .m3u8 or .m3u")
    with replacing(path) as file:
        file.writelines(
            f"{line}\n".encode() for line in playlist_lines(tracks, relative_to, player)
        )


def playlist_lines(
    tracks: Iterable[LibraryTrack], relative_to: str | os.PathLike[str] | None, player: str | None
) -> Iterator[str]:
    if player not in (None, "mpv", "mpd"):
        raise InputError(f"player must be 'mpv' or 'mpd', not {player!r}")
    by_sheet = player == "mpd" or (player is None and relative_to is not None)
    yield "#EXTM3U"
    for track in tracks:
        if not track.missing:
            seconds = round(track.seconds) if track.seconds else -1
            yield f"#EXTINF:{seconds},{printable(track.label)}"
            yield playlist_entry(track, relative_to, by_sheet)


def playlist_entry(
    track: LibraryTrack, relative_to: str | os.PathLike[str] | None = None, by_sheet: bool = False
) -> str:
    whole = track.entry if by_sheet and track.entry else track.path
    path = relative(whole, relative_to)
    if printable(path) != path.rstrip():  # It cannot stand on a line, but its address can.
        path = Path(os.path.abspath(whole)).as_uri()
    elif relative_to is not None and re.match(r"[#\s]|[^/]*:", path):
        path = f"./{path}"  # Or it would be read as a comment or an address.
    if track.start is None or by_sheet:
        return path
    return f"edl://%{len(path.encode())}%{path},{track.start:.3f},{track.seconds:.3f}"


def relative(path: str, folder: str | os.PathLike[str] | None) -> str:
    """A path from a folder, with forward slashes. Of two spellings, the one that climbs least."""
    if folder is None:
        return path
    found = os.path.relpath(path, folder)
    if found.startswith(os.pardir + os.sep):
        real = os.path.relpath(os.path.realpath(path), os.path.realpath(folder))
        found = min(found, real, key=lambda own: own.count(os.pardir + os.sep))
    return found.replace(os.sep, "/")


def read_playlist(path: str) -> list[tuple[str, float | None]]:
    """The file of each entry and, where it is one of mpv's stretches, its start."""
    text, entries = Text.read(Path(path)), []
    for line in (line.strip() for _, line in text.lines() if not line.lstrip().startswith("#")):
        line, start = (
            (found[1], float(found[2])) if (found := _STRETCH.fullmatch(line)) else (line, None)
        )
        if line.lower().startswith("file:"):
            line = os.fsdecode(unquote_to_bytes(re.sub(r"^/(?=\w:)", "", urlsplit(line).path)))
        entries.append((os.path.abspath(locate(line, Path(path).parent, text.encoding)), start))
    return entries
