"""The lasso for a single row, where a whole Gram matrix would cost more than the solving."""

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.coder import Coder, Lasso

_FIRST_ATOMS = 64
_MAX_ROUNDS = 100


def worth_screening(n_rows: int, n_atoms: int) -> bool:
    """Whether screening the rows one by one beats building the Gram matrix."""
    return bool(n_rows <= (n_atoms / 400) ** 1.5)


def solve_screened(row: Array, atoms: Array, lasso: Lasso, codes: Array) -> bool:
    """Solve on the most violating atoms, until no other violates. Fill zeroed ``codes``."""
    chosen, residual = np.empty(0, np.intp), row
    threshold = lasso.alpha * (1 + lasso.tolerance(codes.dtype))
    solved = True
    for round_ in range(_MAX_ROUNDS):
        correlations = atoms @ residual
        strengths = correlations if lasso.positive else np.abs(correlations)
        strengths[chosen] = -np.inf
        if strengths.max() <= threshold:
            return solved
        active = np.flatnonzero(codes)
        # After a few rounds the set only grows, so that it cannot cycle.
        kept = active if round_ < 6 else chosen
        count = min(_FIRST_ATOMS + len(active), len(atoms) - len(chosen))
        chosen = np.concatenate([kept, np.argpartition(-strengths, count - 1)[:count]])
        subset = atoms[chosen]
        found = Coder(subset, lasso, codes.dtype).solve(row[None], codes[chosen][None], warm=True)
        codes[chosen], solved = found.codes[0], bool(found.solved[0])
        residual = row - found.codes[0] @ subset
    return False
