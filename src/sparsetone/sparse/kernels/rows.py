"""A sparse vector times a matrix. At these sizes, calling BLAS costs more than the arithmetic."""

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline, unsigned
from sparsetone.sparse.kernels.simd import STRIP, lanes, load, load_strip, store


@inline
def subtract_rows(
    out: Array,
    start: Array,
    scale: float,
    matrix: Array,
    rows: Array,
    weights: Array,
    count: int,
    backwards: bool = False,
) -> None:
    """Compute ``out = scale * start - weights[:count] @ matrix[rows[:count]]``.

    ``start`` may be the same array as ``out``. ``backwards`` reverses the order in which the rows
    are read. If repeated calls on the same rows alternate the order, each call starts with the rows
    that are still in the cache.
    """
    first, direction = (count - 1, -1) if backwards else (0, 1)
    stride = matrix.shape[1]
    strips_end = len(out) // STRIP * STRIP
    for offset in range(0, strips_end, STRIP):
        strip = scale * load_strip(start, offset)
        for n_done in range(count):
            i = unsigned(first + direction * n_done)
            strip = strip - weights[i] * load_strip(matrix, rows[i] * stride + offset)
        store(out, offset, strip)
    for offset in range(strips_end, len(out), lanes(out)):
        vector = scale * load(start, offset)
        for n_done in range(count):
            i = unsigned(first + direction * n_done)
            vector = vector - weights[i] * load(matrix, rows[i] * stride + offset)
        store(out, offset, vector)
