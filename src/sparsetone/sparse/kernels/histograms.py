"""The paper's five measures between histograms, for every pair of two sets of tracks."""

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import kernel

N_MEASURES = 5
_BLOCK_TRACKS = 256


class Histograms:
    """Histograms that sum to one or to zero, laid out to be compared against."""

    def __init__(self, rows: Array) -> None:
        self.by_bin = np.ascontiguousarray(rows.T, np.float32)
        self.sums, self.squares = _sums(rows)

    def measure(self, queries: Array, span: slice, out: Array, first: int) -> None:
        """Write five measures in [0, 1] to ``out[query, track, first:]``.

        In order: ``sum(2pq / (p + q))``, Euclidean / sqrt(2), Manhattan / 2, intersection, and
        cosine distance. The first and the fourth are similarities, so identical tracks do not
        give a row of zeros.
        """
        queries = np.ascontiguousarray(queries, np.float32)
        scratch = np.empty((3, _BLOCK_TRACKS), np.float32)
        own = self.by_bin, self.sums, self.squares
        _measure(queries, *_sums(queries), *own, span.start, scratch, out, first)


def _sums(rows: Array) -> tuple[Array, Array]:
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
    """All five follow from three sums whose terms vanish where either histogram is empty.

    So only a query's filled bins are visited, about a sixth, and the vectors run across tracks.
    """
    harmonic, shared, dot = scratch[0], scratch[1], scratch[2]
    for offset in range(0, out.shape[1], _BLOCK_TRACKS):
        begin, count = start + offset, min(_BLOCK_TRACKS, out.shape[1] - offset)
        for query in range(len(queries)):
            scratch[:] = 0
            for bin_ in range(queries.shape[1]):
                p = queries[query, bin_]
                if p > 0:
                    others = by_bin[bin_, begin : begin + count]
                    for i in range(count):
                        q = others[i]
                        harmonic[i] += p * q / (p + q)
                        shared[i] += min(p, q)
                        dot[i] += p * q
            for i in range(count):
                mine, theirs, row = query_squares[query], squares[begin + i], out[query, offset + i]
                row[first] = 2 * harmonic[i]
                row[first + 1] = np.sqrt(max(0.5 * (mine + theirs) - dot[i], 0.0))
                row[first + 2] = max(0.5 * (query_sums[query] + sums[begin + i]) - shared[i], 0.0)
                row[first + 3] = shared[i]
                row[first + 4] = max(1 - dot[i] / np.sqrt(mine * theirs + 1e-30), 0.0)
