"""A working-set lasso solver for a few rows, where the full Gram matrix would cost too much."""

from dataclasses import replace

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.coder import Coder
from sparsetone.sparse.inputs import check_finite
from sparsetone.sparse.problems import Lasso

# The range of the number of atoms that a round adds for its violations
_MIN_NEW_ATOMS, _MAX_NEW_ATOMS = 16, 256
_MAX_ROUNDS = 100
_PRUNING_ROUNDS = 6  # After these rounds the working set only grows, so that it cannot cycle.


def worth_screening(n_rows: int, n_atoms: int) -> bool:
    """Return True if solving the rows one by one is faster than building the Gram matrix."""
    return bool(n_rows <= (n_atoms / 400) ** 1.5)


def encode_screened(rows: Array, atoms: Array, lasso: Lasso) -> tuple[Array, int]:
    """Return the codes of a few rows, and the number of rows that did not converge."""
    codes = np.zeros((len(rows), len(atoms)), atoms.dtype)
    n_unsolved = 0
    for row, row_codes in zip(rows, codes, strict=True):
        if not _solve(row, atoms, lasso, row_codes):
            n_unsolved += 1
    return codes, n_unsolved


def _solve(row: Array, atoms: Array, lasso: Lasso, codes: Array) -> bool:
    """Solve one row into ``codes``, which must hold zeros. Return True if the row converged.

    Each round adds the atoms that most violate the optimality conditions to a working set, and
    solves the lasso on that set. The row is done when no atom outside the set violates them.
    """
    working_set = np.empty(0, np.intp)
    residual = row
    threshold = np.asarray(lasso.alpha * (1 + lasso.tolerance(codes.dtype)), codes.dtype)
    solved = True
    for round_ in range(_MAX_ROUNDS):
        with np.errstate(invalid="ignore"):
            correlations = atoms @ residual
        # NaN or infinity in the atoms shows in the correlations, so no separate pass is needed.
        if round_ == 0 and not np.isfinite(correlations).all():
            check_finite("dictionary", atoms)
        slack = threshold - (correlations if lasso.positive else np.abs(correlations))
        slack[working_set] = np.inf
        n_violating = int(np.count_nonzero(slack < 0))
        if not n_violating:
            return solved
        kept = working_set[codes[working_set] != 0] if round_ < _PRUNING_ROUNDS else working_set
        n_wanted = min(_MIN_NEW_ATOMS + n_violating // 2, _MAX_NEW_ATOMS) + len(kept) // 2
        n_new = min(n_wanted, len(atoms) - len(working_set))
        working_set = np.concatenate([kept, slack.argpartition(n_new - 1)[:n_new]])
        subproblem = lasso
        if np.ndim(lasso.alpha):
            subproblem = replace(lasso, alpha=np.asarray(lasso.alpha)[working_set])
        subset = atoms[working_set]
        coder = Coder(subset, subproblem, codes.dtype)
        solution = coder.solve(row[None], codes[working_set][None], warm=round_ > 0)
        codes[working_set] = solution.codes[0]
        solved = bool(solution.solved[0])
        residual = row - solution.codes[0] @ subset
    return False
