"""Choosing tracks: the nearest to some seeds, or those along the way between two."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparsetone.arrays import Array, smallest
from sparsetone.library.index import Candidate, Index
from sparsetone.library.records import Filter, LibraryTrack
from sparsetone.text import lead_artist


class Selection:
    """A growing playlist that admits no duplicate, and only so many tracks by one artist."""

    def __init__(
        self,
        index: Index,
        seeds: list[Candidate],
        limits: Filter,
        per_artist: int | None,
        fold_duplicates: bool,
    ) -> None:
        self.index, self.per_artist, self.fold_duplicates = index, per_artist, fold_duplicates
        self.open = index.allowed(limits).copy()
        self.open[np.isin(index.ids, [seed.audio or -1 for seed in seeds])] = False
        self._taken = list(seeds)
        self._artists: Counter[str | None] = Counter()

    def take(self, costs: Array, count: int) -> Iterator[tuple[int, Candidate]]:
        """Admit up to ``count`` of the cheapest tracks."""
        batch = 2 * count + 8
        while count and self.open.any():
            left = np.where(self.open, costs, np.inf)
            for row in smallest(left, min(batch, int(self.open.sum()))):
                self.open[row] = False
                candidate = self.index.candidate(row)
                if candidate and not candidate.track.missing and self._admit(candidate):
                    yield row, candidate
                    count -= 1
                    if not count:
                        return
            batch *= 4

    def _admit(self, candidate: Candidate) -> bool:
        artist = lead_artist(candidate.track.artist)
        if artist and self.per_artist is not None and self._artists[artist] >= self.per_artist:
            return False
        if self.fold_duplicates and any(map(candidate.duplicates, self._rivals())):
            return False
        self._artists[artist] += 1
        self._taken.append(candidate)
        return True

    def _rivals(self) -> list[Candidate]:
        """Copies rank close together, so a long list needs only its seeds and latest checked."""
        return self._taken if len(self._taken) <= 100 else self._taken[:20] + self._taken[-80:]


def nearest_to(
    selection: Selection, seeds: list[Candidate], count: int, facet: str | None
) -> list[LibraryTrack]:
    """The tracks at the least mean distance from the seeds."""
    distances = np.mean([selection.index.distances(seed, facet) for seed in seeds], axis=0)
    return [_at(found, distances[row]) for row, found in selection.take(distances, count)]


def way_between(
    selection: Selection, start: Candidate, end: Candidate, count: int, facet: str | None
) -> list[LibraryTrack]:
    """``count`` tracks from start to end, both included, each with its distance from the last.

    Each step takes the track that best combines even progress, a short step and a short detour.
    """
    index = selection.index
    from_start, from_end = index.distances(start, facet), index.distances(end, facet)
    length, last, way = index.between(start, end, facet), start, [_at(start, 0)]
    for progress in np.linspace(-length, length, count)[1:-1]:
        steps = index.distances(last, facet)
        costs = np.abs(from_start - from_end - progress) + steps + 0.5 * (from_start + from_end)
        for row, last in selection.take(costs, 1):
            way.append(_at(last, steps[row]))
    return [*way, _at(end, index.between(last, end, facet))]


def _at(candidate: Candidate, distance: float) -> LibraryTrack:
    return replace(candidate.track, distance=max(float(distance), 0.0))
