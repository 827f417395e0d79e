"""Filling a playlist. Listed tracks, similar tracks and albums all go through ``select``."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from sparsetone.library.query import Limits
from sparsetone.text import clock, lead_artist

Item = TypeVar("Item")


class Offer(NamedTuple, Generic[Item]):
    """A track or an album that a playlist may take, with what the limits need to know about it."""

    item: Item
    seconds: float
    artist: str | None
    songs: Collection[int | None]


class Playlist:
    """The limits on a playlist, and how much it holds so far.

    With a limit in minutes, it ends within half an entry of that length. It refuses an entry that
    would overshoot by more than half the typical length, or that is under a sixth of that length.
    """

    def __init__(
        self,
        limits: Limits,
        typical_seconds: float = 0.0,
        *,
        excluded_songs: Iterable[int | None] = (),
        fold_duplicates: bool = True,
    ) -> None:
        self.limits, self.typical_seconds = limits, typical_seconds
        self.max_count = limits.k or math.inf
        self.target_seconds = 60 * (limits.minutes or math.inf)
        self.count, self.seconds = 0, 0.0
        self._longest_seconds = 0.0
        self._artist_counts: Counter[str | None] = Counter()
        self._songs, self._fold_duplicates = set(excluded_songs), fold_duplicates

    @property
    def is_timed(self) -> bool:
        return self.limits.minutes is not None

    @property
    def seconds_left(self) -> float:
        return self.target_seconds - self.seconds

    @property
    def is_full(self) -> bool:
        half_an_entry = min(self.typical_seconds, self._longest_seconds) / 2
        return self.count >= self.max_count or self.seconds_left <= half_an_entry

    @property
    def longest_that_fits(self) -> float:
        """The length in seconds of the longest entry that it could still take."""
        return min(self.seconds_left + self.typical_seconds / 2, 2 * self.seconds_left)

    def allows(self, offer: Offer[Item]) -> bool:
        repeated_songs = sum(song in self._songs for song in offer.songs)
        if repeated_songs > len(offer.songs) / 2:
            return False
        if (
            self.is_timed
            and not self.typical_seconds / 6 <= offer.seconds <= self.longest_that_fits
        ):
            return False
        artist = lead_artist(offer.artist)
        return not artist or self._artist_counts[artist] < (self.limits.per_artist or math.inf)

    def add(self, offer: Offer[Item]) -> None:
        self.count += 1
        self.seconds += offer.seconds
        self._longest_seconds = max(self._longest_seconds, offer.seconds)
        self._artist_counts[lead_artist(offer.artist)] += 1
        if self._fold_duplicates:
            self._songs.update(offer.songs)

    def shortfall(self) -> str | None:
        """A sentence for the user if the playlist is shorter than its limit in minutes."""
        if not self.is_timed or self.is_full:
            return None
        return (
            f"What fits lasts only {clock(self.seconds)} of the {clock(self.target_seconds)} wanted"
        )


def select(offers: Iterable[Offer[Item]], playlist: Playlist) -> Iterator[Item]:
    """Take offers in order, as far as the playlist allows them, until it is full."""
    if playlist.is_full:
        return
    for offer in offers:
        if playlist.allows(offer):
            playlist.add(offer)
            yield offer.item
            if playlist.is_full:
                return
