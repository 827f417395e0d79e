"""The library laid out on a plane, with each track's neighbours: the data behind the map."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.datasets.tags import ALL
from sparsetone.errors import InputError
from sparsetone.library.index import Index
from sparsetone.library.reader import ANALYSED, TrackRow
from sparsetone.library.records import LibraryTrack
from sparsetone.models.distances import full_matrix, nearest
from sparsetone.models.similarity import DistanceModel
from sparsetone.threads import count_physical_cores, single_blas_thread, thread_map

MAX_MAP_TRACKS = 200_000
_LANDMARKS = 1500
_NEIGHBOURS = 12
_ANCHORS = 5


@dataclass(frozen=True)
class Layout:
    """The library on a plane, where tracks that sound alike lie near each other.

    Attributes
    ----------
    tracks : list of LibraryTrack
        One for each song, in the order of their paths. Missing files are left out.
    places : ndarray of shape (n_tracks, 2)
        In the unit square.
    neighbours : ndarray of shape (n_tracks, n_neighbours)
        Each track's nearest, as positions in ``tracks``.
    words : list of str
        What a search finds each by, which its copies add to.
    tags : list of list of str
        The tags that each has.

    Examples
    --------
    >>> with st.Library("music.db") as library:
    ...     _ = library.scan("Music")
    ...     library.layout().places.shape
    (8, 2)
    """

    tracks: list[LibraryTrack]
    places: Array
    neighbours: Array
    words: list[str]
    tags: list[list[str]]


def lay_out(index: Index, seed: int, n_jobs: int | None) -> Layout:
    """Place a sample by t-SNE, and every other track among its nearest in the sample."""
    if len(index.ids) > MAX_MAP_TRACKS:
        raise InputError(
            f"a map is limited to {MAX_MAP_TRACKS:,} tracks, and there are {len(index.ids):,}"
        )
    rows, known = list(index.reader.rows(ANALYSED, details=False)), set(index.ids.tolist())
    songs: dict[int, TrackRow] = {}
    for row in rows:  # Of a song's copies, the first with a title stands for it.
        other = songs.get(row.song)
        better = other is None or (row.track.title and not other.track.title)
        if better and row.audio in known and not row.track.missing:
            songs[row.song] = row
    rows = [row for row in rows if songs.get(row.song) is row]
    if not rows:
        raise InputError("all of the library's files are missing: is their drive mounted?")
    words: defaultdict[int, dict[str, None]] = defaultdict(dict)
    tags = {}
    for song, audio, text, names in index.reader.select(
        "coalesce(song, id), id, words, tag_names", ANALYSED
    ):
        words[song] |= dict.fromkeys(text.split())
        tags[audio] = (names or "").split("\n")[1:-1]
    vectors = index.vectors[np.searchsorted(index.ids, [row.audio for row in rows])]
    places = _places(index.model, vectors, np.random.default_rng(seed), n_jobs)
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    neighbours, _ = nearest(index.model, vectors, _NEIGHBOURS, ALL, n_jobs)
    return Layout(
        [row.track for row in rows],
        places,
        neighbours,
        [" ".join(words[row.song]) for row in rows],
        [tags[row.audio] if row.track.music else [] for row in rows],
    )


def _places(
    model: DistanceModel, vectors: Array, rng: np.random.Generator, n_jobs: int | None
) -> Array:
    from sklearn.manifold import TSNE

    if len(vectors) < 4:
        return np.array([[0.0, 0.0], [1.0, 0.0], [0.5, 1.0]])[: len(vectors)]
    count_physical_cores()
    sample = rng.permutation(len(vectors))[:_LANDMARKS]
    embedding = TSNE(
        metric="precomputed",
        init="random",
        perplexity=min(30, (len(sample) - 1) / 3),
        max_iter=500,
        random_state=int(rng.integers(2**31)),
    )
    with single_blas_thread():
        fixed = embedding.fit_transform(np.sqrt(full_matrix(model, vectors[sample], ALL, n_jobs)))
    compare = model.comparer(vectors[sample], ALL)

    def place(span: slice) -> Array:
        distances = np.maximum(compare(vectors[span], slice(0, len(sample))), 1e-4)
        near = np.argpartition(distances, min(_ANCHORS, len(sample) - 1), axis=1)[:, :_ANCHORS]
        weights = np.take_along_axis(distances, near, axis=1).astype(float) ** -3
        return np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), fixed[near])  # type: ignore[no-any-return]

    places = np.concatenate(thread_map(place, spans(len(vectors), 512), n_jobs))
    places[sample] = fixed
    return places
