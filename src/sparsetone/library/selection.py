"""Filling a playlist from tracks in any order of merit: sorted, shuffled, or nearest first."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from sparsetone.errors import InputError, check_count, check_number
from sparsetone.library.reader import TrackRow
from sparsetone.library.records import LibraryTrack, Notify
from sparsetone.text import clock, lead_artist


class Playlist:
    """The limits on a playlist, and what it holds so far. Its entries may also be albums.

    With ``minutes`` it ends within half of one of its entries from that length. An entry that
    would overshoot by more than half of the ``typical`` one is passed over, and so is a
    snippet of less than a sixth of it.
    """

    def __init__(self, k: int | None, minutes: float | None, per_artist: int | None) -> None:
        self.k = math.inf if k is None else check_count("k", k)
        self.target = math.inf if minutes is None else 60 * check_number("minutes", minutes)
        if not self.target:
            raise InputError("minutes must be more than 0")
        self.per_artist = math.inf if per_artist is None else check_count("per_artist", per_artist)
        self.typical = self.seconds = self._longest = 0.0
        self.count = 0
        self._artists: Counter[str | None] = Counter()

    @property
    def timed(self) -> bool:
        return self.target < math.inf

    @property
    def full(self) -> bool:
        left = self.target - self.seconds
        return self.count >= self.k or left <= min(self.typical, self._longest) / 2

    @property
    def room(self) -> float:
        """The length of the longest entry that it could still take."""
        left = self.target - self.seconds
        return min(left + self.typical / 2, 2 * left)

    def allows(self, seconds: float | None, artist: str | None) -> bool:
        lead = lead_artist(artist)
        fits = not self.timed or self.typical / 6 <= (seconds or 0) <= self.room
        return fits and not (lead and self._artists[lead] >= self.per_artist)

    def add(self, seconds: float | None, artist: str | None) -> None:
        self._artists[lead_artist(artist)] += 1
        self.count, self.seconds = self.count + 1, self.seconds + (seconds or 0)
        self._longest = max(self._longest, seconds or 0)

    def report(self, notify: Notify) -> None:
        """Say so if it fell short of its length."""
        if self.timed and not self.full:
            notify(f"What fits lasts only {clock(self.seconds)} of the {clock(self.target)} wanted")


def fill(playlist: Playlist, rows: Iterable[TrackRow]) -> Iterator[TrackRow]:
    """Take from rows in order, each song once, and no file that is missing."""
    songs = set[int]()
    for row in rows:
        track: LibraryTrack = row.track
        if not (track.missing or row.song in songs) and playlist.allows(
            track.seconds, track.artist
        ):
            playlist.add(track.seconds, track.artist)
            songs.add(row.song)
            yield row
            if playlist.full:
                return
