"""Orthogonal matching pursuit: add the best atom, refit all of them, and repeat."""

from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels import factor as inverse
from sparsetone.sparse.kernels.compiling import inline, kernel, variable
from sparsetone.sparse.kernels.masking import need_gram_row, turn_to
from sparsetone.sparse.kernels.reductions import keep_largest, largest_place
from sparsetone.sparse.kernels.simd import lanes, load, splat, store
from sparsetone.sparse.kernels.workspace import Workspace, hand_over, refresh


class Limits(NamedTuple):
    """When to stop."""

    n_nonzero: int
    max_error: float  # Negative for none
    rounding: float  # The correlation that rounding can cause, for each unit of a residual's terms
    least_distance: float  # An atom that is nearer to the span of the others cannot be resolved


@kernel
def pursue_rows(
    work: Workspace,
    limits: Limits,
    correlations: Array,
    energies: Array,
    codes: Array,
    gains: Array,
    solved: Array,
) -> None:
    """Write each row's codes into zeroed ``codes``, and half the fall in its error into ``gains``.

    A row is not ``solved`` if rounding stopped it short of the limits.
    """
    factor, atoms = work.factor, work.factor.atoms
    for row in range(len(codes)):
        size, fall, done = variable(0), 0.0, True
        turn_to(work.mask, row)
        while size < limits.n_nonzero and (
            limits.max_error < 0 or energies[row] - fall > limits.max_error
        ):
            noise = limits.rounding * refresh(work, size, correlations[row])
            strength, atom = _strongest(work.residual)
            if strength <= noise:
                done = strength == 0
                break
            need_gram_row(work.mask, work.gram, atom)
            atoms[size] = atom
            if inverse.extend(factor, size, size + 1, work.gram) < limits.least_distance:
                done = False
                break
            size += 1
            for slot in range(size):
                work.values[slot] = work.residual[atoms[slot]]
            fall += inverse.solve(factor, size, work.values, work.direction)
            for at in range(0, size, lanes(work.codes)):
                store(work.codes, at, load(work.codes, at) + load(work.direction, at))
        gains[row], solved[row] = 0.5 * fall, done and fall < np.inf
        hand_over(work, size, codes[row])
        if not solved[row]:  # An overflow must not reach the next row through the padding.
            work.codes[:] = 0


@inline
def _strongest(residual: Array) -> tuple[float, int]:
    best = places = splat(residual, 0)
    for at in range(0, len(residual), lanes(residual)):
        best, places = keep_largest(best, places, abs(load(residual, at)), at)
    return largest_place(best, places)
