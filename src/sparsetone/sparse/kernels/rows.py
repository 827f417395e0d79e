"""A sparse vector times a matrix. At these sizes a call into BLAS costs more than the sums."""

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline, unsigned
from sparsetone.sparse.kernels.simd import STRIP, lanes, load, load_strip, store


@inline
def subtract_rows(
    out: Array,
    start: Array,
    keep: float,
    matrix: Array,
    rows: Array,
    weights: Array,
    count: int,
    backwards: bool = False,
) -> None:
    """``out = keep * start - weights[:count] @ matrix[rows[:count]]``. ``start`` may be ``out``.

    A caller that reads the same rows again and again finds the last ones still in the cache, if
    every other call goes ``backwards``.
    """
    first, turn = (count - 1, -1) if backwards else (0, 1)
    stride, strips = matrix.shape[1], len(out) // STRIP * STRIP
    for at in range(0, strips, STRIP):
        strip = keep * load_strip(start, at)
        for done in range(count):
            i = unsigned(first + turn * done)
            strip = strip - weights[i] * load_strip(matrix, rows[i] * stride + at)
        store(out, at, strip)
    for at in range(strips, len(out), lanes(out)):
        vector = keep * load(start, at)
        for done in range(count):
            i = unsigned(first + turn * done)
            vector = vector - weights[i] * load(matrix, rows[i] * stride + at)
        store(out, at, vector)
