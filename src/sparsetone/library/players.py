"""How a music player sees the library's paths."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import quote

from sparsetone.errors import InputError
from sparsetone.library.records import LibraryTrack

Player = Literal["mpv", "mpd", "vlc"]


@dataclass(frozen=True)
class PlayerView:
    """A player, and the folder that it knows as its music. See :func:`write_playlist`."""

    relative_to: str | os.PathLike[str] | None = None
    prefix: str | None = None
    player: str | None = None

    def __post_init__(self) -> None:
        if self.player not in (None, *get_args(Player)):
            raise InputError(f"player must be 'mpv', 'mpd' or 'vlc', not {self.player!r}")
        if self.prefix and self.relative_to is None:
            raise InputError("--prefix replaces a folder: name that folder with --relative-to")

    @property
    def target(self) -> str:
        """The player to write for."""
        return self.player or ("mpv" if self.relative_to is None else "mpd")

    def from_playlist_at(self, playlist: str | os.PathLike[str]) -> "PlayerView":
        """The view for a playlist file. All players but MPD start in that file's folder."""
        if self.relative_to is None or self.prefix or self.target == "mpd":
            return self
        folder = Path(playlist).absolute().parent
        if folder.resolve().is_relative_to(Path(self.relative_to).resolve()):
            return replace(self, relative_to=folder)
        return self  # The user will move the playlist to the music.

    def can_play(self, track: LibraryTrack) -> bool:
        is_hidden_track = track.start is not None and track.entry is None
        return not track.missing and not (is_hidden_track and self.target == "mpd")

    def path_of(self, path: str) -> str:
        """A local path as the player wants it. On another Windows drive, it stays absolute."""
        if self.relative_to is None:
            return path
        relative = _relative_path(path, self.relative_to)
        if not self.prefix:
            return relative or path
        if relative is None or relative.startswith("../"):
            raise InputError(f"{path} is not in {self.relative_to}, so --prefix cannot apply to it")
        if "\\" in self.prefix:
            return "\\".join([self.prefix.rstrip("\\"), *relative.split("/")])
        return f"{self.prefix.rstrip('/')}/{relative}"

    def absolute(self, path: str) -> str:
        """A local path as the player's machine spells it in full."""
        return self.path_of(path) if self.prefix else path

    def without_prefix(self, path: str) -> str:
        """Turn one of the player's absolute paths into a relative one, if it has the prefix."""
        if not self.prefix:
            return path
        start = self.prefix.replace("\\", "/").rstrip("/") + "/"
        return path[len(start) :] if path.replace("\\", "/").startswith(start) else path


def file_address(path: str) -> str:
    """The address of an absolute path, which may belong to another operating system."""
    scheme = "file://"
    if address := re.fullmatch(r"(\w\w+://)(.*)", path, re.DOTALL):
        scheme, path = address.groups()
    elif re.match(r"\w:", path):
        path = "/" + path.replace("\\", "/")
    elif path.startswith("\\\\"):
        path = path[2:].replace("\\", "/")
    return scheme + quote(os.fsencode(path), safe="/:")


def _relative_path(path: str, folder: str | os.PathLike[str]) -> str | None:
    """A path from a folder, with forward slashes. It follows links if that saves going up."""
    shortest = None
    for resolve in os.path.abspath, os.path.realpath:
        try:
            relative = os.path.relpath(resolve(path), resolve(folder)).replace(os.sep, "/")
        except ValueError:  # They are on different Windows drives.
            continue
        if not relative.startswith("../"):
            return relative
        if shortest is None or relative.count("../") < shortest.count("../"):
            shortest = relative
    return shortest
