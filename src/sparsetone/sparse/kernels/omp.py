"""Orthogonal matching pursuit (OMP): add the best atom, refit all codes, and repeat."""

from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels import factor as inverse_gram
from sparsetone.sparse.kernels.compiling import inline, kernel, runtime_int
from sparsetone.sparse.kernels.masking import ensure_gram_row, select_row
from sparsetone.sparse.kernels.reductions import finish_argmax, update_argmax
from sparsetone.sparse.kernels.simd import lanes, load, splat, store
from sparsetone.sparse.kernels.workspace import Workspace, recompute_residual, write_codes


class PursuitLimits(NamedTuple):
    """The conditions under which OMP stops."""

    n_nonzero: int
    max_error: float  # Negative if the error has no bound
    rounding: float  # The relative rounding error of a residual correlation
    min_distance: float  # The smallest usable squared distance of a new atom from the active ones


@kernel
def pursue_rows(
    work: Workspace,
    limits: PursuitLimits,
    correlations: Array,
    energies: Array,
    codes: Array,
    gains: Array,
    solved: Array,
) -> None:
    """Run OMP on each row, given ``correlations`` of shape (n_rows, n_padded_atoms).

    ``energies`` holds the squared norm of each row, and is read only if the error has a bound. The
    results are written to ``codes``, of shape (n_rows, n_atoms), which must hold zeros, and to
    ``gains`` and ``solved``, of shape (n_rows,). A gain is half the reduction of the squared error.
    A row is not solved if rounding errors stopped OMP before it reached a limit.
    """
    factor, atoms = work.factor, work.factor.atoms
    for row in range(len(codes)):
        size = runtime_int(0)  # The number of active atoms
        error_reduction = 0.0
        converged = True
        select_row(work.mask, row)
        while size < limits.n_nonzero and (
            limits.max_error < 0 or energies[row] - error_reduction > limits.max_error
        ):
            noise = limits.rounding * recompute_residual(work, size, correlations[row])
            correlation, atom = _most_correlated(work.residual)
            if correlation <= noise:
                converged = correlation == 0
                break
            ensure_gram_row(work.mask, work.gram, atom)
            atoms[size] = atom
            if inverse_gram.extend(factor, size, size + 1, work.gram) < limits.min_distance:
                converged = False
                break
            size += 1
            for slot in range(size):
                work.rhs[slot] = work.residual[atoms[slot]]
            error_reduction += inverse_gram.solve(factor, size, work.rhs, work.direction)
            for offset in range(0, size, lanes(work.codes)):
                store(work.codes, offset, load(work.codes, offset) + load(work.direction, offset))
        gains[row] = 0.5 * error_reduction
        solved[row] = converged and error_reduction < np.inf
        write_codes(work, size, codes[row])
        if not solved[row]:  # Clear the padding too, so that no overflow reaches the next row.
            work.codes[:] = 0


@inline
def _most_correlated(residual: Array) -> tuple[float, int]:
    """Return the largest absolute residual correlation, and its atom."""
    best = positions = splat(residual, 0)
    for offset in range(0, len(residual), lanes(residual)):
        best, positions = update_argmax(best, positions, abs(load(residual, offset)), offset)
    return finish_argmax(best, positions)
