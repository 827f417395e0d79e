"""The lasso for a single row, where a whole Gram matrix would cost more than the solving."""

from dataclasses import replace

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.coder import Coder
from sparsetone.sparse.inputs import check_finite
from sparsetone.sparse.problems import Lasso

_LEAST_NEW, _MOST_NEW = 16, 256
_MAX_ROUNDS = 100


def worth_screening(n_rows: int, n_atoms: int) -> bool:
    """Whether screening the rows one by one beats building the Gram matrix."""
    return bool(n_rows <= (n_atoms / 400) ** 1.5)


def encode_screened(rows: Array, atoms: Array, lasso: Lasso) -> tuple[Array, int]:
    """The codes of a few rows, and how many did not converge."""
    codes = np.zeros((len(rows), len(atoms)), atoms.dtype)
    return codes, sum(not _solve(x, atoms, lasso, z) for x, z in zip(rows, codes, strict=True))


def _solve(row: Array, atoms: Array, lasso: Lasso, codes: Array) -> bool:
    """Solve on the most violating atoms, until no other violates. Fill zeroed ``codes``."""
    chosen, residual = np.empty(0, np.intp), row
    threshold = np.asarray(lasso.alpha * (1 + lasso.tolerance(codes.dtype)), codes.dtype)
    solved = True
    for round_ in range(_MAX_ROUNDS):
        with np.errstate(invalid="ignore"):
            correlations = atoms @ residual
        if not round_ and not np.isfinite(correlations).all():  # This spares a pass over the atoms.
            check_finite("dictionary", atoms)
        slack = threshold - (correlations if lasso.positive else np.abs(correlations))
        slack[chosen] = np.inf
        violating = int(np.count_nonzero(slack < 0))
        if not violating:
            return solved
        # After a few rounds the set only grows, so that it cannot cycle.
        kept = chosen[codes[chosen] != 0] if round_ < 6 else chosen
        wanted = min(_LEAST_NEW + violating // 2, _MOST_NEW) + len(kept) // 2
        count = min(wanted, len(atoms) - len(chosen))
        chosen = np.concatenate([kept, slack.argpartition(count - 1)[:count]])
        own = replace(lasso, alpha=lasso.alpha[chosen]) if np.ndim(lasso.alpha) else lasso  # type: ignore[index]
        subset = atoms[chosen]
        found = Coder(subset, own, codes.dtype).solve(
            row[None], codes[chosen][None], warm=round_ > 0
        )
        codes[chosen], solved = found.codes[0], bool(found.solved[0])
        residual = row - found.codes[0] @ subset
    return False
