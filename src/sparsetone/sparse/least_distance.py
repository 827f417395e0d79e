"""A fallback lasso solver, for rows on which the Gram matrix is not precise enough.

Forming a Gram matrix squares the condition number of the atoms. The dual of the lasso is a
least-distance problem, which non-negative least squares solves directly on the atoms (Lawson and
Hanson 1974, chapter 23). This is a hundred times slower, and is needed only for nearly dependent
atoms with a tiny ``alpha``.
"""

from functools import cache

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.sparse.kernels.bounds import MIN_LEVEL
from sparsetone.sparse.problems import Lasso

# Lower limits on the penalty to try, in multiples of the row's rounding error
_PENALTY_FLOORS = (0, 1, 30)
# Steps in log(level) to try, until the bound holds
_SAFETY_STEPS = (0, 1e-7, 1e-5, 1e-3, 0.1, 1)


def solve_least_distance(
    row: Array, atoms: Array, start: Array, lasso: Lasso
) -> tuple[Array, float]:
    """Return the codes of one row, and their gain (see :class:`.Solution`).

    ``row`` has shape (n_features,), ``atoms`` has shape (n_atoms, n_features), and ``start`` holds
    the codes of an earlier attempt.
    """
    if lasso.bound is None:
        return _solve(row, atoms, start, lasso.alpha, lasso.l2, lasso.positive)
    return _solve_with_bound(row, atoms, lasso, lasso.bound)


def _solve_with_bound(row: Array, atoms: Array, lasso: Lasso, bound: float) -> tuple[Array, float]:
    """Find the penalty that meets the bound by Brent's method. Return the codes and their gain."""
    from scipy.optimize import brentq

    max_alpha = float(np.abs(atoms @ row.astype(np.float64)).max())  # This makes all codes zero.

    @cache
    def solve_at(log_level: float) -> tuple[Array, float]:
        alpha = max_alpha * np.exp(log_level)
        return _solve(row, atoms, np.zeros(len(atoms)), alpha, 0.0, lasso.positive)

    def excess(log_level: float) -> float:
        """Return a value that is positive if the penalty is too high, and negative if too low."""
        codes = solve_at(log_level)[0].astype(np.float64)
        if lasso.max_error is None:
            return bound - float(np.abs(codes).sum())
        return float(np.square(row - codes @ atoms).sum()) - bound

    min_log_level = np.log(MIN_LEVEL)
    if excess(min_log_level) >= 0:
        return solve_at(min_log_level)
    root = brentq(excess, min_log_level, 1.0, xtol=1e-8)
    # Rounding can make the excess jump, so move from the root to the side where the bound holds.
    # A higher penalty lowers the L1 norm, and a lower penalty lowers the error.
    safe_direction = 1 if lasso.max_error is None else -1
    for step in _SAFETY_STEPS:
        log_level = root + safe_direction * step
        if safe_direction * excess(log_level) >= 0:
            return solve_at(log_level)
    return solve_at(root)


def _solve(
    row: Array, atoms: Array, start: Array, alpha: float | Array, l2: float, positive: bool
) -> tuple[Array, float]:
    """Return the best codes that the row's float type can hold, and their gain.

    Huge codes of opposite signs may no longer cancel after they are rounded. So a few larger
    penalties are tried too. The result is whichever of these solutions, ``start`` and zero codes
    has the lowest true objective.
    """
    from scipy.optimize import nnls

    x, atoms = row.astype(np.float64), atoms.astype(np.float64)
    dtype = np.promote_types(row.dtype, np.float32)

    def gain(codes: Array) -> float:
        z = codes.astype(np.float64)
        error = x - z @ atoms
        return float(0.5 * (x @ x - error @ error - l2 * z @ z) - np.sum(alpha * np.abs(z)))

    # Extra columns turn the l2 term into part of the squared error.
    augmented = np.hstack([atoms, np.sqrt(l2) * np.eye(len(atoms))]) if l2 else atoms
    # A negative code is a positive weight on the negated atom.
    signs = np.array([1] if positive else [1, -1])
    row_length = float(row_norms(x)) or 1.0
    lengths = np.maximum(row_norms(augmented), 1e-150)
    signed_atoms = np.vstack([sign * augmented / lengths[:, None] for sign in signs])
    correlations = signed_atoms[:, : len(x)] @ x / row_length
    target = np.append(np.zeros(augmented.shape[1]), 1)
    penalties = np.tile(alpha / row_length / lengths, len(signs))
    rounding = np.finfo(dtype).eps
    candidates = [np.zeros(len(atoms)), start]
    for floor in _PENALTY_FLOORS:
        margins = correlations - np.maximum(penalties, floor * rounding + 1e-14)
        weights = nnls(
            np.vstack([signed_atoms.T, margins]), target, maxiter=100 * len(signed_atoms)
        )[0]
        weights *= row_length / (1 - margins @ weights)
        candidates.append(signs @ weights.reshape(len(signs), -1) / lengths)
        if penalties.min() > _PENALTY_FLOORS[-1] * rounding:
            break
    with np.errstate(all="ignore"):
        rounded = [codes.astype(dtype) for codes in candidates]
        gains = np.array([gain(codes) for codes in rounded])
    return rounded[np.nanargmax(gains)], float(np.nanmax(gains))
