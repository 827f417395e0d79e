"""The library's public face."""

import os
import random
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Self, Unpack

from sparsetone.errors import InputError
from sparsetone.library.albums import nearest_albums
from sparsetone.library.copies import groups_of_copies, update_songs
from sparsetone.library.cue import HIDDEN_TRACK, WHOLE_FILE
from sparsetone.library.database import connect, default_path, is_read_only, transaction
from sparsetone.library.discs import sorted_by_album
from sparsetone.library.filters import (
    MUSIC,
    Filter,
    FilterOptions,
    all_of,
    by_words,
    explain_emptiness,
    listed,
    make_filters,
)
from sparsetone.library.index import Index
from sparsetone.library.layout import Layout, lay_out
from sparsetone.library.paths import Paths
from sparsetone.library.players import PlayerView
from sparsetone.library.ranking import Selection, distances_from, nearest_to, way_between
from sparsetone.library.reader import Condition, Reader, TrackRow
from sparsetone.library.records import Album, LibraryTrack, Notify, ScanReport
from sparsetone.library.scan import Scan, ScanOptions
from sparsetone.library.seeds import Seed, Seeds
from sparsetone.library.selection import Playlist, fill
from sparsetone.library.store import Store, TrackPlace
from sparsetone.models.files import PathLike, as_model
from sparsetone.workers import Progress, Workers


def _quiet(message: str) -> None:
    pass


