"""Finding the song, artist or album that some words name."""

import os
from collections.abc import Callable, Hashable
from typing import NamedTuple

from sparsetone.errors import InputError
from sparsetone.library.albums import as_album
from sparsetone.library.discs import album_key, group_by_album
from sparsetone.library.filters import all_of, by_words
from sparsetone.library.index import Index
from sparsetone.library.reader import TrackRow, below
from sparsetone.library.records import LibraryTrack, Notify
from sparsetone.text import clock, counted, lead_artist, search_terms

_MAX_CHOICES_SHOWN = 6
_KINDS = ("title", "artist", "album")

_NameWords = dict[str, set[str]]
"""The words of a track's title, artist and album, by kind."""


class _Match(NamedTuple):
    kind: str
    rows: list[TrackRow]


def find_by_name(index: Index, text: str, notify: Notify) -> list[TrackRow]:
    """The tracks of the one song, artist or album that some words name."""
    kind, rows = _best_match(index, text)
    groups = _group(kind, rows)
    if len(groups) > 1 and not (kind == "title" and _are_one_song(index, groups)):
        choices = [_describe(kind, group) for group in groups[:_MAX_CHOICES_SHOWN]]
        if len(groups) > _MAX_CHOICES_SHOWN:
            choices.append("...")
        count = counted(len(groups), "track" if kind == "title" else kind)
        raise InputError(
            f"{text!r} matches {count}, so add a word or give a path: {'; '.join(choices)}"
        )
    first_row = groups[0][0]
    if kind == "title":
        return [index.reader.with_details(first_row)]
    if kind == "album":
        return _whole_album(index, first_row)
    notify(f"Seeded with {counted(len(groups[0]), 'track')} by {first_row.track.artist}")
    return groups[0]


def _best_match(index: Index, text: str) -> _Match:
    """The tracks whose names fit some words best. A whole name beats a part of a name."""
    prefix, colon, rest = text.partition(":")
    has_kind = bool(colon) and prefix in _KINDS
    name = rest if has_kind else text
    words, rows = set(search_terms(name)), []
    if words:
        rows = list(index.reader.rows(all_of([by_words(name)]), details=False))
    track_words = [{kind: _words_of(row.track, kind) for kind in _KINDS} for row in rows]
    tests: list[tuple[str, Callable[[set[str], str, _NameWords], bool]]] = [
        *((kind, _is_whole_name) for kind in ("title", "artist", "album")),
        *((kind, _is_part_of_name) for kind in ("artist", "title", "album")),
    ]
    for kind, fits in tests:
        if has_kind and kind != prefix:
            continue
        pairs = zip(rows, track_words, strict=True)
        if matches := [row for row, names in pairs if fits(words, kind, names)]:
            return _Match(kind, matches)
    if has_kind or not rows:
        raise InputError(f"{text!r} is neither a file nor a title, artist or album here")
    return _Match("title", rows)  # The words are in other places, such as folders.


def _is_whole_name(words: set[str], kind: str, names: _NameWords) -> bool:
    """Whether the words hold all of a name. Further words may name its artist or album."""
    allowed = names[kind] | names["artist"]
    if kind == "title":
        allowed |= names["album"]
    return bool(names[kind]) and names[kind] <= words <= allowed


def _is_part_of_name(words: set[str], kind: str, names: _NameWords) -> bool:
    name_and_artist = " ".join(names[kind] | names["artist"])
    return all(word in name_and_artist for word in words)


def _words_of(track: LibraryTrack, kind: str) -> set[str]:
    if kind == "title":
        return set(search_terms(track.name))
    if kind == "artist":
        return set(search_terms(lead_artist(track.artist) or ""))
    album = album_key(track.path, track.album)
    return set(search_terms(album.title or os.path.basename(album.folder)))


def _group(kind: str, rows: list[TrackRow]) -> list[list[TrackRow]]:
    """The rows of each song, artist or album."""
    if kind == "album":
        return group_by_album(rows)
    groups: dict[Hashable, list[TrackRow]] = {}
    for row in rows:
        key = row.song if kind == "title" else lead_artist(row.track.artist)
        groups.setdefault(key, []).append(row)
    return list(groups.values())


def _are_one_song(index: Index, groups: list[list[TrackRow]]) -> bool:
    """Whether these are copies that no scan has compared, as when their lengths differ a lot."""
    first = index.candidate(groups[0][0])
    others = (index.candidate(group[0]) for group in groups[1:])
    return first is not None and all(other and first.duplicates(other) for other in others)


def _whole_album(index: Index, member: TrackRow) -> list[TrackRow]:
    """All of a track's album. Its other tracks may be by artists that the words did not name."""
    key = album_key(member.track.path, member.track.album)
    parent = os.path.dirname(key.folder) or key.folder or os.sep  # Its discs may be side by side.
    nearby = index.reader.rows(below(parent, parent) & by_words(key.title).condition, details=False)
    return next(album for album in group_by_album(nearby) if member in album)


def _describe(kind: str, rows: list[TrackRow]) -> str:
    """A song, artist or album as one of the choices in a message."""
    track = rows[0].track
    if kind == "title":
        about = ", ".join(filter(None, [track.album, clock(track.seconds or 0)]))
        return f"{track.label} ({about}) at {track.entry or track.path}"
    if kind == "artist":
        return f"{track.artist} ({counted(len(rows), 'track')})"
    album = as_album(rows)
    return f"{' - '.join(filter(None, [album.artist, album.title]))} at {album.path}"
