"""Tracks by their distance: the nearest to some seeds, or a path from one track to another."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from sparsetone.arrays import Array, smallest
from sparsetone.library.copies import Candidate
from sparsetone.library.index import Index
from sparsetone.library.reader import Condition
from sparsetone.library.records import LibraryTrack
from sparsetone.library.seeds import Seed
from sparsetone.library.selection import Offer, Playlist, select

_MAX_OUTSIDE_SEEDS = 64  # How many seeds from outside the library each result is compared with
_FIRST_BATCH_SIZE = 32


class Pool:
    """The tracks that a search can still offer. Each is offered once, and a seed never."""

    def __init__(self, index: Index, seeds: list[Seed], where: Condition, fold: bool) -> None:
        self.index = index
        seed_audio = [row.audio for seed in seeds for row in seed.rows]
        self._available = index.passing(where) & ~np.isin(index.ids, seed_audio)
        # A scan has found the copies of the library's tracks. Other seeds must be compared here.
        outside_seeds = [track for seed in seeds for track in seed.sample if track.song is None]
        self._outside_seeds = outside_seeds[:_MAX_OUTSIDE_SEEDS] if fold else []

    def cheapest(self, costs: Array, playlist: Playlist) -> Iterator[Offer[tuple[int, Candidate]]]:
        """Offer tracks in the order of their costs, each with its place in the index."""
        batch_size = _FIRST_BATCH_SIZE  # Most searches need only a few, so not all are sorted.
        while self._available.any():
            available_costs = np.where(self._available, costs, np.inf)
            for place in smallest(available_costs, min(batch_size, int(self._available.sum()))):
                self._available[place] = False
                candidate = self.index.at(place)
                if candidate is None or candidate.track.missing:
                    continue
                if not any(map(candidate.duplicates, self._outside_seeds)):
                    track = candidate.track
                    yield Offer(
                        (place, candidate), track.seconds or 0, track.artist, [candidate.song]
                    )
            if playlist.is_timed:
                short_enough = Condition("seconds <= ?", [playlist.longest_that_fits])
                self._available &= self.index.passing(short_enough)
            batch_size *= 4


def distances_from(index: Index, seeds: list[Seed], facet: str | None) -> Array:
    """The mean distance of every track from some seeds. Each seed has the same weight."""
    return np.asarray(np.mean([index.distances(seed.sample, facet) for seed in seeds], axis=0))


def nearest_tracks(pool: Pool, distances: Array, playlist: Playlist) -> list[LibraryTrack]:
    chosen = select(pool.cheapest(distances, playlist), playlist)
    return [_with_distance(candidate, distances[place]) for place, candidate in chosen]


def path_between(
    pool: Pool, start: Candidate, end: Candidate, facet: str | None, playlist: Playlist
) -> list[LibraryTrack]:
    """Tracks from ``start`` to ``end``, both included. Each has its distance from the one before.

    Each step takes the track that best combines even progress, a short step and a short detour.
    """
    index = pool.index
    from_start, from_end = index.distances([start], facet), index.distances([end], facet)
    path_length = index.between(start, end, facet)
    for candidate in start, end:
        playlist.add(Offer(candidate, candidate.track.seconds or 0, artist=None, songs=[]))
    path, previous = [_with_distance(start, 0)], start
    while not playlist.is_full:
        steps_left = min(
            playlist.max_count - playlist.count,
            playlist.seconds_left / max(playlist.typical_seconds, 1),
            len(index.ids) - len(path),
        )
        # from_start - from_end runs from -path_length at the start to +path_length at the end.
        wanted_position = path_length * (2 * len(path) / (len(path) + max(steps_left, 1)) - 1)
        step_lengths = index.distances([previous], facet)
        uneven_progress = np.abs(from_start - from_end - wanted_position)
        costs = uneven_progress + step_lengths + 0.5 * (from_start + from_end)
        chosen = next(select(pool.cheapest(costs, playlist), playlist), None)
        if chosen is None:
            break
        place, previous = chosen
        path.append(_with_distance(previous, step_lengths[place]))
    return [*path, _with_distance(end, index.between(previous, end, facet))]


def _with_distance(candidate: Candidate, distance: float) -> LibraryTrack:
    track = copy(candidate.track)
    track.distance = max(float(distance), 0.0)
    return track
