"""The lasso under a bound on its error or its L1 norm: a search for the penalty that meets it.

While the active atoms and their signs stay, the codes are linear in the penalty's ``level``. With
``q = w @ inverse @ w`` for the signed penalties ``w``, the L1 norm falls as ``q * level`` and the
squared error rises as ``q * level**2``. So each solution tells the exact level for its own atoms.
"""

import math
from typing import NamedTuple

from sparsetone.arrays import Array
from sparsetone.sparse.kernels import factor as inverse
from sparsetone.sparse.kernels.compiling import inline
from sparsetone.sparse.kernels.masking import rescale
from sparsetone.sparse.kernels.simd import lanes, load, store, where
from sparsetone.sparse.kernels.workspace import Workspace, explained

LEAST_LEVEL = 1e-10
"""Of the level that gives zero codes. A bound that does not bind even here is left unmet."""
_LONGEST_FALL = 0.3


class Bound(NamedTuple):
    """Kernels that get None in its place solve once, at level one."""

    on_error: bool
    limit: float
    energies: Array  # The squared norm of each row
    tol: float


class Search(NamedTuple):
    level: float
    low: float  # The level that is sought lies between these two.
    high: float
    least: float
    over: bool


@inline
def first_level(bound: Bound | None, work: Workspace, correlations: Array, row: int) -> Search:
    if bound is None:
        return Search(1.0, 1.0, 1.0, 1.0, False)
    top = 0.0
    for atom in range(len(work.scales)):
        strength = max(correlations[atom], -correlations[atom] - work.barrier)
        if strength > top * work.penalties[atom] * rescale(work.mask, atom):
            top = strength / (work.penalties[atom] * rescale(work.mask, atom))
    if top == 0 or (bound.energies[row] <= bound.limit if bound.on_error else bound.limit == 0):
        return Search(2 * top, 2 * top, 2 * top, 2 * top, False)
    return Search(0.4 * top, 0.0, top, LEAST_LEVEL * top, False)


@inline
def next_level(
    bound: Bound | None, work: Workspace, count: int, correlations: Array, row: int, search: Search
) -> Search:
    """Newton's step from a solution, kept within the bracket."""
    level, low, high, least, _ = search
    if bound is None:
        return Search(level, low, high, least, True)
    for slot in range(count):
        work.values[slot] = work.upper[work.factor.atoms[slot]] / level
    slope = inverse.solve(work.factor, count, work.values, work.direction)
    fall, penalty, _ = explained(work, count, correlations)
    if bound.on_error:
        spare = bound.limit - (bound.energies[row] - fall)
        wanted = math.sqrt(max(level * level + spare / slope, 0.0))
    else:
        wanted = level + (penalty / level - bound.limit) / slope
    low, high = (level, high) if wanted > level else (low, level)
    near = abs(wanted - level) <= bound.tol * level
    if near:  # So short a step keeps the conditions within tolerance, and meets the bound exactly.
        for at in range(0, count, lanes(work.codes)):
            old = load(work.codes, at)
            new = old - (wanted - level) * load(work.direction, at)
            store(work.codes, at, where(new / old > 0, new, 0))
    if near or high <= least or high - low <= 0.01 * bound.tol * level:
        return Search(level, low, high, least, True)
    wanted = max(wanted, _LONGEST_FALL * level, least)
    return Search(wanted if low < wanted < high else (low + high) / 2, low, high, least, False)


@inline
def is_breached(bound: Bound | None, norm: float) -> bool:
    """Whether codes of some L1 norm pass its bound. Rounding can mislead a search into that."""
    if bound is None:
        return False
    return not bound.on_error and norm > (1 + 1e-4 + bound.tol) * bound.limit
