"""Tracks gathered into albums, and albums ranked by their distance from some seeds."""

import os
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from sparsetone.arrays import Array
from sparsetone.library.discs import AlbumKey, album_keys, in_playing_order, without_disc
from sparsetone.library.index import Index
from sparsetone.library.reader import ANALYSED, Condition, TrackRow
from sparsetone.library.records import Album
from sparsetone.library.selection import Playlist
from sparsetone.text import lead_artist


def as_album(rows: list[TrackRow], distance: float = 0.0) -> Album:
    tracks = [row.track for row in in_playing_order(rows)]
    folder = os.path.commonpath([os.path.dirname(track.path) for track in tracks])
    title = without_disc(tracks[0].album or "") or os.path.basename(folder)
    [(lead, count)] = Counter(lead_artist(track.artist) for track in tracks).most_common(1)
    credits = [t.artist for t in tracks if t.artist and lead and lead_artist(t.artist) == lead]
    artist = min(credits, key=len) if credits and 2 * count > len(tracks) else None
    return Album(title, artist, folder, tracks, distance)


def nearest_albums(
    index: Index,
    distances: Array,
    seed_songs: Collection[int],
    where: Condition,
    playlist: Playlist,
    fold: bool,
) -> Iterator[Album]:
    """An album counts if half of its tracks pass, and unless most of its songs were heard."""
    files = index.reader.select("files.rowid, id, seconds, path, album, disc", ANALYSED).fetchall()
    numbers: dict[AlbumKey, int] = {}
    keys = album_keys([(os.fsdecode(path), album, disc) for *_, path, album, disc in files])
    albums = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    rowids, ids, seconds = (np.array([file[column] for file in files]) for column in range(3))
    places = np.searchsorted(index.ids, ids).clip(max=len(index.ids) - 1)
    known = index.ids[places] == ids
    sizes = np.maximum(np.bincount(albums, known), 1)
    means = np.bincount(albums, known * distances[places]) / sizes
    passing = np.flatnonzero(2 * np.bincount(albums, known & index.passing(where)[places]) >= sizes)
    if len(passing):
        playlist.typical = float(np.median(np.bincount(albums, seconds)[passing]))
    heard = set(seed_songs)
    for number in passing[np.argsort(means[passing], kind="stable")]:
        members = Condition(f"files.rowid IN ({', '.join(map(str, rowids[albums == number]))})")
        rows = [row for row in index.reader.rows(members) if not row.track.missing]
        if fold:
            rows = list({row.song: row for row in reversed(rows)}.values())[::-1]
        if not rows or 2 * sum(row.song in heard for row in rows) > len(rows):
            continue
        album = as_album(rows, max(float(means[number]), 0.0))
        if playlist.allows(album.seconds, album.artist):
            playlist.add(album.seconds, album.artist)
            heard |= {row.song for row in rows if fold}
            yield album
            if playlist.full:
                return
