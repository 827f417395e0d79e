"""Reading a CUE sheet, which lists the tracks of an album that was ripped as one file."""

import os
import re
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from sparsetone.audio.tags import FileTags
from sparsetone.errors import InputError
from sparsetone.library.text_files import read_text

WHOLE_FILE = 0
"""The part number of a track that is all of its file."""
HIDDEN_TRACK = -1
"""The part number of the audio before a file's first track."""

_MAX_SHEET_BYTES = 1 << 20
_FRAMES_PER_SECOND = 75
_LONGEST_PREGAP_SECONDS = 2.5  # A CD's usual pregap lasts 2 s. A longer one may hold music.
_TYPES_THAT_MPD_PLAYS = ("WAVE", "FLAC", "MP3", "AIFF")
_QUOTES = {'"': '"', "'": "'", "\u201c": "\u201d"}
_INDEX = re.compile(
    r"(?P<number>\d{1,3})\s+(?P<minutes>\d{1,4})\s*[:.]\s*(?P<seconds>\d\d?)"
    r"(?:\s*[:.,]\s*(?P<fraction>\d{1,3}))?(?![\d:.,])"
)


@dataclass(frozen=True)
class CueTrack:
    """One track of a sheet. ``part`` is its number in MPD, or one of the constants above."""

    sheet: str  # The sheet's path
    part: int
    tags: FileTags
    start: float = 0.0
    stop: float | None = None  # None means the end of the file.
    guessed_encoding: str | None = None


@dataclass(frozen=True)
class Sheet:
    """The tracks of each audio file, by the name that the sheet gives it."""

    path: str
    files: dict[str, list[CueTrack]]
    problems: list[str]  # What could not be read


@dataclass(eq=False)
class _Entry:
    """What the lines of one TRACK say."""

    number: int
    is_audio: bool
    tags: dict[str, str]
    file: str
    mpd_plays: bool
    start: float | None = None
    has_main_index: bool = False


@dataclass
class _Parser:
    """Collects the entries of a sheet, one line at a time."""

    entries: list[_Entry] = field(default_factory=list)
    _album_tags: dict[str, str] = field(default_factory=dict)
    _file: str = ""
    _mpd_plays: bool = True
    _in_track: bool = False

    def read(self, command: str, value: str) -> None:
        tags = self.entries[-1].tags if self._in_track else self._album_tags
        if command == "FILE":
            self._file, file_type = _file_and_type(value)
            self._mpd_plays, self._in_track = file_type in _TYPES_THAT_MPD_PLAYS, False
        elif command == "TRACK":
            self._start_track(value)
        elif command == "INDEX" and self.entries:
            self._read_index(value)
        elif command == "PERFORMER" and _unquote(value):
            tags["artist"] = _unquote(value)
        elif command == "TITLE" and _unquote(value):
            if self._in_track and "title" not in tags:
                tags["title"] = _unquote(value)
            else:  # In sheets that were joined, it is the title of the next disc.
                self._album_tags["album"] = _unquote(value)
        elif command == "REM":
            remark, text = _first_word(value)
            if name := {"GENRE": "genre", "DISCNUMBER": "disc"}.get(remark):
                tags[name] = _unquote(text)

    def _start_track(self, value: str) -> None:
        written_number = re.match(r"\d{1,4}", value)
        number = int(written_number[0]) if written_number else len(self.entries) + 1
        is_audio = not re.search("MODE|CDI|DATA", value.upper())
        tags = self._album_tags | {"track": str(number)}
        self.entries.append(_Entry(number, is_audio, tags, self._file, self._mpd_plays))
        self._in_track = True

    def _read_index(self, value: str) -> None:
        """A track starts at INDEX 01. Without that line, it starts at its first index."""
        entry, index = self.entries[-1], _INDEX.match(value)
        if index is None or entry.has_main_index:
            return
        entry.has_main_index = int(index["number"]) == 1
        if entry.has_main_index or entry.start is None:
            fraction = index["fraction"] or "0"
            parts_per_second = 1000 if len(fraction) == 3 else _FRAMES_PER_SECOND
            whole_seconds = 60 * int(index["minutes"]) + int(index["seconds"])
            entry.file, entry.start = self._file, whole_seconds + int(fraction) / parts_per_second


