"""The Gram matrix. NumPy's symmetric product spends longer on mirroring it than on the sums."""

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.sparse.kernels.compiling import kernel, unsigned
from sparsetone.sparse.kernels.padding import aligned

_BLOCK = 128


def gram_of(unit: Array) -> Array:
    """Of unit atoms, whose number is padded with zero ones. Its whole diagonal is one."""
    gram = aligned((len(unit), len(unit)), unit.dtype)
    for block in spans(len(gram), _BLOCK):
        np.matmul(unit[block], unit[block.start :].T, out=gram[block, block.start :])
    _mirror(gram)
    return gram


@kernel
def _mirror(gram: Array) -> None:
    """Padding makes the size a multiple of four."""
    for row in range(len(gram)):
        gram[row, row] = 1
    for top in range(0, len(gram), 4):
        for column in range(top // _BLOCK * _BLOCK):
            for row in range(4):
                gram[unsigned(top + row), column] = gram[column, unsigned(top + row)]
