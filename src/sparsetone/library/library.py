"""The library's public face."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from sparsetone.errors import InputError, check_count
from sparsetone.library.database import connect, default_path, is_read_only, transaction
from sparsetone.library.index import Index
from sparsetone.library.layout import Layout, lay_out
from sparsetone.library.paths import Paths
from sparsetone.library.playlists import Selection, nearest_to, way_between
from sparsetone.library.records import Filter, LibraryTrack, Range, ScanReport
from sparsetone.library.scan import Scan
from sparsetone.library.store import Store
from sparsetone.models.files import PathLike, as_model
from sparsetone.models.genre import GenreModel
from sparsetone.text import genre_key
from sparsetone.workers import Progress, Workers


class Library:
    """Analysed tracks in one SQLite file. Any number of processes may search and scan it at once.

    ``len`` counts the analysed files. Use it in a ``with`` block, or call ``close``.

    Parameters
    ----------
    path : str or path-like, default=None
        None means the platform's folder for application data.
    create : bool, default=True
        Make the file if it is not there.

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

    def __init__(self, path: PathLike | None = None, *, create: bool = True) -> None:
        self.path = default_path() if path is None else Path(path)
        self._store = Store(connect(self.path, create=create))
        self._index: Index | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._store.count()

    def close(self) -> None:
        """Close the file."""
        self._store.db.close()

    def scan(
        self,
        folders: PathLike | Iterable[PathLike],
        *,
        models: Iterable[Any] = (),
        whole: bool = False,
        prune: bool = False,
        retry_failed: bool = False,
        n_jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        notify: Callable[[str], None] = lambda message: None,
    ) -> ScanReport:
        """Analyse what is new or changed below some folders.

        Parameters
        ----------
        folders : path or iterable of paths
        models : iterable of paths or fitted estimators, default=()
            They become the library's own. A task that never had one gets the starter.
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
        scan = Scan(self._store, Workers(n_jobs, scheduler, progress), notify)
        given = [as_model(model) for model in _listed(models)]
        roots = [os.fspath(folder) for folder in _listed(folders)]
        return scan.run(roots, given, whole=whole, retry=retry_failed, prune=prune)

    def forget(self, paths: PathLike | Iterable[PathLike]) -> int:
        """Remove the files at or below some ``paths`` from the library, and return how many."""
        self._check_writable()
        store, found = self._store, set[str]()
        with transaction(store.db):
            for path in map(os.path.abspath, _listed(paths)):
                below = {row[0] for row in store.files_below(path, Paths().real(path))}
                if not below:
                    raise InputError(f"the library has nothing at {path}, and was not changed")
                found |= below
            for path in found:
                store.remove_file(path)
            store.remove_unused_audio()
        return len(found)

    def tracks(
        self,
        *,
        genre: str | Iterable[str] | None = None,
        valence: Range | None = None,
        arousal: Range | None = None,
        failed: bool = False,
    ) -> Iterator[LibraryTrack]:
        """The analysed tracks within some limits, in order of path.

        Parameters
        ----------
        genre : str or iterable of str, default=None
            Only tracks of any of these genres.
        valence, arousal : (low, high), default=None
            Only tracks in these ranges. Either end may be None.
        failed : bool, default=False
            Give the files that failed instead.
        """
        return (
            track
            for _, track in self._store.tracks(self._filter(genre, valence, arousal), failed=failed)
        )

    def similar(
        self,
        seeds: PathLike | Iterable[PathLike],
        k: int = 10,
        *,
        to: PathLike | None = None,
        facet: str | None = None,
        genre: str | Iterable[str] | None = None,
        valence: Range | None = None,
        arousal: Range | None = None,
        per_artist: int | None = None,
        fold_duplicates: bool = True,
    ) -> list[LibraryTrack]:
        """The tracks nearest to some seeds, the nearest first.

        Parameters
        ----------
        seeds : path, str or iterable of these
            Files, inside the library or not, or words from a track's tags.
        k : int, default=10
            How many tracks.
        to : path or str, default=None
            Give instead ``k`` tracks that lead smoothly from one seed to this track.
        facet : str, default=None
            Compare by one facet of the tags, such as ``"emotion"``.
        genre : str or iterable of str, default=None
            Only tracks of any of these genres.
        valence, arousal : (low, high), default=None
            Only tracks in these ranges. Either end may be None.
        per_artist : int, default=None
            At most so many tracks by one artist.
        fold_duplicates : bool, default=True
            List a song once, however many encodings of it there are.
        """
        count, index = check_count("k", k), self._current_index()
        index.model.check_facet(facet)
        cap = None if per_artist is None else check_count("per_artist", per_artist)
        limits, names = self._filter(genre, valence, arousal), _listed(seeds)
        if not names or (to is not None and len(names) > 1):
            raise InputError("give one or more seed tracks, or just one for a way to another track")
        found = [index.find(name) for name in [*names, *([] if to is None else [to])]]
        selection = Selection(index, found, limits, cap, fold_duplicates)
        if to is None:
            return nearest_to(selection, found, count, facet)
        return way_between(selection, found[0], found[1], min(count, len(index.ids) + 2), facet)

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

    def _filter(
        self, genre: str | Iterable[str] | None, valence: Range | None, arousal: Range | None
    ) -> Filter:
        genres = () if genre is None else tuple(map(str, _listed(genre)))
        for name in genres:
            if not self._store.has_genre(name) and "genre" in self._store.model_keys():
                model = self._store.model("genre")
                assert isinstance(model, GenreModel)
                if genre_key(name) not in map(genre_key, model.classes):
                    raise InputError(
                        f"there is no genre {name!r}; the genres are: {', '.join(model.classes)}"
                    )
        return Filter(
            genres, valence and (valence[0], valence[1]), arousal and (arousal[0], arousal[1])
        )

    def _check_writable(self) -> None:
        if is_read_only(self.path):
            raise InputError(
                f"cannot change the library {self.path}: it or its folder is read-only"
            )

    def _current_index(self) -> Index:
        if self._index is None or self._index.version != self._store.version:
            self._index = Index(self._store)
        return self._index


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
