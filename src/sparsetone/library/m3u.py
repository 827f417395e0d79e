"""Reading and writing playlists as extended M3U files."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from sparsetone.datasets.table import MAX_TABLE_BYTES
from sparsetone.errors import InputError, check_path
from sparsetone.library.players import Player, PlayerView, file_address
from sparsetone.library.records import LibraryTrack
from sparsetone.library.text_files import read_text
from sparsetone.storage.atomic import check_writable, replacing
from sparsetone.text import printable

PLAYLIST_SUFFIXES = frozenset([".m3u", ".m3u8"])
_MPV_SEGMENT = re.compile(r"edl://%\d+%(?P<path>.*),(?P<start>\d+\.?\d*),[\d.]+")
_VLC_START = re.compile(r"#EXTVLCOPT:start-time=(?P<start>\d+\.?\d*)")
_FILE_ADDRESS = re.compile(r"file:(?://(?P<host>[^/\\]*))?(?P<path>.*)", re.IGNORECASE)
_SPECIAL_IN_ADDRESS = re.compile(r"[#?]|%[0-9A-Fa-f]{2}")  # VLC reads every entry as an address.
_COMMENT_OR_ADDRESS = re.compile(r"[#\s]|[^/]*:")


def write_playlist(
    tracks: Iterable[LibraryTrack],
    path: str | os.PathLike[str],
    *,
    relative_to: str | os.PathLike[str] | None = None,
    prefix: str | None = None,
    player: Player | None = None,
) -> None:
    """Save tracks as an extended M3U playlist in UTF-8. Missing files are left out.

    Parameters
    ----------
    tracks : iterable of LibraryTrack
    path : str or path-like
        It must end in ``.m3u8`` or ``.m3u``.
    relative_to : str or path-like, default=None
        Write paths that start in this folder.
    prefix : str, default=None
        The path of ``relative_to`` as the player sees it, for example inside a container.
    player : "mpv", "mpd" or "vlc", default=None
        The player to write for. Each names the tracks of a CUE sheet in its own way, and MPD
        cannot name a hidden track. None means MPD with ``relative_to``, and otherwise mpv.

    Examples
    --------
    >>> st.write_playlist([st.LibraryTrack("/music/a.flac")], "a.m3u8", relative_to="/music")
    >>> Path("a.m3u8").read_text().split()
    ['#EXTM3U', '#EXTINF:-1,a', 'a.flac']
    """
    check_path("path", path)
    tracks = list(tracks) if isinstance(tracks, Iterable) else [tracks]
    if not all(isinstance(track, LibraryTrack) for track in tracks):
        raise InputError("tracks must be the LibraryTrack records that a Library gives")
    check_writable(path)
    if Path(path).suffix.lower() not in PLAYLIST_SUFFIXES:
        raise InputError(f"{path}: a playlist's name must end in .m3u8 or .m3u")
    view = PlayerView(relative_to, prefix, player).from_playlist_at(path)
    with replacing(path) as file:
        file.writelines(f"{line}\n".encode() for line in playlist_lines(tracks, view))


def playlist_lines(tracks: Iterable[LibraryTrack], view: PlayerView) -> Iterator[str]:
    yield "#EXTM3U"
    for track in filter(view.can_play, tracks):
        seconds = round(track.seconds) if track.seconds else -1
        yield f"#EXTINF:{seconds},{printable(track.label)}"
        if track.start is not None and view.target == "vlc":
            yield f"#EXTVLCOPT:start-time={track.start:.3f}"
            yield f"#EXTVLCOPT:stop-time={track.start + (track.seconds or 0):.3f}"
        yield playlist_entry(track, view)


def playlist_entry(track: LibraryTrack, view: PlayerView) -> str:
    """The line that names a track for a player."""
    if track.start is not None and view.target == "mpv":
        # mpv looks for a relative segment in its working folder, not in the playlist's folder.
        path = view.absolute(track.path)
        if not _fits_on_a_line(path):
            path = file_address(path)
        return f"edl://%{len(path.encode())}%{path},{track.start:.3f},{track.seconds:.3f}"
    local_path = track.entry if track.entry and view.target == "mpd" else track.path
    path = view.path_of(local_path)
    if not _fits_on_a_line(path):
        return file_address(view.absolute(local_path))
    needs_escapes = view.target != "mpd" and _SPECIAL_IN_ADDRESS.search(path)
    if path == view.absolute(local_path):
        return file_address(path) if needs_escapes else path
    if needs_escapes and view.target == "vlc":  # mpv does not decode a relative address.
        return quote(path)
    return f"./{path}" if _COMMENT_OR_ADDRESS.match(path) else path


def _fits_on_a_line(path: str) -> bool:
    return printable(path) == path.rstrip()


@dataclass(frozen=True)
class Entry:
    """A line of a playlist: the paths that it may mean, and where in the file the track starts."""

    spellings: list[str]
    start: float | None = None


def read_playlist(path: str) -> list[Entry]:
    """Read a playlist that any player has saved."""
    if os.path.getsize(path) > MAX_TABLE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
    text, entries, start = read_text(path), [], None
    for line in map(str.strip, text.lines):
        if option := _VLC_START.fullmatch(line):
            start = float(option["start"])
        elif not line.startswith("#"):
            if segment := _MPV_SEGMENT.fullmatch(line):
                line, start = segment["path"], float(segment["start"])
            entries.append(Entry(spellings_of(line, text.guessed_encoding), start))
            start = None
    return entries


def spellings_of(line: str, guessed_encoding: str | None = None) -> list[str]:
    """The paths that an entry may mean, the most likely first. It may be an address."""
    address = _FILE_ADDRESS.fullmatch(line)
    path = line
    if address:
        host, path = address["host"] or "localhost", address["path"]
        if re.fullmatch(r"\w:", host):
            path = host + path
        elif host.lower() != "localhost":
            path = f"//{host}{path}"
        path = re.sub(r"^/(?=\w:)", "", path)  # A drive letter
    # The escapes of an old address are Windows-1252, and so are the bytes of some old file names.
    decoded = [unquote(path, errors="surrogateescape"), unquote(path, "cp1252")]
    spellings = [*decoded, path] if address else [path, *decoded]
    if guessed_encoding:
        content = path.encode(guessed_encoding, errors="replace")
        spellings += [content.decode("cp1252", "replace"), content.decode(errors="surrogateescape")]
    return list(dict.fromkeys(spellings))
