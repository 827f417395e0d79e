"""What a user means by a seed: a file, a folder, a playlist, or a title, artist or album."""

import os
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparsetone.audio.sources import Part
from sparsetone.datasets.files import AUDIO_SUFFIXES, locate, walk_audio
from sparsetone.errors import InputError, TrackError
from sparsetone.library.albums import as_album
from sparsetone.library.copies import Candidate
from sparsetone.library.discs import album_key, group_by_album
from sparsetone.library.filters import all_of, by_words
from sparsetone.library.index import Index
from sparsetone.library.m3u import PLAYLIST_SUFFIXES, Entry, read_playlist, spellings_of
from sparsetone.library.paths import Paths
from sparsetone.library.players import PlayerView
from sparsetone.library.reader import Condition, TrackRow
from sparsetone.library.records import LibraryTrack, Notify
from sparsetone.pipeline.analysis import analyse
from sparsetone.text import clock, counted, lead_artist, search_terms

_SAMPLE_TRACKS = 48
_CHOICES = 6
_KINDS = ("title", "artist", "album")


@dataclass(frozen=True)
class Seed:
    """The library's ``rows`` among its tracks, and a ``sample`` of all, which stands for them."""

    rows: list[TrackRow]
    sample: list[Candidate]


class Seeds:
    """Finds seeds. Their paths may also be written as a player sees them."""

    def __init__(self, index: Index, view: PlayerView, notify: Notify) -> None:
        self._index, self._view, self._notify, self._paths = index, view, notify, Paths()

    def find(self, name: str | os.PathLike[str] | list[str]) -> Seed:
        if isinstance(name, list):
            return self._of_entries("the list", [Entry([os.fspath(path)]) for path in name], "")
        text, suffix = os.fspath(name), Path(name).suffix.lower()
        is_file_name = suffix in AUDIO_SUFFIXES | PLAYLIST_SUFFIXES
        path = self._locate(Entry(spellings_of(text)), "")
        may_be_words = isinstance(name, str) and not is_file_name
        if path is None and not may_be_words:
            raise InputError(f"{name}: no such file")
        if path is None:
            return self._seed(name, self._named(text))
        if may_be_words and os.path.basename(text) == text and path != os.path.abspath(text):
            # A bare name is a title, artist or album before it is a folder of the player's music.
            with suppress(InputError):
                return self._seed(name, self._named(text))
        if suffix in PLAYLIST_SUFFIXES and os.path.isfile(path):
            return self._of_entries(name, read_playlist(path), os.path.dirname(path))
        if rows := self._at(path):
            return self._seed(name, rows)
        return self._seed(name, list(walk_audio(path)) if os.path.isdir(path) else [path])

    def _of_entries(self, name: object, entries: Iterable[Entry], folder: str) -> Seed:
        tracks: list[TrackRow | str] = []
        for entry in entries:
            if path := self._locate(entry, folder):
                tracks += self._at(path, entry.start) or [path]
            else:  # It will be reported as missing.
                tracks.append(os.path.abspath(os.path.join(folder, entry.spellings[0])))
        return self._seed(name, tracks)

    def _locate(self, entry: Entry, folder: str) -> str | None:
        """The path that an entry means: from ``folder``, or else from the player's music folder."""
        for spelling in entry.spellings:
            places = [(spelling, Path(folder))]
            if self._view.relative_to is not None:
                places.append((self._view.without_prefix(spelling), Path(self._view.relative_to)))
            for written, base in places:
                path = os.path.abspath(locate(written, base))
                if os.path.exists(path) or self._at(path):
                    return path
        return None

    def _at(self, path: str, start: float | None = None) -> list[TrackRow]:
        """The library's tracks at or below a path, which it may know by another spelling."""
        sheet, reader = re.sub(r"[/\\]track\d{4}$", "", path), self._index.reader
        if sheet.lower().endswith(".cue"):
            rows = self._at(os.path.dirname(sheet))
            return [
                row for row in rows if f"{row.track.entry}{os.sep}".startswith(f"{path}{os.sep}")
            ]
        rows = list(reader.rows(Condition(*self._index.store.below(path, self._paths.real(path)))))
        return [row for row in rows if start is None or abs((row.track.start or 0) - start) < 0.1]

    def _seed(self, name: object, tracks: Iterable[TrackRow | str]) -> Seed:
        """A lone track must be usable. Of several, those that are not are skipped."""
        tracks = list(tracks)
        rows = [own for own in tracks if isinstance(own, TrackRow)]
        music = [own for own in tracks if isinstance(own, str) or own.track.music is not False]
        tracks, sample = music or tracks, []
        for place in np.unique(
            np.linspace(0, len(tracks) - 1, _SAMPLE_TRACKS * bool(tracks)).round()
        ):
            try:
                sample.append(self._candidate(tracks[int(place)], again=len(tracks) == 1))
            except TrackError as error:
                if len(tracks) == 1:
                    raise
                self._notify(f"Skipped {error}")
        if not sample:
            raise InputError(f"{name} holds no track that can be analysed")
        return Seed(rows, sample)

    def _candidate(self, own: TrackRow | str, again: bool) -> Candidate:
        if isinstance(own, TrackRow) and (stored := self._index.candidate(own)):
            return stored
        track = own.track if isinstance(own, TrackRow) else LibraryTrack(own)
        if track.error and not again:
            raise TrackError(f"{track.path}: {track.error}")
        audio: Part | str = track.path
        if track.start is not None and track.seconds:
            audio = Part(track.path, track.start, track.start + track.seconds)
        try:
            found = analyse([self._index.model], audio, whole=False)
        except TrackError as error:
            raise TrackError(f"{track.path}: {error}") from error
        assert found.similarity_vector is not None
        track.seconds = found.seconds
        return Candidate(track, found.similarity_vector, found.fingerprint)

    def _named(self, text: str) -> list[TrackRow]:
        """A whole name comes before a part of one, and a title before an artist or album."""
        prefix, colon, rest = text.partition(":")
        kinds, wanted = ([prefix], rest) if colon and prefix in _KINDS else (_KINDS, text)
        words, reader = set(search_terms(wanted)), self._index.reader
        rows = list(reader.rows(all_of([by_words(wanted)]), details=False)) if words else []
        names = [(row, {kind: _words_of(row.track, kind) for kind in _KINDS}) for row in rows]

        def whole(kind: str, own: dict[str, set[str]]) -> bool:
            others = own["artist"] | (own["album"] if kind == "title" else set())
            return bool(own[kind]) and own[kind] <= words <= own[kind] | others

        def partly(kind: str, own: dict[str, set[str]]) -> bool:
            joined = " ".join(own[kind] | own["artist"])
            return all(word in joined for word in words)

        tests = [(kind, whole) for kind in kinds]
        tests += [(kind, partly) for kind in ("artist", "title", "album") if kind in kinds]
        for kind, fits in tests:
            if matches := [row for row, own in names if fits(kind, own)]:
                return self._only(text, kind, matches)
        if not rows or len(kinds) == 1:
            raise InputError(f"{text!r} is neither a file nor a title, artist or album here")
        return self._only(text, "title", rows)

    def _with_album_tag(self, track: LibraryTrack) -> list[TrackRow]:
        """The tracks that may be on one album with a track, on any of its discs."""
        key = album_key(track.path, track.album)
        parent = os.path.dirname(key.folder) or key.folder or os.sep
        nearby = Condition(*self._index.store.below(parent, parent))
        return list(self._index.reader.rows(nearby & by_words(key.title).condition, details=False))

    def _only(self, text: str, kind: str, rows: list[TrackRow]) -> list[TrackRow]:
        """All of the one song, artist or album that some rows belong to."""
        groups = _group(kind, rows)
        first, *others = groups
        if kind == "title" and (own := self._index.candidate(first[0])):
            copies = (self._index.candidate(group[0]) for group in others)
            others = [] if all(other and own.duplicates(other) for other in copies) else others
        if others:
            some = "; ".join(_as_choice(kind, own) for own in groups[:_CHOICES])
            count = counted(len(groups), "track" if kind == "title" else kind)
            raise InputError(
                f"{text!r} matches {count}, so add a word or give a path: {some}"
                + "; ..." * (len(groups) > _CHOICES)
            )
        if kind == "album":  # Its other tracks may be by artists whom the words do not name.
            nearby = group_by_album(self._with_album_tag(first[0].track))
            path, audio = first[0].track.path, first[0].audio
            return next(
                album
                for album in nearby
                if any((row.track.path, row.audio) == (path, audio) for row in album)
            )
        if kind == "artist":
            self._notify(f"Seeded with {counted(len(first), 'track')} by {first[0].track.artist}")
        return first if kind == "artist" else [self._index.reader.with_details(first[0])]


def _group(kind: str, rows: list[TrackRow]) -> list[list[TrackRow]]:
    """The rows of each song, artist or album."""
    if kind == "album":
        return group_by_album(rows)
    groups: dict[Hashable, list[TrackRow]] = {}
    for row in rows:
        key = row.song if kind == "title" else lead_artist(row.track.artist)
        groups.setdefault(key, []).append(row)
    return list(groups.values())


def _words_of(track: LibraryTrack, kind: str) -> set[str]:
    if kind == "album":
        folder, tag = album_key(track.path, track.album)
        return set(search_terms(tag or os.path.basename(folder)))
    return set(search_terms(track.name if kind == "title" else lead_artist(track.artist) or ""))


def _as_choice(kind: str, rows: list[TrackRow]) -> str:
    track = rows[0].track
    if kind == "title":
        about = ", ".join(filter(None, [track.album, clock(track.seconds or 0)]))
        return f"{track.label} ({about}) at {track.entry or track.path}"
    if kind == "artist":
        return f"{track.artist} ({counted(len(rows), 'track')})"
    album = as_album(rows)
    return f"{' - '.join(filter(None, [album.artist, album.title]))} at {album.path}"
