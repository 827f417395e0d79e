"""A dictionary made ready for the kernels: unchecked, single-threaded and reusable."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.factor import Factor, make_factor
from sparsetone.sparse.kernels.lasso import Effort, Workspace, make_workspace, solve_rows
from sparsetone.sparse.kernels.omp import pursue_rows
from sparsetone.sparse.kernels.simd import INDEX_BITS, aligned, padded
from sparsetone.sparse.least_distance import solve_least_distance
from sparsetone.sparse.ordering import alike_together

MAX_ATOMS = 2**INDEX_BITS
_HANDOVER = 0.1


@dataclass(frozen=True)
class Lasso:
    """``0.5 * |x - z @ atoms|^2 + alpha * |z|_1 + 0.5 * l2 * |z|^2``, and when to stop.

    A row is solved when no optimality condition is off by more than ``tol * alpha``. From a
    ``tol`` of 0.1 up, descent alone gets there, which is several times faster.
    """

    alpha: float
    l2: float = 0.0
    positive: bool = False
    tol: float | None = None
    max_iter: int | None = None
    one_at_a_time: bool = False

    def tolerance(self, dtype: DTypeLike) -> float:
        """``tol``, or the default for a float type."""
        if self.tol is not None:
            return self.tol
        return 5e-5 if np.dtype(dtype) == np.float32 else 1e-9


class Solution(NamedTuple):
    """For each row: its codes, how far they lower its objective, and whether it converged."""

    codes: Array
    gains: Array
    solved: Array


class Coder:
    """Solves one lasso for any number of rows. Threads may share it."""

    def __init__(self, atoms: Array, lasso: Lasso, dtype: DTypeLike = np.float32) -> None:
        atoms = np.ascontiguousarray(atoms)
        self.atoms, self.lasso, self.dtype = atoms, lasso, np.dtype(dtype)
        self.scales = inverse_lengths(atoms, lasso.l2)
        # The kernels see unit atoms, each with its own penalty, whatever the data's scale.
        self.unit = np.zeros((padded(len(atoms), dtype), atoms.shape[1]), dtype)
        np.multiply(atoms, self.scales[:, None].astype(dtype), out=self.unit[: len(atoms)])
        self.gram = aligned((len(self.unit), len(self.unit)), dtype)
        np.matmul(self.unit, self.unit.T, out=self.gram)
        np.fill_diagonal(self.gram, 1)
        self._effort = self._choose_effort()
        self._local = threading.local()

    def __reduce__(self) -> tuple[type, tuple[Array, Lasso, DTypeLike]]:
        return Coder, (self.atoms, self.lasso, self.dtype)

    def __call__(self, rows: Array) -> Array:
        """The codes of some rows."""
        return self.solve(rows).codes

    def solve(self, rows: Array, codes: Array | None = None, *, warm: bool = False) -> Solution:
        """Fill ``codes``, which hold zeros or, if ``warm``, where to start."""
        if codes is None:
            codes = np.zeros((len(rows), len(self.atoms)), self.dtype)
        found = Solution(codes, np.empty(len(rows)), np.empty(len(rows), np.bool_))
        order = None if warm else alike_together(rows)
        correlations = self._correlate(rows if order is None else rows.take(order, axis=0))
        order = np.empty(0, np.intp) if order is None else order
        solve_rows(*self._scratch(), self._effort, correlations, self.scales, warm, order, *found)
        if not found.solved.all():
            (self._go_on_in_float64 if self.dtype == np.float32 else self._rescue)(rows, found)
        return found

    def pursue(self, rows: Array, n_nonzero: int) -> Array:
        """The codes of some rows by orthogonal matching pursuit."""
        codes = np.zeros((len(rows), len(self.atoms)), self.dtype)
        limit = min(n_nonzero, *self.atoms.shape)
        pursue_rows(*self._scratch(), limit, self._correlate(rows), self.scales, codes)
        return codes

    def _go_on_in_float64(self, rows: Array, found: Solution) -> None:
        hard = np.flatnonzero(~found.solved)
        start = np.where(np.isnan(found.gains[hard, None]), 0, found.codes[hard])
        precise = self._precise.solve(rows[hard], start.astype(np.float64), warm=True)
        for whole, part in zip(found, precise, strict=True):
            whole[hard] = part

    def _rescue(self, rows: Array, found: Solution) -> None:
        """Solve without the Gram matrix, unless a row merely ran into the caller's ``max_iter``."""
        lasso, codes = self.lasso, found.codes[:, : len(self.atoms)]
        for row in np.flatnonzero(np.isnan(found.gains) if lasso.max_iter else ~found.solved):
            codes[row], found.gains[row] = solve_least_distance(
                rows[row], self.atoms, codes[row], lasso.alpha, lasso.l2, lasso.positive
            )
            found.solved[row] = True

    @cached_property
    def _precise(self) -> "Coder":
        """The same problem in float64, for rows that float32 cannot resolve."""
        lasso = replace(self.lasso, tol=self.lasso.tolerance(self.dtype))
        return Coder(self.atoms, lasso, np.float64)

    def _correlate(self, rows: Array) -> Array:
        correlations = aligned((len(rows), len(self.unit)), self.dtype)
        np.matmul(rows.astype(self.dtype, copy=False), self.unit.T, out=correlations)
        return correlations

    def _scratch(self) -> tuple[Workspace, Factor]:
        if not hasattr(self._local, "scratch"):
            work = make_workspace(self.gram, self.lasso.alpha * self.scales, self.lasso.positive)
            self._local.scratch = work, make_factor(len(self.atoms), self.dtype)
        scratch: tuple[Workspace, Factor] = self._local.scratch
        return scratch

    def _choose_effort(self) -> Effort:
        lasso, (n_atoms, n_features) = self.lasso, self.atoms.shape
        tol, single = lasso.tolerance(self.dtype), self.dtype == np.float32
        penalty = lasso.alpha * float(self.scales[self.scales > 0].min(initial=np.inf))
        rank = n_atoms if lasso.l2 else min(n_atoms, n_features)
        if tol >= _HANDOVER:
            steps = 4 * rank
        else:
            steps = 1 if lasso.one_at_a_time else min(max(rank // 8, 1), 20)
        # Float32 gives up early, since what it cannot do goes on in float64.
        rounds = 40 + 4 * rank // steps if single else 5000 + 50 * rank // steps
        return Effort(
            tolerance=float(np.nan_to_num(tol * penalty)),
            handover=_HANDOVER * penalty,
            rounding=2.0**-23 if single else 2.0**-48,
            max_noise=4 * tol * penalty if single else float(np.finfo(np.float64).max),
            max_growth=300.0 if single else 3000.0,
            max_steps=steps,
            max_rounds=lasso.max_iter or rounds,
        )


def inverse_lengths(atoms: Array, l2: float = 0.0) -> Array:
    """What makes each atom a unit one once the l2 term is folded in; 0 for a zero atom."""
    squares = np.einsum("ij,ij->i", atoms, atoms, dtype=np.float64) + l2
    scales: Array = np.divide(1, np.sqrt(squares), out=np.zeros(len(atoms)), where=squares > 0)
    return scales
