"""The lasso on the atoms themselves, for rows that their Gram matrix cannot resolve.

A Gram matrix squares the atoms' condition number. The lasso's dual is a least-distance problem,
which non-negative least squares solves with no such product (Lawson and Hanson 1974, chapter 23).
It is a hundred times slower, and needed only for nearly dependent atoms with a tiny ``alpha``.
"""

from functools import cache

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.sparse.kernels.bounds import MIN_LEVEL
from sparsetone.sparse.problems import Lasso

_FLOORS = (0, 1, 30)  # Under alpha, in roundings of the row


def rescue(row: Array, atoms: Array, start: Array, lasso: Lasso) -> tuple[Array, float]:
    """A row's codes, and their gain. Under a bound, Brent's method finds the penalty."""
    from scipy.optimize import brentq

    if (bound := lasso.bound) is None:
        return _solve(row, atoms, start, lasso.alpha, lasso.l2, lasso.positive)

    @cache
    def at(level: float) -> tuple[Array, float]:
        return _solve(row, atoms, np.zeros(len(atoms)), top * np.exp(level), 0.0, lasso.positive)

    def surplus(level: float) -> float:
        """Positive where the penalty is too high."""
        codes = at(level)[0].astype(np.float64)
        if lasso.max_error is None:
            return bound - float(np.abs(codes).sum())
        return float(np.square(row - codes @ atoms).sum()) - bound

    top, least = float(np.abs(atoms @ row.astype(np.float64)).max()), np.log(MIN_LEVEL)
    if surplus(least) >= 0:
        return at(least)
    # Rounding can make the surplus jump, so end just on the side where the bound holds.
    level, safe = brentq(surplus, least, 1.0, xtol=1e-8), 1 if lasso.max_error is None else -1
    nudged = (level + safe * step for step in (0, 1e-7, 1e-5, 1e-3, 0.1, 1))
    return at(next((own for own in nudged if safe * surplus(own) >= 0), level))


def _solve(
    row: Array, atoms: Array, start: Array, alpha: float | Array, l2: float, positive: bool
) -> tuple[Array, float]:
    """The best codes that the row's float type can hold, and their gain over zero codes.

    Huge codes cancel only until they are rounded, so a few larger penalties are tried. These
    solutions, ``start`` and zero are judged by the true objective.
    """
    from scipy.optimize import nnls

    x, atoms = row.astype(np.float64), atoms.astype(np.float64)
    dtype = np.promote_types(row.dtype, np.float32)

    def gain(codes: Array) -> float:
        z = codes.astype(np.float64)
        error = x - z @ atoms
        return float(0.5 * (x @ x - error @ error - l2 * z @ z) - np.sum(alpha * np.abs(z)))

    wide = np.hstack([atoms, np.sqrt(l2) * np.eye(len(atoms))]) if l2 else atoms
    signs = np.array([1] if positive else [1, -1])
    size, lengths = float(row_norms(x)) or 1.0, np.maximum(row_norms(wide), 1e-150)
    unit = np.vstack([sign * wide / lengths[:, None] for sign in signs])
    correlations = unit[:, : len(x)] @ x / size
    target = np.append(np.zeros(wide.shape[1]), 1)
    penalties, rounding = np.tile(alpha / size / lengths, len(signs)), np.finfo(dtype).eps
    found = [np.zeros(len(atoms)), start]
    for floor in _FLOORS:
        margins = correlations - np.maximum(penalties, floor * rounding + 1e-14)
        weights = nnls(np.vstack([unit.T, margins]), target, maxiter=100 * len(unit))[0]
        weights *= size / (1 - margins @ weights)
        found.append(signs @ weights.reshape(len(signs), -1) / lengths)
        if penalties.min() > _FLOORS[-1] * rounding:
            break
    with np.errstate(all="ignore"):
        rounded = [codes.astype(dtype) for codes in found]
        gains = np.array([gain(codes) for codes in rounded])
    return rounded[np.nanargmax(gains)], float(np.nanmax(gains))