def read_sheet(path: str) -> Sheet:
    """Read a sheet, or raise ``InputError`` with the reason why it cannot be used."""
    if not os.path.isfile(path) or os.path.getsize(path) > _MAX_SHEET_BYTES:
        raise InputError("it is not a text file of at most 1 MiB")
    text, parser = read_text(path), _Parser()
    for line in text.lines:
        parser.read(*_first_word(line))

    # MPD numbers only the tracks that it can play. Any others get the numbers after those.
    audio_entries = [entry for entry in parser.entries if entry.is_audio]
    in_mpd_order = sorted(audio_entries, key=lambda entry: not entry.mpd_plays)
    parts = {entry: part for part, entry in enumerate(in_mpd_order, 1)}

    entries_by_file: dict[str, list[_Entry]] = {}
    problems = []
    for entry in parser.entries:
        if entry.start is None and entry.file not in entries_by_file:
            entry.start = 0.0
        if entry.start is not None:
            entries_by_file.setdefault(entry.file, []).append(entry)
        elif entry.is_audio:
            problems.append(f"track {entry.number} has no INDEX line that can be read")

    template = CueTrack(path, WHOLE_FILE, FileTags(), guessed_encoding=text.guessed_encoding)
    files = {
        name: _tracks_of_file(entries, parts, template)
        for name, entries in entries_by_file.items()
        if any(entry.is_audio for entry in entries)
    }
    if not files:
        raise InputError("it lists no audio tracks")
    return Sheet(path, files, problems)


def _tracks_of_file(
    entries: list[_Entry], parts: dict[_Entry, int], template: CueTrack
) -> list[CueTrack]:
    """Each track lasts until the next starts, so a pregap belongs to the track before it."""
    audio_entries = [entry for entry in entries if entry.is_audio]
    if len(audio_entries) == 1:
        return [replace(template, tags=FileTags.parse(audio_entries[0].tags))]
    tracks = []
    for entry, following in zip_longest(entries, entries[1:]):
        if not entry.is_audio:
            continue
        start, stop = entry.start or 0.0, following.start if following else None
        if following and (stop or 0.0) <= start:
            if following.is_audio:
                raise InputError(f"track {following.number} is out of order")
            stop = None
        tags = FileTags.parse({"title": f"Track {entry.number}"} | entry.tags)
        tracks.append(replace(template, part=parts[entry], tags=tags, start=start, stop=stop))
    first = tracks[0]
    if entries[0].is_audio and first.start > _LONGEST_PREGAP_SECONDS:
        tags = replace(first.tags, title="Hidden track", track=0)
        tracks.insert(0, replace(template, part=HIDDEN_TRACK, tags=tags, stop=first.start))
    return tracks


def _first_word(line: str) -> tuple[str, str]:
    """A line's first word in capitals, and the rest of the line."""
    word, rest = re.split(r"(?![A-Za-z])", line.strip(), maxsplit=1)
    return word.upper(), rest.strip()


def _unquote(value: str) -> str:
    """The text between the first and the last quote. Quotes inside it are not escaped."""
    closing_quote = _QUOTES.get(value[:1])
    if closing_quote and closing_quote in value[1:]:
        return value[1 : value.rindex(closing_quote)].strip()
    return value.removeprefix('"').strip()


def _file_and_type(value: str) -> tuple[str, str]:
    """Split the value of a FILE line, such as ``"Album.flac" WAVE``. The type may be missing."""
    *name, last_word = value.rsplit(maxsplit=1) or [""]
    if name and last_word.isalnum():
        return _unquote(name[0]), last_word.upper()
    return _unquote(value), ""
