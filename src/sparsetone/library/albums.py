"""Ranking the library's albums by their distance from some seeds."""

import os
from collections import Counter
from collections.abc import Iterator

import numpy as np

from sparsetone.arrays import Array
from sparsetone.library.discs import AlbumKey, album_keys, in_playing_order, without_disc
from sparsetone.library.index import Index
from sparsetone.library.reader import ANALYSED, Condition, TrackRow
from sparsetone.library.records import Album
from sparsetone.library.selection import Offer
from sparsetone.text import lead_artist


class RankedAlbums:
    """The albums of which at least half the tracks pass a condition, the nearest first."""

    def __init__(self, index: Index, distances: Array, where: Condition) -> None:
        self._reader = index.reader
        rows = self._reader.columns("files.rowid, id, seconds, path, album, disc", ANALYSED)
        rowids, audio_ids, seconds, paths, titles, discs = zip(*rows, strict=True)
        keys = album_keys(list(zip(map(os.fsdecode, paths), titles, discs, strict=True)))
        numbers: dict[AlbumKey, int] = {}
        self._album_of_track = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        self._rowids = np.array(rowids)

        # A track that waits for a scan with a new model is not in the index, and does not count.
        places = np.searchsorted(index.ids, audio_ids).clip(max=len(index.ids) - 1)
        is_indexed = index.ids[places] == audio_ids
        sizes = np.maximum(self._sum_by_album(is_indexed), 1)
        self._distances = self._sum_by_album(np.where(is_indexed, distances[places], 0)) / sizes
        passing_counts = self._sum_by_album(is_indexed & index.passing(where)[places])
        passing = np.flatnonzero(2 * passing_counts >= sizes)
        self._nearest_first = passing[np.argsort(self._distances[passing], kind="stable")]
        lengths = self._sum_by_album(np.array(seconds))[passing]
        self.typical_seconds = float(np.median(lengths)) if len(lengths) else 0.0

    def offers(self, fold_duplicates: bool) -> Iterator[Offer[Album]]:
        for number in self._nearest_first:
            rowids = ", ".join(map(str, self._rowids[self._album_of_track == number]))
            members = self._reader.rows(Condition(f"files.rowid IN ({rowids})"))
            rows = [row for row in members if not row.track.missing]
            if fold_duplicates:
                rows = _first_of_each_song(rows)
            if rows:
                album = as_album(rows, max(float(self._distances[number]), 0.0))
                yield Offer(album, album.seconds, album.artist, [row.song for row in rows])

    def _sum_by_album(self, values: Array) -> Array:
        return np.bincount(self._album_of_track, values)


def as_album(rows: list[TrackRow], distance: float = 0.0) -> Album:
    tracks = [row.track for row in in_playing_order(rows)]
    folder = os.path.commonpath([os.path.dirname(track.path) for track in tracks])
    title = without_disc(tracks[0].album or "") or os.path.basename(folder)
    return Album(title, _main_artist([track.artist for track in tracks]), folder, tracks, distance)


def _main_artist(credits: list[str | None]) -> str | None:
    """The artist of more than half the tracks, by the shortest credit, which names no guests."""
    [(lead, count)] = Counter(map(lead_artist, credits)).most_common(1)
    if lead is None or count <= len(credits) / 2:
        return None
    return min((credit for credit in credits if credit and lead_artist(credit) == lead), key=len)


def _first_of_each_song(rows: list[TrackRow]) -> list[TrackRow]:
    by_song: dict[int, TrackRow] = {}
    for row in rows:
        by_song.setdefault(row.song, row)
    return list(by_song.values())
