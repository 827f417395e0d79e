"""The Gram matrix. NumPy's ``A @ A.T`` is slower, since it spends most time on mirroring."""

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.sparse.kernels.compiling import kernel, unsigned
from sparsetone.sparse.kernels.padding import aligned

_BLOCK_ATOMS = 128


def gram_of(unit_atoms: Array) -> Array:
    """Return the Gram matrix of unit atoms of shape (n_padded_atoms, n_features).

    The whole diagonal is set to one, even for the zero atoms that serve as padding.
    """
    gram = aligned((len(unit_atoms), len(unit_atoms)), unit_atoms.dtype)
    for block in spans(len(gram), _BLOCK_ATOMS):
        np.matmul(unit_atoms[block], unit_atoms[block.start :].T, out=gram[block, block.start :])
    _mirror(gram)
    return gram


@kernel
def _mirror(gram: Array) -> None:
    """Set the diagonal to one, and copy the blocks above it to the blocks below it.

    The size of the matrix is a multiple of four, because the atoms are padded.
    """
    for row in range(len(gram)):
        gram[row, row] = 1
    for top in range(0, len(gram), 4):
        for column in range(top // _BLOCK_ATOMS * _BLOCK_ATOMS):
            for row in range(4):
                gram[unsigned(top + row), column] = gram[column, unsigned(top + row)]
