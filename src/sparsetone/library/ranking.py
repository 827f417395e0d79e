"""Tracks by their distance: the nearest to some seeds, or those along the way between two."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparsetone.arrays import Array, smallest
from sparsetone.library.copies import Candidate
from sparsetone.library.index import Index
from sparsetone.library.reader import Condition
from sparsetone.library.records import LibraryTrack
from sparsetone.library.seeds import Seed
from sparsetone.library.selection import Playlist

_RIVALS = 64


class Selection:
    """Takes tracks from the index into a playlist. Seeds and their copies stay out."""

    def __init__(
        self, index: Index, seeds: list[Seed], where: Condition, playlist: Playlist, fold: bool
    ) -> None:
        self.index, self.playlist, self._fold = index, playlist, fold
        own = [row for seed in seeds for row in seed.rows]
        self._open = index.passing(where) & ~np.isin(index.ids, [row.audio for row in own])
        self._songs: set[int | None] = {row.song for row in own}
        self._seeds = [track for seed in seeds for track in seed.sample][:_RIVALS]
        self._unmatched: list[Candidate] = []  # Taken, with no fingerprint for a scan to match

    def take(self, costs: Array) -> Iterator[tuple[int, Candidate]]:
        """Admit the cheapest tracks until the playlist is full."""
        batch, playlist = 32, self.playlist
        while self._open.any() and not playlist.full:
            left = np.where(self._open, costs, np.inf)
            for place in smallest(left, min(batch, int(self._open.sum()))):
                self._open[place] = False
                if (candidate := self.index.at(place)) and self._admit(candidate):
                    yield place, candidate
                    if playlist.full:
                        return
            if playlist.timed:
                self._open &= self.index.passing(Condition("seconds <= ?", [playlist.room]))
            batch *= 4

    def _admit(self, candidate: Candidate) -> bool:
        track = candidate.track
        if track.missing or not self.playlist.allows(track.seconds, track.artist):
            return False
        rivals = self._unmatched[-_RIVALS:] + self._seeds
        if candidate.fingerprint is not None:  # A scan has compared it with all that have one too.
            rivals = [own for own in rivals if own.song is None or own.fingerprint is None]
        if self._fold and (candidate.song in self._songs or any(map(candidate.duplicates, rivals))):
            return False
        self.playlist.add(track.seconds, track.artist)
        self._songs.add(candidate.song)
        if candidate.fingerprint is None:
            self._unmatched.append(candidate)
        return True


def distances_from(index: Index, seeds: list[Seed], facet: str | None) -> Array:
    """Each seed counts the same, however many tracks it has."""
    return np.asarray(np.mean([index.distances(seed.sample, facet) for seed in seeds], axis=0))


def nearest_to(selection: Selection, seeds: list[Seed], facet: str | None) -> list[LibraryTrack]:
    distances = distances_from(selection.index, seeds, facet)
    return [_at(found, distances[place]) for place, found in selection.take(distances)]


def way_between(
    selection: Selection, start: Candidate, end: Candidate, facet: str | None
) -> list[LibraryTrack]:
    """From start to end, both included, each track with its distance from the last.

    Each step takes the track that best combines even progress, a short step and a short detour.
    """
    index, playlist = selection.index, selection.playlist
    from_start, from_end = index.distances([start], facet), index.distances([end], facet)
    length, last, way = index.between(start, end, facet), start, [_at(start, 0)]
    for own in start, end:
        playlist.add(own.track.seconds, None)
    while not playlist.full:
        room = (playlist.target - playlist.seconds) / max(playlist.typical, 1)
        steps_left = min(playlist.k - playlist.count, room, len(index.ids) - len(way))
        progress = length * (2 * len(way) / (len(way) + max(steps_left, 1)) - 1)
        steps = index.distances([last], facet)
        costs = np.abs(from_start - from_end - progress) + steps + 0.5 * (from_start + from_end)
        if (taken := next(selection.take(costs), None)) is None:
            break
        last = taken[1]
        way.append(_at(last, steps[taken[0]]))
    return [*way, _at(end, index.between(last, end, facet))]


def _at(candidate: Candidate, distance: float) -> LibraryTrack:
    return replace(candidate.track, distance=max(float(distance), 0.0))