class Library:
    """Analysed tracks in one SQLite file. Any number of processes may search and scan it at once.

    ``len`` counts the analysed files. Use it in a ``with`` block, or call ``close``.

    Parameters
    ----------
    path : str or path-like, default=None
        None means the platform's folder for application data.
    create : bool, default=True
        Make the file if it is not there.
    notify : callable, default=warnings.warn
        If the file has an older format, it is copied and then upgraded. This function is called
        with a sentence that says where the copy is.

    Attributes
    ----------
    path : Path

    Examples
    --------
    >>> with st.Library("music.db") as library:
    ...     _ = library.scan("Music")
    ...     [track.label[:4] for track in library.similar("song.mp3", k=2)]
    ['folk', 'folk']
    """

    def __init__(
        self, path: PathLike | None = None, *, create: bool = True, notify: Notify = warnings.warn
    ) -> None:
        self.path = default_path() if path is None else Path(path)
        self._store = Store(connect(self.path, create=create, notify=notify))
        self._reader = Reader(self._store.db)
        self._index: Index | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._reader.count()

    def close(self) -> None:
        """Close the file."""
        self._store.db.close()

    def scan(
        self,
        folders: PathLike | Iterable[PathLike],
        *,
        models: Iterable[Any] = (),
        exclude: str | Iterable[str] = (),
        include: str | Iterable[str] = (),
        cue_sheets: bool = True,
        whole: bool = False,
        prune: bool = False,
        retry_failed: bool = False,
        n_jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        notify: Notify = _quiet,
    ) -> ScanReport:
        """Analyse what is new or changed below some folders.

        Parameters
        ----------
        folders : path or iterable of paths
        models : iterable of paths or fitted estimators, default=()
            They become the library's own. A task that never had one gets the starter.
        exclude, include : str or iterable of str, default=()
            Globs of files or folders to leave out below these folders, now and in later scans;
            and earlier ones to take back. Tracks that they match leave the library.
        cue_sheets : bool, default=True
            Cut a file into the tracks that a CUE sheet beside it lists.
        whole : bool, default=False
            Read all of each track, and not excerpts of long ones.
        prune : bool, default=False
            Remove tracks whose files are gone, though never from what may be an unplugged drive.
        retry_failed : bool, default=False
            Try again the files that failed before.
        n_jobs : int, default=None
            Worker processes; None means all cores.
        scheduler : str, default=None
            The address of a Dask cluster to run on.
        progress : callable, default=None
            As for :func:`evaluate`.
        notify : callable
            Is told, in sentences, why files are being read.

        Returns
        -------
        report : ScanReport
        """
        self._check_writable()
        options = ScanOptions(
            models=[as_model(model) for model in listed(models)],
            exclude=[os.fspath(pattern) for pattern in listed(exclude)],
            include=[os.fspath(pattern) for pattern in listed(include)],
            cue_sheets=cue_sheets,
            whole=whole,
            prune=prune,
            retry_failed=retry_failed,
        )
        scan = Scan(self._store, self._reader, Workers(n_jobs, scheduler, progress), notify)
        return scan.run([os.fspath(folder) for folder in listed(folders)], options)

    def forget(self, paths: PathLike | Iterable[PathLike]) -> int:
        """Remove the files at or below some ``paths`` from the library, and return how many."""
        self._check_writable()
        store, spellings, tracks = self._store, Paths(), set[TrackPlace]()
        with transaction(store.db):
            for path in map(os.path.abspath, listed(paths)):
                below = set(store.tracks_below(path, spellings.real(path)))
                if not below:
                    raise InputError(f"the library has nothing at {path}, and was not changed")
                tracks |= below
            for track in tracks:
                store.remove_track(track.path, track.part)
            store.remove_unused_audio()
        update_songs(store, self._reader)
        return len(tracks)

    def get(self, path: PathLike) -> LibraryTrack | None:
        """The track that is all of some file, if the library has it."""
        path = os.path.abspath(path)
        spellings = [os.fsencode(path), os.fsencode(Paths().real(path))]
        whole_file = Condition(f"(path = ? OR real = ?) AND part = {WHOLE_FILE}", spellings)
        return next((row.track for row in self._reader.rows(whole_file)), None)

    def tracks(
        self,
        words: str | None = None,
        *,
        sort: str | None = None,
        shuffle: bool = False,
        random_state: int | None = None,
        k: int | None = None,
        minutes: float | None = None,
        per_artist: int | None = None,
        failed: bool = False,
        details: bool = True,
        notify: Notify = _quiet,
        **filters: Unpack[FilterOptions],
    ) -> Iterator[LibraryTrack]:
        """The analysed tracks that pass some filters.

        With ``shuffle``, ``k``, ``minutes`` or ``per_artist`` they are a playlist, which has each
        song once and no missing file.

        Parameters
        ----------
        words : str, default=None
            Each must occur in a track's tags, its file's name or its two nearest folders.
        sort : str, default="path"
            Or artist, album, title, seconds, genre, probability, valence or arousal. A leading
            ``-`` puts the highest first.
        shuffle : bool, default=False
            Take them in a random order, which an int as ``random_state`` repeats.
        k : int, default=None
            At most so many tracks.
        minutes : float, default=None
            As many as last this long, to within half a track. Only music counts.
        per_artist : int, default=None
            At most so many tracks by one artist.
        failed : bool, default=False
            Give the files that failed instead.
        details : bool, default=True
            False leaves out ``tags``, ``genre_probabilities`` and ``models``, and is much faster.
        notify : callable
            Is told which filter left nothing, or that a playlist is short.
        genre : str or iterable of str, default=None
            Only tracks of any of these genres, with a probability of 0.4 or more.
        tag : str or iterable of str, default=None
            Only tracks with all of these tags, at a weight of 0.35 or more.
        valence, arousal, seconds : (low, high), default=None
            Only tracks in these ranges. Either end may be None.
        """
        if shuffle and sort:
            raise InputError("tracks can be sorted or shuffled, but not both")
        playlist, tests = Playlist(k, minutes, per_artist), self._filters(None, filters)
        where = self._audio_for(playlist, tests) & by_words(words or "").condition
        if failed:
            if tests or minutes or per_artist:
                raise InputError("files that failed have nothing to filter by but their words")
            failures = Condition(f"error IS NOT NULL AND part != {HIDDEN_TRACK}")
            where = failures & by_words(words or "").condition
        rows: Iterable[TrackRow] = self._reader.rows(where, sort or "path", details=False)
        if sort in ("album", "+album", "-album"):
            rows = sorted_by_album(rows)
        if not (failed or self._explain([*self._filters(words, {}), *tests], notify)):
            return iter(())
        if shuffle:
            random.Random(random_state).shuffle(rows := list(rows))
        if failed:
            rows = islice(rows, k)
        elif shuffle or (k, minutes, per_artist) != (None, None, None):
            rows = list(fill(playlist, rows))
            playlist.report(notify)
        return (row.track for row in (map(self._reader.with_details, rows) if details else rows))

    def duplicates(
        self, words: str | None = None, *, notify: Notify = _quiet, **filters: Unpack[FilterOptions]
    ) -> list[list[LibraryTrack]]:
        """The files of each song that has several. The parameters are as for :meth:`tracks`."""
        if unread := self._reader.count(Condition("changed_ns IS NULL")):
            notify(f"{unread:,} tracks were last read by an earlier version: scan them first")
        tests = self._filters(words, filters)
        return groups_of_copies(self._reader, all_of(tests)) if self._explain(tests, notify) else []

    def similar(
        self,
        seeds: PathLike | Iterable[PathLike | list[str]],
        k: int | None = None,
        *,
        to: PathLike | None = None,
        facet: str | None = None,
        minutes: float | None = None,
        per_artist: int | None = None,
        fold_duplicates: bool = True,
        relative_to: PathLike | None = None,
        prefix: str | None = None,
        notify: Notify = _quiet,
        **filters: Unpack[FilterOptions],
    ) -> list[LibraryTrack]:
        """The tracks nearest to some seeds, the nearest first.

        Parameters
        ----------
        seeds : path, str or iterable of these
            Files, folders or playlists, inside the library or not; or the words of a title, an
            artist or an album, which may follow ``title:``, ``artist:`` or ``album:``. A list of
            files among them is one seed, as a playlist is.
        k : int, default=None
            How many tracks. Without ``minutes``, None means 10.
        to : path or str, default=None
            Give instead tracks that lead smoothly from one seed track to this one.
        facet : str, default=None
            Compare by one facet of the tags, such as ``"emotion"``.
        fold_duplicates : bool, default=True
            List a song once, however many encodings of it there are.
        relative_to, prefix : default=None
            As for :func:`write_playlist`. Seeds may then be paths as the player knows them.
        minutes, per_artist, notify, genre, tag, valence, arousal, seconds
            As for :meth:`tracks`.
        """
        playlist = Playlist(10 if k is None and minutes is None else k, minutes, per_artist)
        tests, names = self._filters(None, filters), listed(seeds)
        view = PlayerView(relative_to, prefix)
        index, found = self._seeds(names and [*names, *listed(to)], facet, view, notify)
        if to is not None and [len(seed.sample) for seed in found] != [1, 1]:
            raise InputError("a way leads from one track to one other")
        where = self._audio_for(playlist, tests)
        where = where if to is None else where & MUSIC
        selection = Selection(index, found, where, playlist, fold_duplicates)
        if to is None:
            tracks = nearest_to(selection, found, facet)
        else:
            tracks = way_between(selection, found[0].sample[0], found[1].sample[0], facet)
        self._account_for(playlist, tests, notify)
        return tracks

    def similar_albums(
        self,
        seeds: PathLike | Iterable[PathLike | list[str]],
        k: int | None = None,
        *,
        facet: str | None = None,
        minutes: float | None = None,
        per_artist: int | None = None,
        fold_duplicates: bool = True,
        relative_to: PathLike | None = None,
        prefix: str | None = None,
        notify: Notify = _quiet,
        **filters: Unpack[FilterOptions],
    ) -> list[Album]:
        """As :meth:`similar`, for whole albums. One passes the filters if half of its tracks do."""
        playlist = Playlist(10 if k is None and minutes is None else k, minutes, per_artist)
        tests = self._filters(None, filters)
        index, found = self._seeds(listed(seeds), facet, PlayerView(relative_to, prefix), notify)
        distances, where = distances_from(index, found, facet), self._audio_for(playlist, tests)
        songs = [row.song for seed in found for row in seed.rows]
        albums = list(nearest_albums(index, distances, songs, where, playlist, fold_duplicates))
        self._account_for(playlist, tests, notify)
        return albums

    def outdated(self) -> dict[str, int]:
        """For each task whose model has changed, how many tracks await a scan with the new one."""
        return self._store.outdated()

    def layout(self, *, random_state: int = 0, n_jobs: int | None = None) -> Layout:
        """A place on a plane and the nearest neighbours of every track.

        Parameters
        ----------
        random_state : int, default=0
        n_jobs : int, default=None
            Threads; None means all cores.
        """
        return lay_out(self._current_index(), random_state, n_jobs)

    def _filters(self, words: str | None, options: FilterOptions) -> list[Filter]:
        others = make_filters(self._store, self._reader, **options)
        return [by_words(words), *others] if words else others

    def _audio_for(self, playlist: Playlist, tests: list[Filter]) -> Condition:
        """What may go into a playlist, which learns from that how long a typical track is."""
        if not playlist.timed:
            return all_of(tests)
        playlist.typical = self._reader.median_seconds(all_of(tests) & MUSIC)
        return all_of(tests) & MUSIC

    def _explain(self, tests: list[Filter], notify: Notify) -> bool:
        """Whether any track passes. If not, the user is told why."""
        if reason := explain_emptiness(self._reader, tests):
            notify(reason)
        return reason is None

    def _account_for(self, playlist: Playlist, tests: list[Filter], notify: Notify) -> None:
        if playlist.count or self._explain(tests, notify):
            playlist.report(notify)
            if not (playlist.count or playlist.timed):
                notify("Nothing is left but the seeds, their copies and missing files")

    def _seeds(
        self, names: list[PathLike], facet: str | None, view: PlayerView, notify: Notify
    ) -> tuple[Index, list[Seed]]:
        index = self._current_index()
        index.model.check_facet(facet)
        if not names:
            raise InputError("give one or more seeds")
        return index, list(map(Seeds(index, view, notify).find, names))

    def _check_writable(self) -> None:
        if is_read_only(self.path):
            raise InputError(
                f"cannot change the library {self.path}: it or its folder is read-only"
            )

    def _current_index(self) -> Index:
        if self._index is None or self._index.version != self._store.version:
            self._index = Index(self._store, self._reader)
        return self._index
