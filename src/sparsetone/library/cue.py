"""CUE sheets, which cut an album that was ripped as one file into its tracks."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from sparsetone.datasets.files import is_audio
from sparsetone.datasets.table import Text
from sparsetone.errors import InputError, one_line
from sparsetone.text import normalize_name

_LINE = re.compile(r'\s*(\w+)\s+(?:"(.*)"|(.*?))(?:\s+(?:WAVE|MP3|AIFF|FLAC|BINARY|MOTOROLA))?\s*')
_START = re.compile(r"0?1\s+(\d+):(\d\d?)[:.](\d\d?)")
_FRAMES_A_SECOND = 75


@dataclass
class CueTrack:
    sheet: str  # The sheet's path
    number: int  # Its place in the sheet, from 1
    tags: dict[str, str] = field(default_factory=dict)
    file: str = ""
    start: float | None = None
    stop: float | None = None


def cut_files(
    folder: str, names: Iterable[str], notify: Callable[[str], None]
) -> dict[str, list[CueTrack]]:
    """Those of a folder's files that a sheet beside them gives two or more tracks, by name."""
    found: dict[str, list[CueTrack]] = {}
    names = sorted(name for name in names if not name.startswith("._"))
    for sheet in (name for name in names if name.lower().endswith(".cue")):
        try:
            for written, tracks in read_sheet(os.path.join(folder, sheet)).items():
                if len(tracks) > 1 and (name := _find_audio(written, sheet, names)):
                    found.setdefault(name, tracks)
        except (InputError, OSError) as error:
            notify(f"Ignored a CUE sheet: {one_line(error)}")
    return found


def read_sheet(path: str) -> dict[str, list[CueTrack]]:
    """The audio tracks of each file that a sheet names. A pregap goes to the track before it."""
    album, file, tracks = dict[str, str](), "", list[CueTrack]()
    for _, line in Text.read(Path(path)).lines():
        if not (match := _LINE.fullmatch(line)):
            continue
        command, value = match[1].upper(), (match[2] or match[3] or "").strip()
        if command == "FILE":
            file = value
        elif command == "TRACK":
            tracks.append(CueTrack(path, len(tracks) + 1, dict(album)))
            is_sound = value.upper().endswith("AUDIO")
        elif command == "PERFORMER" and value:
            (tracks[-1].tags if tracks else album)["artist"] = value
        elif command == "TITLE" and value:
            (tracks[-1].tags if tracks else album)["title" if tracks else "album"] = value
        elif command == "INDEX" and tracks and is_sound and (time := _START.fullmatch(value)):
            minutes, seconds, frames = map(int, time.groups())
            tracks[-1].file = file
            tracks[-1].start = 60 * minutes + seconds + frames / _FRAMES_A_SECOND
    files: dict[str, list[CueTrack]] = {}
    for track in tracks:
        if track.start is not None:
            files.setdefault(track.file, []).append(track)
    for track, following in (pair for own in files.values() for pair in pairwise(own)):
        track.stop = following.start
        if (track.stop or 0) <= (track.start or 0):
            raise InputError(f"{path}: track {following.number} is out of order")
    return files


def _find_audio(written: str, sheet: str, names: list[str]) -> str | None:
    """Rips are often encoded or renamed afterwards, so the suffix or the name may be stale."""
    file, audio = PureWindowsPath(written), list(filter(is_audio, names))
    for wanted in file.name, file.stem, sheet[:-4]:
        for name in audio:
            if normalize_name(wanted) in map(normalize_name, (name, os.path.splitext(name)[0])):
                return name
    return None
