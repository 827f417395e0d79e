"""The public class ``Library``. It checks its arguments, and leaves the work to other modules."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from sparsetone.errors import InputError, check_path
from sparsetone.library.copies import update_songs
from sparsetone.library.cue import WHOLE_FILE
from sparsetone.library.database import connect, default_path, is_read_only, transaction
from sparsetone.library.index import Index
from sparsetone.library.layout import Layout, lay_out
from sparsetone.library.paths import Paths
from sparsetone.library.query import Bounds, Filters, Limits, Query, as_list, as_seeds
from sparsetone.library.reader import Condition, Reader
from sparsetone.library.records import Album, LibraryTrack, Notify, ScanReport
from sparsetone.library.search import Search
from sparsetone.library.store import Store, TrackPlace
from sparsetone.models.files import PathLike, as_model
from sparsetone.workers import Progress, Workers

Names = str | Iterable[str] | None


def _quiet(message: str) -> None:
    pass


class Library:
    """Analysed tracks in one SQLite file. Any number of processes may search and scan it at once.

    ``len`` counts the analysed tracks. Use it in a ``with`` block, or call ``close``.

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
        if path is not None:
            check_path("path", path)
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
            The library keeps them for later scans. A task that never had one gets the starter.
        exclude, include : str or iterable of str, default=()
            Patterns of files or folders to leave out, now and in later scans of these folders;
            and earlier patterns to take back. Excluded tracks leave the library.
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
            It is called with a sentence for each thing that the user should know.

        Returns
        -------
        report : ScanReport
        """
        from sparsetone.library.scan import Scan, ScanOptions  # Searches start faster without it.

        self._check_writable()
        options = ScanOptions(
            models=[as_model(model) for model in as_list(models)],
            exclude=_as_paths("exclude", exclude),
            include=_as_paths("include", include),
            cue_sheets=cue_sheets,
            whole=whole,
            prune=prune,
            retry_failed=retry_failed,
        )
        scan = Scan(self._store, self._reader, Workers(n_jobs, scheduler, progress), notify)
        return scan.run(_as_paths("folders", folders), options)

    def forget(self, paths: PathLike | Iterable[PathLike]) -> int:
        """Remove the files at or below some ``paths`` from the library, and return how many."""
        self._check_writable()
        store, spellings, tracks = self._store, Paths(), set[TrackPlace]()
        with transaction(store.db):
            for path in map(os.path.abspath, _as_paths("paths", paths)):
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
        """The track of a file, or None if the library lacks it or has cut it into several."""
        check_path("path", path)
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
        genre: Names = None,
        tag: Names = None,
        **ranges: Bounds | None,
    ) -> Iterator[LibraryTrack]:
        """The analysed tracks that pass some filters.

        With ``shuffle``, ``k``, ``minutes`` or ``per_artist`` they are a playlist, which has each
        song once and no missing file.

        Parameters
        ----------
        words : str, default=None
            Each must occur in a track's file tags, its file's name or its two nearest folders.
        sort : str, default="path"
            A field, such as artist, album, title, seconds, genre, probability, valence or arousal.
            A leading ``-`` puts the highest first.
        shuffle : bool, default=False
            Take them in a random order, which an int as ``random_state`` repeats.
        k : int, default=None
            At most this many tracks.
        minutes : float, default=None
            The playlist's length, to within half a track. It then holds only music.
        per_artist : int, default=None
            At most this many tracks by one artist.
        failed : bool, default=False
            Give the files that failed instead.
        details : bool, default=True
            False leaves out ``tags``, ``genre_probabilities`` and ``models``, and is much faster.
        notify : callable
            It is called with a sentence if no track passes, or if a playlist is short.
        genre : str or iterable of str, default=None
            Only tracks of any of these genres, with a probability of 0.4 or more.
        tag : str or iterable of str, default=None
            Only tracks with all of these tags, at a weight of 0.35 or more.
        valence, arousal, seconds : (low, high), default=None
            Only tracks in these ranges. Either end may be None.
        """
        query = Query(
            Filters.of(genre, tag, ranges),
            Limits(k, minutes, per_artist),
            words=words or "",
            sort=sort,
            shuffle=shuffle,
            random_state=random_state,
        )
        if failed:
            return self.search(notify).failures(query, details=details)
        return self.search(notify).tracks(query, details=details)

    def duplicates(
        self,
        words: str | None = None,
        *,
        notify: Notify = _quiet,
        genre: Names = None,
        tag: Names = None,
        **ranges: Bounds | None,
    ) -> list[list[LibraryTrack]]:
        """The files of each song that has several. The parameters are as for :meth:`tracks`."""
        query = Query(Filters.of(genre, tag, ranges), words=words or "")
        return self.search(notify).duplicates(query)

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
        genre: Names = None,
        tag: Names = None,
        **ranges: Bounds | None,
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
            Return tracks that lead smoothly from a single seed track to this track.
        facet : str, default=None
            Compare by one facet of the tags, such as ``"emotion"``.
        fold_duplicates : bool, default=True
            List a song once, however many encodings of it there are.
        relative_to, prefix : default=None
            As for :func:`write_playlist`. Seeds may then be paths as the player knows them.
        minutes, per_artist, notify, genre, tag, valence, arousal, seconds
            As for :meth:`tracks`.
        """
        query = Query(
            Filters.of(genre, tag, ranges),
            Limits(k, minutes, per_artist),
            seeds=as_seeds(seeds),
            to=to,
            facet=facet,
            fold_duplicates=fold_duplicates,
            relative_to=relative_to,
            prefix=prefix,
        )
        return self.search(notify).similar_tracks(query)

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
        genre: Names = None,
        tag: Names = None,
        **ranges: Bounds | None,
    ) -> list[Album]:
        """As :meth:`similar`, for whole albums. An album passes if half of its tracks do."""
        query = Query(
            Filters.of(genre, tag, ranges),
            Limits(k, minutes, per_artist),
            seeds=as_seeds(seeds),
            facet=facet,
            fold_duplicates=fold_duplicates,
            relative_to=relative_to,
            prefix=prefix,
        )
        return self.search(notify).similar_albums(query)

    def search(self, notify: Notify = _quiet) -> Search:
        """The object that answers a ``Query``. The command line uses it; programs need not."""
        return Search(self._store, self._reader, self._current_index, notify)

    def outdated(self) -> dict[str, int]:
        """For each task whose model has changed, how many tracks need a scan with the new one."""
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

    def _check_writable(self) -> None:
        if is_read_only(self.path):
            raise InputError(
                f"cannot change the library {self.path}: it or its folder is read-only"
            )

    def _current_index(self) -> Index:
        if self._index is None or self._index.version != self._store.version:
            self._index = Index(self._store, self._reader)
        return self._index


def _as_paths(name: str, paths: Any) -> list[str]:
    """Check an argument that is one path or several."""
    checked = as_list(paths)
    for path in checked:
        check_path(name, path)
    return [os.fspath(path) for path in checked]
