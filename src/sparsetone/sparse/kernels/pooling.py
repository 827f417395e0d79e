"""Summing sparse codes into blocks of time."""

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import kernel


@kernel
def add_signed(codes: Array, blocks: Array, sums: Array) -> None:
    """Add the positive and the negative parts of the codes to separate sums for each block.

    ``codes`` has shape (n_times, n_positions, n_atoms), and ``blocks`` gives the block of each
    time. ``sums`` has shape (n_blocks, n_positions, 2, n_atoms). Negative parts are added as
    magnitudes.
    """
    for time in range(len(codes)):
        for position in range(codes.shape[1]):
            code, cell = codes[time, position], sums[blocks[time], position]
            positive, negative = cell[0], cell[1]
            for atom in range(len(code)):
                positive[atom] += max(code[atom], code.dtype.type(0))
            for atom in range(len(code)):
                negative[atom] -= min(code[atom], code.dtype.type(0))
