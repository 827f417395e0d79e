"""The dictionary update of Mairal et al. (2009): running statistics, and a sweep over atoms.

These are equations 15 and 16 of the thesis (O'Brien 2015).
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sparsetone.arrays import Array, spans
from sparsetone.sparse.kernels.compiling import kernel, runtime_int, unsigned
from sparsetone.sparse.kernels.padding import aligned, padded
from sparsetone.sparse.kernels.reductions import bits, squared_norm
from sparsetone.sparse.kernels.rows import subtract_rows
from sparsetone.sparse.kernels.simd import lanes, load

_BLOCK_ATOMS = 64
_MASK_BITS = 64  # The number of codes whose non-zero flags fit in one integer


class Statistics:
    """The sums ``A = codes.T @ codes`` and ``B = codes.T @ rows`` over all batches so far.

    ``A`` has shape (n_atoms, n_padded_atoms), and ``B`` has shape (n_atoms, n_padded_features).
    Atoms, codes and rows must have their columns padded by :func:`.widened`.
    """

    def __init__(self, atoms: Array) -> None:
        self.A = aligned((len(atoms), padded(len(atoms), atoms.dtype)), atoms.dtype, fill=0)
        self.B = aligned(atoms.shape, atoms.dtype, fill=0)

    def add(self, codes: Array, rows: Array, keep: float = 1.0) -> Array:
        """Multiply the sums by ``keep``, and add a batch. Return how many rows use each atom."""
        shape = len(self.A), len(rows) + 1
        row_indices, weights = np.empty(shape, np.uint32), np.empty(shape, rows.dtype)
        use_counts = np.zeros(len(self.A), np.uint32)
        _list_nonzero_codes(codes, row_indices, weights, use_counts)
        _add_rows(self.A, keep, codes, row_indices, weights, use_counts)
        _add_rows(self.B, keep, rows, row_indices, weights, use_counts)
        return use_counts

    def forget(self, atoms: Array) -> None:
        """Set the statistics of the atoms with these indices to zero."""
        self.A[atoms] = 0
        self.A[:, atoms] = 0
        self.B[atoms] = 0

    def sweep(self, atoms: Array, *, positive: bool = False) -> None:
        """Update ``atoms`` in place, by one pass of block coordinate descent.

        Each atom in turn gets its best value in the unit ball, with the other atoms fixed. One
        matrix product computes the errors ``B - A @ atoms`` for a block of atoms. The kernel then
        only has to correct these errors for the changes within the block.
        """
        order = np.arange(_BLOCK_ATOMS, dtype=np.uint32)
        for block in spans(len(atoms), _BLOCK_ATOMS):
            errors = aligned(atoms[block].shape, atoms.dtype)
            np.matmul(self.A[block, : len(atoms)], atoms, out=errors)
            np.subtract(self.B[block], errors, out=errors)
            _sweep_block(atoms[block], errors, self.A[block, block].copy(), order, positive)


@kernel
def _list_nonzero_codes(
    codes: Array, row_indices: Array, weights: Array, use_counts: Array
) -> None:
    """For each atom, list the rows that use the atom.

    The row indices go to ``row_indices[atom]``, their negated codes to ``weights[atom]``, and their
    number to ``use_counts[atom]``.
    """
    for row in range(len(codes)):
        for start in range(0, codes.shape[1], _MASK_BITS):
            nonzero = 0  # One bit for each code
            for offset in range(start, min(start + _MASK_BITS, codes.shape[1]), lanes(codes)):
                nonzero |= bits(abs(load(codes[row], offset)) > 0) << (offset - start)
            while nonzero:
                atom = unsigned(start + trailing_zeros(nonzero))
                nonzero = nonzero & (nonzero - 1)  # Clear the lowest bit.
                row_indices[atom, use_counts[atom]] = row
                weights[atom, use_counts[atom]] = -codes[row, atom]
                use_counts[atom] += 1


@kernel
def _add_rows(
    sums: Array, keep: float, rows: Array, row_indices: Array, weights: Array, use_counts: Array
) -> None:
    """Compute ``sums = keep * sums + codes.T @ rows`` from the lists of non-zero codes."""
    for atom in range(len(sums)):
        subtract_rows(
            sums[atom], sums[atom], keep, rows, row_indices[atom], weights[atom], use_counts[atom]
        )


@kernel
def _sweep_block(atoms: Array, errors: Array, A: Array, order: Array, positive: bool) -> None:
    """Update one block of atoms. ``A`` is the block's square part of the statistics.

    Each row of ``errors`` is overwritten with the change in its atom, which the later atoms need.
    """
    for j in range(len(atoms)):
        atom, error = atoms[j], errors[j]
        if A[j, j] < np.finfo(A.dtype).tiny:
            error[:] = 0
            continue
        subtract_rows(error, error, 1.0, errors, order, A[j], j)
        rate = A.dtype.type(1 / A[j, j])
        for i in range(len(atom)):
            updated = atom[i] + rate * error[i]
            error[i] = 0 if positive and updated < 0 else updated
        shrink = A.dtype.type(1 / max(np.sqrt(squared_norm(error, runtime_int(0), len(error))), 1))
        for i in range(len(atom)):
            updated = shrink * error[i]
            atom[i], error[i] = updated, updated - atom[i]
