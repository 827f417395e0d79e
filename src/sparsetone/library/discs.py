"""Which tracks form an album, across its discs, and in what order they play."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from sparsetone.library.reader import TrackRow
from sparsetone.text import searchable

_DIGITS = re.compile(r"\d+")
_NUMBER_WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_ROMAN_NUMBERS = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"]
_LETTERS = list("abcdefgh")
_DISC_WORDS = "cd|dis[ck]|disque|диск|ディスク"
# These also occur in the names of different albums, so they count only where album tags agree.
_PART_WORDS = "disco|dvd|sacd|lp|vinyl|side|seite|part|pt|teil|vol|volume|tape|cassette|act"


def _disc_pattern(words: str, other_forms: str) -> re.Pattern[str]:
    """Matches from a disc's mark, such as ``(Disc 2)`` or ``CD One``, to the end of a name."""
    spelled_numbers = "|".join([*_NUMBER_WORDS, *_ROMAN_NUMBERS, *_LETTERS])
    return re.compile(
        rf"""[\s(\[{{,._-]* (?:
            # The start of a word, which may also be a capital letter, as in AlbumCD2
            (?:(?<![^\W\d_])|(?-i:(?<=[a-z])(?=[A-Z]))) (?:{words}) [\s._\#-]*
            # One or two digits, or a whole word such as "two", "II" or "B"
            (?P<number> \d\d?(?!\d) | (?<![a-z])(?:{spelled_numbers})(?![^\W_]) )
            {other_forms}
        ) .*""",
        re.IGNORECASE | re.VERBOSE,
    )


_DISC = _disc_pattern(_DISC_WORDS, "")
_DISC_OR_PART = _disc_pattern(
    f"{_DISC_WORDS}|{_PART_WORDS}",
    rf"| \bbonus\b | ^(?P<bare_number>\d\d?) (?: $ | \s*of\s*\d | \W*(?:{_DISC_WORDS})\b )",
)


class AlbumKey(NamedTuple):
    """What the tracks of one album share: its folder and its title, without the disc."""

    folder: str
    title: str


def album_key(path: str, album: str | None) -> AlbumKey:
    """The album of a track, as far as the names of its folder and its album tag show it."""
    return _folder_key(path.rpartition(os.sep)[0], album)


def album_keys(tracks: Sequence[tuple[str, str | None, int | None]]) -> list[AlbumKey]:
    """The album of each of some tracks, which are given as path, album tag and disc number.

    Neighbouring folders of any names are one album if they hold different discs of one title.
    """
    keys = [album_key(path, album) for path, album, _ in tracks]
    discs: defaultdict[AlbumKey, set[int]] = defaultdict(set)
    for key, (_, _, disc) in zip(keys, tracks, strict=True):
        if key.title and disc:
            discs[key].add(disc)
    neighbours = defaultdict(list)
    for key in discs:
        neighbours[AlbumKey(os.path.dirname(key.folder), key.title)].append(key)
    merged: dict[AlbumKey, AlbumKey] = {}
    for parent, folders in neighbours.items():
        numbers = [number for key in folders for number in discs[key]]
        if len(folders) > 1 and len(numbers) == len(set(numbers)):
            merged |= dict.fromkeys(folders, parent)
    return [merged.get(key, key) for key in keys]


def group_by_album(rows: Iterable[TrackRow]) -> list[list[TrackRow]]:
    """The rows of each album, in playing order."""
    rows, albums = list(rows), defaultdict(list)
    keys = album_keys([(row.track.path, row.track.album, row.track.disc) for row in rows])
    for key, row in zip(keys, rows, strict=True):
        albums[key].append(row)
    return [in_playing_order(album) for album in albums.values()]


def sorted_by_album(rows: Iterable[TrackRow]) -> Iterator[TrackRow]:
    """Take rows that are sorted by their album tags, and put each album in playing order."""
    for _, same_title in groupby(
        rows, lambda row: album_key(row.track.path, row.track.album).title
    ):
        for album in group_by_album(same_title):
            yield from album


def without_disc(album: str) -> str:
    """An album's title without a mark such as ``(Disc 2)``."""
    return _DISC.sub("", album) or album


def in_playing_order(rows: Iterable[TrackRow]) -> list[TrackRow]:
    """Sort one album's tracks by disc and track number. File names decide where tags do not."""
    discs: defaultdict[tuple[float, int], list[TrackRow]] = defaultdict(list)
    for row in sorted(rows, key=_order_by_path):
        folder = row.track.path.rpartition(os.sep)[0]
        # Discs that were ripped one by one may each be tagged as disc 1, so names come first.
        discs[_disc_by_name(folder, row.track.album), row.track.disc or 1].append(row)
    ordered = []
    for disc in sorted(discs):
        numbered = {(row.track.track, row.track.title) for row in discs[disc] if row.track.track}
        # If two titles have one number, these are several discs that no tag tells apart.
        if len(numbered) == len({number for number, _ in numbered}):
            discs[disc].sort(key=_order_by_number)
        ordered += discs[disc]
    return ordered


def _order_by_path(row: TrackRow) -> tuple[str, str, float]:
    folder, _, name = row.track.path.rpartition(os.sep)
    return _natural_key(folder), _natural_key(name), row.track.start or 0


def _order_by_number(row: TrackRow) -> float:
    return math.inf if row.track.track is None else row.track.track


@lru_cache(maxsize=4096)
def _folder_key(folder: str, album: str | None) -> AlbumKey:
    parent, name = os.path.split(folder)
    pattern = _DISC_OR_PART if album else _DISC
    album_folder = os.path.join(parent, pattern.sub("", name)).rstrip(os.sep)
    return AlbumKey(album_folder, searchable(_DISC.sub("", album or "")))


@lru_cache(maxsize=4096)
def _disc_by_name(folder: str, album: str | None) -> float:
    return _disc_number(os.path.basename(folder)) or _disc_number(album or "") or 1


def _disc_number(name: str) -> float | None:
    match = _DISC.search(name) or _DISC_OR_PART.search(name)
    if match is None:
        return None
    written = (match["number"] or match["bare_number"] or "").lower()
    for spellings in _NUMBER_WORDS, _ROMAN_NUMBERS, _LETTERS:
        if written in spellings:
            return spellings.index(written) + 1
    return int(written) if written.isdecimal() else math.inf  # A bonus disc comes last.


@lru_cache(maxsize=64)
def _natural_key(name: str) -> str:
    """A key that sorts numbers by their value, so that ``2`` comes before ``10``."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), name.casefold())
