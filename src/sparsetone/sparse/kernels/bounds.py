"""The lasso with a bound on its error or L1 norm, solved by a search for the right penalty.

The search varies a ``level`` that multiplies every atom's penalty. While the active atoms and their
signs stay the same, the codes are linear in the level. Let ``w`` be the signed penalties of the
active atoms, and ``q = w @ inverse_gram @ w``. Then the L1 norm decreases as ``q * level``, and the
squared error increases as ``q * level**2``. So each lasso solution gives the level that meets the
bound exactly, if the active atoms do not change.
"""

import math
from typing import NamedTuple

from sparsetone.arrays import Array
from sparsetone.sparse.kernels import factor as inverse_gram
from sparsetone.sparse.kernels.compiling import inline
from sparsetone.sparse.kernels.masking import mask_scale
from sparsetone.sparse.kernels.simd import lanes, load, store, where
from sparsetone.sparse.kernels.workspace import Workspace, objective_terms

MIN_LEVEL = 1e-10
"""The lowest level that is tried, as a fraction of the level at which all codes become zero."""
_FIRST_LEVEL = 0.4  # The level that is tried first, as the same kind of fraction
_MIN_STEP_RATIO = 0.3  # Each level is at least this fraction of the previous one.


class Bound(NamedTuple):
    """A bound for every row. A kernel that gets None instead solves once, at level one."""

    on_error: bool  # True for a bound on the squared error, False for one on the L1 norm
    limit: float
    energies: Array  # (n_rows,): the squared norm of each row
    tol: float  # The relative change of level at which the search stops


class Search(NamedTuple):
    """The state of the search for one row's level."""

    level: float  # The level to solve at next
    low: float  # The level that meets the bound lies between low and high.
    high: float
    min_level: float
    finished: bool


@inline
def first_level(bound: Bound | None, work: Workspace, correlations: Array, row: int) -> Search:
    """Start the search for one row. ``correlations`` has one entry for each atom."""
    if bound is None:
        return Search(1.0, 1.0, 1.0, 1.0, False)
    max_level = 0.0  # The lowest level at which all codes are zero
    for atom in range(len(work.scales)):
        strength = max(correlations[atom], -correlations[atom] - work.negative_barrier)
        if strength > max_level * work.penalties[atom] * mask_scale(work.mask, atom):
            max_level = strength / (work.penalties[atom] * mask_scale(work.mask, atom))
    zero_is_optimal = bound.energies[row] <= bound.limit if bound.on_error else bound.limit == 0
    if max_level == 0 or zero_is_optimal:
        return Search(2 * max_level, 2 * max_level, 2 * max_level, 2 * max_level, False)
    return Search(_FIRST_LEVEL * max_level, 0.0, max_level, MIN_LEVEL * max_level, False)


@inline
def next_level(
    bound: Bound | None,
    work: Workspace,
    n_listed: int,
    correlations: Array,
    row: int,
    search: Search,
) -> Search:
    """Choose the next level by a Newton step from the current solution.

    If that step would leave the interval from ``low`` to ``high``, bisect the interval instead.
    """
    level, low, high, min_level, _ = search
    if bound is None:
        return Search(level, low, high, min_level, True)
    for slot in range(n_listed):
        work.rhs[slot] = work.upper[work.factor.atoms[slot]] / level
    slope = inverse_gram.solve(work.factor, n_listed, work.rhs, work.direction)
    error_reduction, penalty, _ = objective_terms(work, n_listed, correlations)
    if bound.on_error:
        error_margin = bound.limit - (bound.energies[row] - error_reduction)
        next_guess = math.sqrt(max(level * level + error_margin / slope, 0.0))
    else:
        next_guess = level + (penalty / level - bound.limit) / slope
    low, high = (level, high) if next_guess > level else (low, level)
    converged = abs(next_guess - level) <= bound.tol * level
    if converged:
        # This step is so short that the optimality conditions stay within the tolerance. Apply
        # it to the codes directly, so that they meet the bound exactly.
        for offset in range(0, n_listed, lanes(work.codes)):
            old = load(work.codes, offset)
            new = old - (next_guess - level) * load(work.direction, offset)
            store(work.codes, offset, where(new / old > 0, new, 0))
    if converged or high <= min_level or high - low <= 0.01 * bound.tol * level:
        return Search(level, low, high, min_level, True)
    next_guess = max(next_guess, _MIN_STEP_RATIO * level, min_level)
    next_guess = next_guess if low < next_guess < high else (low + high) / 2
    return Search(next_guess, low, high, min_level, False)


@inline
def exceeds_bound(bound: Bound | None, l1_norm: float) -> bool:
    """Return True if ``l1_norm`` exceeds an L1 bound, which rounding in the search can cause."""
    if bound is None:
        return False
    return not bound.on_error and l1_norm > (1 + 1e-4 + bound.tol) * bound.limit
