"""The lasso on the atoms themselves, for rows that their Gram matrix cannot resolve.

A Gram matrix squares the atoms' condition number. The lasso's dual is a least-distance problem,
which non-negative least squares solves with no such product (Lawson and Hanson 1974, chapter 23).
It is a hundred times slower, and needed only for nearly dependent atoms with a tiny ``alpha``.
"""

import numpy as np

from sparsetone.arrays import Array, row_norms

_FLOORS = (0, 1, 30)  # Under alpha, in roundings of the row


def solve_least_distance(
    row: Array, atoms: Array, start: Array, alpha: float, l2: float, positive: bool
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
        return float(0.5 * (x @ x - error @ error - l2 * z @ z) - alpha * np.abs(z).sum())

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
