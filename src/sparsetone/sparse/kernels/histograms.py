"""The five histogram measures of Lin, Cheng and Wu (2011), between two sets of tracks."""

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import kernel

N_MEASURES = 5
_BLOCK_TRACKS = 256


class Histograms:
    """The histograms of many tracks, stored so that queries can be compared with them quickly.

    ``rows`` has shape (n_tracks, n_bins), and each row sums to one or to zero.
    """

    def __init__(self, rows: Array) -> None:
        self.by_bin = np.ascontiguousarray(rows.T, np.float32)
        self.sums, self.squares = _sums(rows)

    def measure(self, queries: Array, span: slice, out: Array, first: int) -> None:
        """Compare ``queries``, of shape (n_queries, n_bins), with the tracks in ``span``.

        Five measures in [0, 1] are written to ``out[query, track, first : first + 5]``. In order,
        they are ``sum(2pq / (p + q))``, Euclidean distance / sqrt(2), Manhattan distance / 2,
        intersection, and cosine distance. The first and the fourth are similarities, so identical
        tracks do not give a row of zeros.
        """
        queries = np.ascontiguousarray(queries, np.float32)
        scratch = np.empty((3, _BLOCK_TRACKS), np.float32)
        track_arrays = self.by_bin, self.sums, self.squares
        _measure(queries, *_sums(queries), *track_arrays, span.start, scratch, out, first)


def _sums(rows: Array) -> tuple[Array, Array]:
    """Return each row's sum, and each row's sum of squares."""
    return rows.sum(axis=1, dtype=np.float64), np.square(rows, dtype=np.float64).sum(axis=1)


@kernel
def _measure(
    queries: Array,
    query_sums: Array,
    query_squares: Array,
    by_bin: Array,
    sums: Array,
    squares: Array,
    start: int,
    scratch: Array,
    out: Array,
    first: int,
) -> None:
    """Compute the five measures from three sums over the bins.

    A bin adds nothing to these sums if it is empty in either histogram. So the loop visits only the
    query's non-empty bins, about a sixth of all. The inner loop is vectorised over tracks.
    """
    harmonic, intersection, dot = scratch[0], scratch[1], scratch[2]
    for offset in range(0, out.shape[1], _BLOCK_TRACKS):
        begin, count = start + offset, min(_BLOCK_TRACKS, out.shape[1] - offset)
        for query in range(len(queries)):
            scratch[:] = 0
            for bin_ in range(queries.shape[1]):
                p = queries[query, bin_]
                if p > 0:
                    track_values = by_bin[bin_, begin : begin + count]
                    for i in range(count):
                        q = track_values[i]
                        harmonic[i] += p * q / (p + q)
                        intersection[i] += min(p, q)
                        dot[i] += p * q
            for i in range(count):
                query_square, track_square = query_squares[query], squares[begin + i]
                row = out[query, offset + i]
                row[first] = 2 * harmonic[i]
                row[first + 1] = np.sqrt(max(0.5 * (query_square + track_square) - dot[i], 0.0))
                row[first + 2] = max(
                    0.5 * (query_sums[query] + sums[begin + i]) - intersection[i], 0.0
                )
                row[first + 3] = intersection[i]
                row[first + 4] = max(1 - dot[i] / np.sqrt(query_square * track_square + 1e-30), 0.0)
