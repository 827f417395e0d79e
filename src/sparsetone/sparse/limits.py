"""The kernels' stopping conditions, and their allowance for rounding in each float type."""

from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.lasso import LassoLimits
from sparsetone.sparse.kernels.omp import PursuitLimits
from sparsetone.sparse.problems import LOOSE_TOL, Lasso, Pursuit


def choose_lasso_limits(
    lasso: Lasso, penalties: Array, n_features: int, dtype: np.dtype[Any]
) -> LassoLimits:
    """Return the lasso kernel's limits, given the ``penalties`` of the unit atoms.

    The tolerances are relative to the smallest penalty above zero. :class:`LassoLimits` explains
    each value.
    """
    tol = lasso.tolerance(dtype)
    is_float32 = dtype == np.float32
    min_penalty = float(penalties[penalties > 0].min()) if penalties.any() else 0.0
    rank = len(penalties) if lasso.l2 else min(len(penalties), n_features)
    loose = tol >= LOOSE_TOL
    if loose:
        steps = 4 * rank
    elif lasso.one_at_a_time:
        steps = 1
    else:
        steps = max(rank // 6, 1)
    # float32 gets few rounds, because its unsolved rows are continued in float64.
    rounds = 40 + rank if is_float32 else 5000 + 50 * rank
    return LassoLimits(
        tolerance=tol * min_penalty,
        max_noise=4 * tol * min_penalty if is_float32 else np.inf,
        rounding=2.0**-23 if is_float32 else 2.0**-48,
        max_growth=300.0 if is_float32 else min(max(1e8 * tol**0.5, 3000.0), 1e5),
        max_revisits=100.0 if loose else 0.22,
        max_steps=steps,
        max_rounds=min(lasso.max_iter or rounds, 2**31),
        loose=loose,
    )


def choose_pursuit_limits(
    pursuit: Pursuit, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> PursuitLimits:
    """Return the OMP kernel's limits for a dictionary of ``shape`` (n_atoms, n_features)."""
    is_float32 = dtype == np.float32
    return PursuitLimits(
        n_nonzero=min(pursuit.n_nonzero or shape[0], *shape),
        max_error=-1.0 if pursuit.max_error is None else pursuit.max_error,
        rounding=1e-5 if is_float32 else 1e-12,
        min_distance=1e-3 if is_float32 else 1e-12,
    )
