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
_SAMPLE_SIZE = 1500
_NEIGHBOURS = 12
_ANCHORS = 5  # How many sampled tracks place each other track
_TRIANGLE = [[0.0, 0.0], [1.0, 0.0], [0.5, 1.0]]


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
        Each track's nearest tracks, as positions in ``tracks``.
    words : list of str
        The words that a search finds each track by, including those of its copies.
    tags : list of list of str
        Each track's predicted tags.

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
    """Place one track of each song on the plane, and find each one's neighbours."""
    if len(index.ids) > MAX_MAP_TRACKS:
        raise InputError(
            f"a map is limited to {MAX_MAP_TRACKS:,} tracks, and there are {len(index.ids):,}"
        )
    rows = _one_row_per_song(index)
    if not rows:
        raise InputError("all of the library's files are missing: is their drive mounted?")
    words_by_song: defaultdict[int, dict[str, None]] = defaultdict(dict)  # Ordered sets
    for song, words in index.reader.columns("coalesce(song, id), words", ANALYSED):
        words_by_song[song] |= dict.fromkeys(words.split())
    tags_by_audio = index.reader.tag_names()
    vectors = index.vectors[np.searchsorted(index.ids, [row.audio for row in rows])]
    places = _places(index.model, vectors, np.random.default_rng(seed), n_jobs)
    neighbours, _ = nearest(index.model, vectors, _NEIGHBOURS, ALL, n_jobs)
    return Layout(
        tracks=[row.track for row in rows],
        places=(places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9),
        neighbours=neighbours,
        words=[" ".join(words_by_song[row.song]) for row in rows],
        tags=[tags_by_audio.get(row.audio, []) if row.track.music else [] for row in rows],
    )


def _one_row_per_song(index: Index) -> list[TrackRow]:
    """Of the copies of a song that are not missing, take the first that has a title."""
    rows, indexed_audio = list(index.reader.rows(ANALYSED, details=False)), set(index.ids.tolist())
    by_song: dict[int, TrackRow] = {}
    for row in rows:
        if row.audio in indexed_audio and not row.track.missing:
            earlier = by_song.get(row.song)
            if earlier is None or (row.track.title and not earlier.track.title):
                by_song[row.song] = row
    return [row for row in rows if by_song.get(row.song) is row]


def _places(
    model: DistanceModel, vectors: Array, rng: np.random.Generator, n_jobs: int | None
) -> Array:
    """Place a sample by t-SNE, and every other track among its nearest tracks in that sample."""
    from sklearn.manifold import TSNE

    if len(vectors) <= len(_TRIANGLE):  # Too few for t-SNE
        return np.array(_TRIANGLE[: len(vectors)])
    count_physical_cores()
    sample = rng.permutation(len(vectors))[:_SAMPLE_SIZE]
    tsne = TSNE(
        metric="precomputed",
        init="random",
        perplexity=min(30, (len(sample) - 1) / 3),
        max_iter=500,
        random_state=int(rng.integers(2**31)),
    )
    with single_blas_thread():
        sample_distances = full_matrix(model, vectors[sample], ALL, n_jobs)
        sample_places = tsne.fit_transform(np.sqrt(sample_distances))
    compare = model.comparer(vectors[sample], ALL)

    def interpolate(span: slice) -> Array:
        """Each place is a mean of the nearest sampled places, weighted by inverse distance."""
        distances = np.maximum(compare(vectors[span], slice(0, len(sample))), 1e-4)
        anchors = np.argpartition(distances, min(_ANCHORS, len(sample) - 1), axis=1)[:, :_ANCHORS]
        weights = np.take_along_axis(distances, anchors, axis=1).astype(float) ** -3
        weights /= weights.sum(axis=1, keepdims=True)
        return np.asarray(np.einsum("ij,ijk->ik", weights, sample_places[anchors]))

    places = np.concatenate(thread_map(interpolate, spans(len(vectors), 512), n_jobs))
    places[sample] = sample_places
    return places
