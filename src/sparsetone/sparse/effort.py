"""How hard the kernels try, and what rounding they allow for, in each float type."""

from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.lasso import Effort
from sparsetone.sparse.kernels.omp import Limits
from sparsetone.sparse.problems import LOOSE_TOL, Lasso, Pursuit


def choose_effort(lasso: Lasso, penalties: Array, n_features: int, dtype: np.dtype[Any]) -> Effort:
    """``penalties`` are those of unit atoms. Tolerances follow the least of them above zero."""
    tol, single = lasso.tolerance(dtype), dtype == np.float32
    penalty = float(penalties[penalties > 0].min()) if penalties.any() else 0.0
    rank = len(penalties) if lasso.l2 else min(len(penalties), n_features)
    loose = tol >= LOOSE_TOL
    steps = 4 * rank if loose else 1 if lasso.one_at_a_time else max(rank // 6, 1)
    # Float32 gives up early, since what it cannot do goes on in float64.
    rounds = 40 + rank if single else 5000 + 50 * rank
    return Effort(
        tolerance=tol * penalty,
        max_noise=4 * tol * penalty if single else np.inf,
        rounding=2.0**-23 if single else 2.0**-48,
        max_growth=300.0 if single else min(max(1e8 * tol**0.5, 3000.0), 1e5),
        revisits=100.0 if loose else 0.22,
        max_steps=steps,
        max_rounds=min(lasso.max_iter or rounds, 2**31),
        loose=loose,
    )


def choose_limits(pursuit: Pursuit, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Limits:
    single = dtype == np.float32
    return Limits(
        n_nonzero=min(pursuit.n_nonzero or shape[0], *shape),
        max_error=-1.0 if pursuit.max_error is None else pursuit.max_error,
        rounding=1e-5 if single else 1e-12,
        least_distance=1e-3 if single else 1e-12,
    )
