"""What a user means by a seed: a file, a folder, a playlist, or a title, artist or album."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparsetone.audio.sources import Part
from sparsetone.datasets.files import AUDIO_SUFFIXES, locate, walk_audio
from sparsetone.errors import InputError, TrackError
from sparsetone.library.copies import Candidate
from sparsetone.library.index import Index
from sparsetone.library.m3u import PLAYLIST_SUFFIXES, Entry, read_playlist, spellings_of
from sparsetone.library.names import find_by_name
from sparsetone.library.paths import Paths
from sparsetone.library.players import PlayerView
from sparsetone.library.query import SeedName
from sparsetone.library.reader import TrackRow, below
from sparsetone.library.records import LibraryTrack, Notify
from sparsetone.library.sheets import is_sheet
from sparsetone.pipeline.analysis import analyse

_SAMPLE_SIZE = 48  # A larger seed is sampled down to this many tracks.
_SAME_START_SECONDS = 0.1
_MPD_TRACK_NUMBER = re.compile(r"[/\\]track\d{4}$")  # As in Album.cue/track0003

_SeedTrack = TrackRow | str
"""A track of the library, or the path of a file outside it."""


@dataclass(frozen=True)
class Seed:
    rows: list[TrackRow]  # All of its tracks that are in the library
    sample: list[Candidate]  # The tracks that distances are measured from


class Seeds:
    """Finds seeds. Their paths may also be written as a player sees them."""

    def __init__(self, index: Index, view: PlayerView, notify: Notify) -> None:
        self._index, self._view, self._notify, self._paths = index, view, notify, Paths()

    def find(self, name: SeedName) -> Seed:
        if isinstance(name, tuple):
            entries = [Entry([path]) for path in name]
            return self._make_seed("the list", self._tracks_of_entries(entries, folder=""))
        return self._make_seed(os.fspath(name), self._tracks_of(name))

    def _tracks_of(self, name: str | os.PathLike[str]) -> Sequence[_SeedTrack]:
        text, suffix = os.fspath(name), Path(name).suffix.lower()
        path = self._locate(Entry(spellings_of(text)), folder="")
        may_be_words = isinstance(name, str) and suffix not in AUDIO_SUFFIXES | PLAYLIST_SUFFIXES
        if path is None and not may_be_words:
            raise InputError(f"{name}: no such file")
        if path is None:
            return find_by_name(self._index, text, self._notify)
        if may_be_words and os.path.basename(text) == text and path != os.path.abspath(text):
            # A bare name is a title, artist or album before it is a folder of the player's music.
            with suppress(InputError):
                return find_by_name(self._index, text, self._notify)
        if suffix in PLAYLIST_SUFFIXES and os.path.isfile(path):
            return self._tracks_of_entries(read_playlist(path), os.path.dirname(path))
        if rows := self._rows_at(path):
            return rows
        return list(walk_audio(path)) if os.path.isdir(path) else [path]

    def _tracks_of_entries(self, entries: Iterable[Entry], folder: str) -> list[_SeedTrack]:
        tracks: list[_SeedTrack] = []
        for entry in entries:
            if path := self._locate(entry, folder):
                tracks += self._rows_at(path, entry.start) or [path]
            else:  # It will be reported as missing.
                tracks.append(os.path.abspath(os.path.join(folder, entry.spellings[0])))
        return tracks

    def _locate(self, entry: Entry, folder: str) -> str | None:
        """The path that an entry means: from ``folder``, or else from the player's music folder."""
        for spelling in entry.spellings:
            places = [(spelling, Path(folder))]
            if self._view.relative_to is not None:
                places.append((self._view.without_prefix(spelling), Path(self._view.relative_to)))
            for written, base in places:
                path = os.path.abspath(locate(written, base))
                if os.path.exists(path) or self._rows_at(path):
                    return path
        return None

    def _rows_at(self, path: str, start: float | None = None) -> list[TrackRow]:
        """The library's tracks at or below a path. It may be a CUE sheet, or one of its tracks."""
        sheet = _MPD_TRACK_NUMBER.sub("", path)
        if is_sheet(sheet):
            return [
                row
                for row in self._rows_at(os.path.dirname(sheet))
                if row.track.entry and path in (row.track.entry, os.path.dirname(row.track.entry))
            ]
        rows = self._index.reader.rows(below(path, self._paths.real(path)))
        if start is None:
            return list(rows)
        return [row for row in rows if abs((row.track.start or 0) - start) < _SAME_START_SECONDS]

    def _make_seed(self, name: str, tracks: Sequence[_SeedTrack]) -> Seed:
        """A single track must be usable. Among several tracks, the unusable ones are skipped."""
        rows = [track for track in tracks if isinstance(track, TrackRow)]
        music = [row for row in tracks if isinstance(row, str) or row.track.music is not False]
        usable = music or tracks
        if len(usable) == 1:
            return Seed(rows, [self._candidate(usable[0], retry_failed=True)])
        sample = []
        for track in _evenly_spaced(usable, _SAMPLE_SIZE):
            try:
                sample.append(self._candidate(track, retry_failed=False))
            except TrackError as error:
                self._notify(f"Skipped {error}")
        if not sample:
            raise InputError(f"{name} holds no track that can be analysed")
        return Seed(rows, sample)

    def _candidate(self, source: _SeedTrack, *, retry_failed: bool) -> Candidate:
        """A track with its vector, which is computed now if the library does not have it."""
        if isinstance(source, TrackRow) and (stored := self._index.candidate(source)):
            return stored
        track = source.track if isinstance(source, TrackRow) else LibraryTrack(source)
        if track.error and not retry_failed:
            raise TrackError(f"{track.path}: {track.error}")
        audio: Part | str = track.path
        if track.start is not None and track.seconds:
            audio = Part(track.path, track.start, track.start + track.seconds)
        try:
            analysis = analyse([self._index.model], audio, whole=False)
        except TrackError as error:
            raise TrackError(f"{track.path}: {error}") from error
        assert analysis.similarity_vector is not None
        assert analysis.fingerprint is not None
        track.seconds = analysis.seconds
        return Candidate(track, analysis.similarity_vector, analysis.fingerprint)


def _evenly_spaced(tracks: Sequence[_SeedTrack], count: int) -> Sequence[_SeedTrack]:
    if len(tracks) <= count:
        return tracks
    return [tracks[int(place)] for place in np.linspace(0, len(tracks) - 1, count).round()]
