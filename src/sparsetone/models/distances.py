"""Distances within a collection: all of them, or each track's nearest, on all cores."""

from collections.abc import Iterator

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.errors import InputError, check_count
from sparsetone.models.similarity import DistanceModel
from sparsetone.threads import Threads, thread_map

MAX_MATRIX_TRACKS = 15_000
MAX_NEIGHBOUR_ENTRIES = 75_000_000
_TILE = 384


def check_matrix_size(n_tracks: int) -> None:
    """Refuse a full matrix that would take more than about 1 GB."""
    if n_tracks > MAX_MATRIX_TRACKS:
        raise InputError(
            f"a full matrix is limited to {MAX_MATRIX_TRACKS:,} tracks, not {n_tracks:,}: "
            "ask for each track's nearest with --top K (in Python, neighbours)"
        )


def check_neighbour_count(n_tracks: int, count: int) -> int:
    """Return how many neighbours each track will get, or refuse a result past the limit."""
    count = min(check_count("the number of neighbours", count), n_tracks - 1)
    if n_tracks * count > MAX_NEIGHBOUR_ENTRIES:
        raise InputError(
            f"{count:,} neighbours for each of {n_tracks:,} tracks are too many: "
            f"ask for at most {MAX_NEIGHBOUR_ENTRIES // n_tracks:,}"
        )
    return count


def full_matrix(
    model: DistanceModel, vectors: Array, facet: str, n_jobs: int | None, *, clip: bool = True
) -> Array:
    """Symmetric float32 distances with a zero diagonal."""
    check_matrix_size(len(vectors))
    matrix = np.empty((len(vectors), len(vectors)), np.float32)
    for rows, columns, tile in _tiles(model, vectors, facet, n_jobs):
        matrix[rows, columns] = tile
    np.fill_diagonal(matrix, 0)
    return np.maximum(matrix, 0, out=matrix) if clip else matrix


def cross_matrix(
    model: DistanceModel, queries: Array, collection: Array, facet: str, n_jobs: int | None
) -> Array:
    """Float32 distances from each of some vectors to each of others."""
    compare, every = model.comparer(collection, facet), slice(0, len(collection))
    cuts = spans(len(queries), max(_TILE**2 // len(collection), 1))
    return np.concatenate(
        thread_map(lambda rows: compare(queries[rows], every).clip(0), cuts, n_jobs)
    )


def nearest(
    model: DistanceModel, vectors: Array, count: int, facet: str, n_jobs: int | None
) -> tuple[Array, Array]:
    """The indices and distances of each track's nearest others. The matrix is never held."""
    count = check_neighbour_count(len(vectors), count)
    indices = np.zeros((len(vectors), count), np.intp)
    distances = np.full((len(vectors), count), np.inf, np.float32)
    for rows, columns, tile in _tiles(model, vectors, facet, n_jobs) if count else ():
        if rows == columns:
            np.fill_diagonal(tile, np.inf)
        # Soon few rows have anything to gain from a tile, and only those are sorted.
        gaining = np.flatnonzero(tile.min(axis=1) < distances[rows, -1])
        tile, gaining = tile[gaining], gaining + rows.start
        merged = np.hstack([distances[gaining], tile])
        owners = np.hstack([indices[gaining], np.broadcast_to(np.r_[columns], tile.shape)])
        order = np.argsort(merged, axis=1)[:, :count]
        distances[gaining] = np.take_along_axis(merged, order, axis=1)
        indices[gaining] = np.take_along_axis(owners, order, axis=1)
    return indices, np.maximum(distances, 0)


def _tiles(
    model: DistanceModel, vectors: Array, facet: str, n_jobs: int | None
) -> Iterator[tuple[slice, slice, Array]]:
    """Yield every tile of the matrix. Only one triangle is computed; the other is its mirror."""
    compare, cuts = model.comparer(vectors, facet), spans(len(vectors), _TILE)

    def compute(corner: tuple[slice, slice]) -> tuple[slice, slice, Array]:
        return *corner, compare(vectors[corner[0]], corner[1])

    corners = ((rows, columns) for i, rows in enumerate(cuts) for columns in cuts[i:])
    with Threads(n_jobs) as threads:
        for rows, columns, tile in threads.stream(compute, corners):
            if rows == columns:
                yield rows, columns, np.minimum(tile, tile.T)
            else:
                yield rows, columns, tile
                yield columns, rows, tile.T
