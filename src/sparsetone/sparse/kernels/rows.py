"""A sparse vector times a matrix. At these sizes a call into BLAS costs more than the sums."""

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline
from sparsetone.sparse.kernels.simd import lanes, load, splat, store


@inline
def subtract_rows(out: Array, matrix: Array, rows: Array, weights: Array, count: int) -> None:
    """``out -= weights[:count] @ matrix[rows[:count]]``, four rows to each pass over ``out``."""
    stride, last = matrix.shape[1], count - 1
    for i in range(0, count, 4):
        # The last group is filled up with its final row again, at no weight.
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, weight_a = rows[i] * stride, splat(out, weights[i])
        b, weight_b = rows[j] * stride, splat(out, weights[j] if j > i else 0)
        c, weight_c = rows[k] * stride, splat(out, weights[k] if k > j else 0)
        d, weight_d = rows[m] * stride, splat(out, weights[m] if m > k else 0)
        for at in range(0, len(out), lanes(out)):
            first = weight_a * load(matrix, a + at) + weight_b * load(matrix, b + at)
            second = weight_c * load(matrix, c + at) + weight_d * load(matrix, d + at)
            store(out, at, load(out, at) - (first + second))
