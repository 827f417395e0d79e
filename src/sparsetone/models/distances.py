"""Distance matrices and nearest neighbours for a collection of tracks, computed in parallel."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.errors import InputError, check_count
from sparsetone.models.similarity import DistanceModel
from sparsetone.threads import Threads, thread_map

MAX_MATRIX_TRACKS = 15_000
MAX_NEIGHBOUR_ENTRIES = 75_000_000
_TILE = 384  # The matrix is computed in square tiles with this many rows.


def check_matrix_size(n_tracks: int) -> None:
    """Refuse a full matrix that would take more than about 1 GB."""
    if n_tracks > MAX_MATRIX_TRACKS:
        raise InputError(
            f"a full matrix is limited to {MAX_MATRIX_TRACKS:,} tracks, not {n_tracks:,}: "
            "use --top K to get each track's nearest tracks (in Python, call neighbours)"
        )


def check_neighbour_count(n_tracks: int, count: int) -> int:
    """Return how many neighbours each track will get, or refuse a result that is too large."""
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
    """Return the symmetric float32 distance matrix. ``clip`` sets negative distances to zero."""
    check_matrix_size(len(vectors))
    matrix = np.empty((len(vectors), len(vectors)), np.float32)
    for rows, columns, tile in _tiles(model, vectors, facet, n_jobs):
        matrix[rows, columns] = tile
    np.fill_diagonal(matrix, 0)
    return np.maximum(matrix, 0, out=matrix) if clip else matrix


def cross_matrix(
    model: DistanceModel, queries: Array, collection: Array, facet: str, n_jobs: int | None
) -> Array:
    """Return the float32 distance from each query to each vector of the collection."""
    compare = model.comparer(collection, facet)

    def compare_batch(batch: slice) -> Array:
        return compare(queries[batch], slice(0, len(collection))).clip(0)

    batches = spans(len(queries), max(_TILE**2 // len(collection), 1))
    return np.concatenate(thread_map(compare_batch, batches, n_jobs))


def nearest(
    model: DistanceModel, vectors: Array, count: int, facet: str, n_jobs: int | None
) -> tuple[Array, Array]:
    """Return the indices and distances of each track's neighbours, without a full matrix."""
    count = check_neighbour_count(len(vectors), count)
    indices = np.zeros((len(vectors), count), np.intp)
    distances = np.full((len(vectors), count), np.inf, np.float32)
    if count == 0:
        return indices, distances
    for rows, columns, tile in _tiles(model, vectors, facet, n_jobs):
        if rows == columns:
            np.fill_diagonal(tile, np.inf)
        # After the first tiles, few rows find a closer neighbour. Only those rows are sorted.
        improved = np.flatnonzero(tile.min(axis=1) < distances[rows, -1])
        tracks = improved + rows.start
        new_distances = tile[improved]
        new_indices = np.broadcast_to(np.r_[columns], new_distances.shape)
        merged_distances = np.hstack([distances[tracks], new_distances])
        merged_indices = np.hstack([indices[tracks], new_indices])
        order = np.argsort(merged_distances, axis=1)[:, :count]
        distances[tracks] = np.take_along_axis(merged_distances, order, axis=1)
        indices[tracks] = np.take_along_axis(merged_indices, order, axis=1)
    return indices, np.maximum(distances, 0)


def _tiles(
    model: DistanceModel, vectors: Array, facet: str, n_jobs: int | None
) -> Iterator[tuple[slice, slice, Array]]:
    """Yield the rows, columns and values of every tile. The lower triangle mirrors the upper."""
    compare = model.comparer(vectors, facet)

    def compute(position: tuple[slice, slice]) -> tuple[slice, slice, Array]:
        rows, columns = position
        return rows, columns, compare(vectors[rows], columns)

    upper_triangle = combinations_with_replacement(spans(len(vectors), _TILE), 2)
    with Threads(n_jobs) as threads:
        for rows, columns, tile in threads.stream(compute, upper_triangle):
            if rows == columns:
                yield rows, columns, np.minimum(tile, tile.T)
            else:
                yield rows, columns, tile
                yield columns, rows, tile.T
