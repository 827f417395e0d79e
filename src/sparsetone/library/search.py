"""Answering a query: which tracks pass it, in what order, and why there may be none."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from sparsetone.errors import InputError
from sparsetone.library.albums import RankedAlbums
from sparsetone.library.copies import groups_of_copies
from sparsetone.library.cue import HIDDEN_TRACK
from sparsetone.library.discs import sorted_by_album
from sparsetone.library.fields import Source, current_version
from sparsetone.library.filters import Filter, all_of, by_words, explain_empty_result, make_filters
from sparsetone.library.index import Index
from sparsetone.library.players import PlayerView
from sparsetone.library.query import Limits, Query
from sparsetone.library.ranking import Pool, distances_from, nearest_tracks, path_between
from sparsetone.library.reader import ANALYSED, MUSIC, Condition, Reader, TrackRow
from sparsetone.library.records import Album, LibraryTrack, Notify
from sparsetone.library.seeds import Seed, Seeds
from sparsetone.library.selection import Offer, Playlist, select
from sparsetone.library.store import Store

_DEFAULT_SIMILAR_COUNT = 10


@dataclass(frozen=True)
class Search:
    """Answers queries on one library. ``notify`` is told why a result is empty or short."""

    store: Store
    reader: Reader
    load_index: Callable[[], Index]
    notify: Notify

    def tracks(self, query: Query, *, details: bool) -> Iterator[LibraryTrack]:
        """The tracks that pass a query. With limits or a shuffle, they are a playlist."""
        audio_filters = self._audio_filters(query)
        filters = _with_words(audio_filters, query)
        where = _for_playlist(all_of(filters), query.limits)
        rows = self._in_order(where, query)
        if not self._any_track_passes(filters):
            return iter(())
        if query.shuffle or query.limits:
            # The typical length is that of all music that passes, whatever its words.
            playlist = Playlist(query.limits, self._typical_seconds(audio_filters, query.limits))
            offers = (
                Offer(row, row.track.seconds or 0, row.track.artist, [row.song])
                for row in rows
                if not row.track.missing
            )
            rows = list(select(offers, playlist))
            self._report_shortfall(playlist)
        return self._tracks_of(rows, details)

    def failures(self, query: Query, *, details: bool) -> Iterator[LibraryTrack]:
        """The files that could not be analysed."""
        if query.filters or query.limits.minutes or query.limits.per_artist:
            raise InputError("files that failed have nothing to filter by but their words")
        failed = Condition(f"error IS NOT NULL AND part != {HIDDEN_TRACK}")
        rows = self._in_order(failed & by_words(query.words).condition, query)
        return self._tracks_of(islice(rows, query.limits.k), details)

    def duplicates(self, query: Query) -> list[list[LibraryTrack]]:
        """The files of each song that has several."""
        stale = Condition("measures_version IS NOT ?", [current_version(Source.MEASURE)])
        if count := self.reader.count(ANALYSED & stale):
            self.notify(f"{count:,} tracks were last read by an earlier version: scan them first")
        filters = _with_words(self._audio_filters(query), query)
        if not self._any_track_passes(filters):
            return []
        return groups_of_copies(self.reader, all_of(filters))[: query.limits.k]

    def similar_tracks(self, query: Query) -> list[LibraryTrack]:
        """The tracks nearest to a query's seeds, or a path from its seed to another track."""
        limits, filters = _with_default_count(query.limits), self._audio_filters(query)
        index = self.load_index()
        seeds = self._find_seeds(index, query)
        playlist = Playlist(
            limits,
            self._typical_seconds(filters, limits),
            excluded_songs=_songs_of(seeds) if query.fold_duplicates else (),
            fold_duplicates=query.fold_duplicates,
        )
        if query.to is None:
            where = _for_playlist(all_of(filters), limits)
            pool = Pool(index, seeds, where, query.fold_duplicates)
            tracks = nearest_tracks(pool, distances_from(index, seeds, query.facet), playlist)
        else:
            if [len(seed.sample) for seed in seeds] != [1, 1]:
                raise InputError("--to needs exactly one start track and one end track")
            start, end = (seed.sample[0] for seed in seeds)
            pool = Pool(index, seeds, all_of(filters) & MUSIC, query.fold_duplicates)
            tracks = path_between(pool, start, end, query.facet, playlist)
        self._explain_result(playlist, filters)
        return tracks

    def similar_albums(self, query: Query) -> list[Album]:
        """The albums nearest to a query's seeds. An album that is mostly seeds is left out."""
        limits, filters = _with_default_count(query.limits), self._audio_filters(query)
        index = self.load_index()
        seeds = self._find_seeds(index, query)
        distances = distances_from(index, seeds, query.facet)
        ranked = RankedAlbums(index, distances, _for_playlist(all_of(filters), limits))
        playlist = Playlist(
            limits,
            ranked.typical_seconds,
            excluded_songs=_songs_of(seeds),
            fold_duplicates=query.fold_duplicates,
        )
        albums = list(select(ranked.offers(query.fold_duplicates), playlist))
        self._explain_result(playlist, filters)
        return albums

    def _audio_filters(self, query: Query) -> list[Filter]:
        return make_filters(self.store, self.reader, query.filters)

    def _in_order(self, where: Condition, query: Query) -> Iterable[TrackRow]:
        rows = self.reader.rows(where, query.sort or "path", details=False)
        if query.shuffle:
            shuffled = list(rows)
            random.Random(query.random_state).shuffle(shuffled)
            return shuffled
        return sorted_by_album(rows) if (query.sort or "").lstrip("+-") == "album" else rows

    def _tracks_of(self, rows: Iterable[TrackRow], details: bool) -> Iterator[LibraryTrack]:
        if details:
            rows = map(self.reader.with_details, rows)
        return (row.track for row in rows)

    def _typical_seconds(self, filters: list[Filter], limits: Limits) -> float:
        """The median length of the music that passes. Only a limit in minutes needs it."""
        return self.reader.median_seconds(all_of(filters) & MUSIC) if limits.minutes else 0.0

    def _find_seeds(self, index: Index, query: Query) -> list[Seed]:
        index.model.check_facet(query.facet)
        if not query.seeds:
            raise InputError("give one or more seeds")
        names = query.seeds if query.to is None else [*query.seeds, query.to]
        seeds = Seeds(index, PlayerView(query.relative_to, query.prefix), self.notify)
        return [seeds.find(name) for name in names]

    def _any_track_passes(self, filters: list[Filter]) -> bool:
        """Whether any track passes. If none does, the user is told why."""
        reason = explain_empty_result(self.reader, filters)
        if reason:
            self.notify(reason)
        return reason is None

    def _report_shortfall(self, playlist: Playlist) -> None:
        if message := playlist.shortfall():
            self.notify(message)

    def _explain_result(self, playlist: Playlist, filters: list[Filter]) -> None:
        if playlist.count == 0 and not self._any_track_passes(filters):
            return
        self._report_shortfall(playlist)
        if playlist.count == 0 and not playlist.is_timed:
            self.notify("Nothing is left but the seeds, their copies and missing files")


def _with_words(audio_filters: list[Filter], query: Query) -> list[Filter]:
    return [by_words(query.words), *audio_filters] if query.words else audio_filters


def _for_playlist(where: Condition, limits: Limits) -> Condition:
    """A playlist with a length in minutes holds only music."""
    return where & MUSIC if limits.minutes else where


def _with_default_count(limits: Limits) -> Limits:
    if limits.k is None and limits.minutes is None:
        return replace(limits, k=_DEFAULT_SIMILAR_COUNT)
    return limits


def _songs_of(seeds: list[Seed]) -> list[int]:
    return [row.song for seed in seeds for row in seed.rows]
