"""The dictionary update: running statistics (thesis eq. 15) and a sweep over the atoms (eq. 16)."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sparsetone.arrays import Array, spans
from sparsetone.sparse.kernels.compiling import kernel, unsigned, variable
from sparsetone.sparse.kernels.padding import aligned, padded
from sparsetone.sparse.kernels.reductions import bits, squared_norm
from sparsetone.sparse.kernels.rows import subtract_rows
from sparsetone.sparse.kernels.simd import lanes, load

_BLOCK_ATOMS = 64


class Statistics:
    """``A = codes.T @ codes`` and ``B = codes.T @ rows``, summed over batches. All are widened."""

    def __init__(self, atoms: Array) -> None:
        self.A = aligned((len(atoms), padded(len(atoms), atoms.dtype)), atoms.dtype, fill=0)
        self.B = aligned(atoms.shape, atoms.dtype, fill=0)

    def add(self, codes: Array, rows: Array, keep: float = 1.0) -> Array:
        """Shrink the sums to the share ``keep``, and add a batch. Return each atom's uses."""
        shape = len(self.A), len(rows) + 1
        users, weights = np.empty(shape, np.uint32), np.empty(shape, rows.dtype)
        uses = np.zeros(len(self.A), np.uint32)
        _list_users(codes, users, weights, uses)
        _add_rows(self.A, keep, codes, users, weights, uses)
        _add_rows(self.B, keep, rows, users, weights, uses)
        return uses

    def forget(self, atoms: Array) -> None:
        """Erase the past of some atoms."""
        self.A[atoms], self.A[:, atoms], self.B[atoms] = 0, 0, 0

    def sweep(self, atoms: Array, *, positive: bool = False) -> None:
        """Move each atom in turn to its best place in the unit ball, given all the others.

        One matrix product gives a block of atoms their errors, and a kernel then only has to
        account for the moves within the block.
        """
        order = np.arange(_BLOCK_ATOMS, dtype=np.uint32)
        for block in spans(len(atoms), _BLOCK_ATOMS):
            errors = aligned(atoms[block].shape, atoms.dtype)
            np.matmul(self.A[block, : len(atoms)], atoms, out=errors)
            np.subtract(self.B[block], errors, out=errors)
            _sweep_block(atoms[block], errors, self.A[block, block].copy(), order, positive)


@kernel
def _list_users(codes: Array, users: Array, weights: Array, uses: Array) -> None:
    """For each atom, list the rows that use it, and their negated codes."""
    for row in range(len(codes)):
        for start in range(0, codes.shape[1], 64):
            found = 0
            for at in range(start, min(start + 64, codes.shape[1]), lanes(codes)):
                found |= bits(abs(load(codes[row], at)) > 0) << (at - start)
            while found:
                atom, found = unsigned(start + trailing_zeros(found)), found & (found - 1)
                users[atom, uses[atom]], weights[atom, uses[atom]] = row, -codes[row, atom]
                uses[atom] += 1


@kernel
def _add_rows(
    sums: Array, keep: float, rows: Array, users: Array, weights: Array, uses: Array
) -> None:
    for atom in range(len(sums)):
        subtract_rows(sums[atom], sums[atom], keep, rows, users[atom], weights[atom], uses[atom])


@kernel
def _sweep_block(atoms: Array, errors: Array, A: Array, order: Array, positive: bool) -> None:
    """Each row of ``errors`` is overwritten by its atom's move, for the later atoms to read."""
    for j in range(len(atoms)):
        atom, error = atoms[j], errors[j]
        if A[j, j] < np.finfo(A.dtype).tiny:
            error[:] = 0
            continue
        subtract_rows(error, error, 1.0, errors, order, A[j], j)
        rate = A.dtype.type(1 / A[j, j])
        for i in range(len(atom)):
            moved = atom[i] + rate * error[i]
            error[i] = 0 if positive and moved < 0 else moved
        shrink = A.dtype.type(1 / max(np.sqrt(squared_norm(error, variable(0), len(error))), 1))
        for i in range(len(atom)):
            moved = shrink * error[i]
            atom[i], error[i] = moved, moved - atom[i]
