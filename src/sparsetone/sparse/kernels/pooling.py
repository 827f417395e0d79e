"""Summing sparse codes into blocks of time."""

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import kernel


@kernel
def add_signed(codes: Array, blocks: Array, sums: Array) -> None:
    """Add ``codes[time, position]`` to ``sums[blocks[time], position]``, each sign on its own."""
    for time in range(len(codes)):
        for position in range(codes.shape[1]):
            code, cell = codes[time, position], sums[blocks[time], position]
            above, below = cell[0], cell[1]
            for atom in range(len(code)):
                above[atom] += max(code[atom], code.dtype.type(0))
            for atom in range(len(code)):
                below[atom] -= min(code[atom], code.dtype.type(0))
