"""A dictionary made ready for the kernels: unchecked, single-threaded and reusable."""

import threading
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sparsetone.arrays import Array, dense
from sparsetone.sparse.kernels import tiny
from sparsetone.sparse.kernels.bounds import Bound
from sparsetone.sparse.kernels.gram import gram_of
from sparsetone.sparse.kernels.lasso import LassoLimits, solve_rows
from sparsetone.sparse.kernels.masking import make_mask
from sparsetone.sparse.kernels.omp import pursue_rows
from sparsetone.sparse.kernels.padding import aligned, padded, widened
from sparsetone.sparse.kernels.reductions import INDEX_BITS
from sparsetone.sparse.kernels.workspace import Workspace, make_workspace
from sparsetone.sparse.least_distance import rescue
from sparsetone.sparse.limits import choose_lasso_limits, choose_pursuit_limits
from sparsetone.sparse.ordering import alike_together
from sparsetone.sparse.problems import Lasso, Problem, Pursuit

MAX_ATOMS = 2**INDEX_BITS
_RESOLVED_ERROR = 1e-3  # Of a row's energy: the least error that float32 measures well


class Solution(NamedTuple):
    """For each row: its codes, how far they lower its objective, and whether it converged."""

    codes: Array
    gains: Array
    solved: Array


class Coder:
    """Solves one problem for any number of rows. Threads may share it.

    One that is ``masked`` takes rows with missing values, and has no Gram matrix for all of them.
    """

    def __init__(
        self, atoms: Array, problem: Problem, dtype: DTypeLike = np.float32, masked: bool = False
    ) -> None:
        atoms = np.ascontiguousarray(atoms)
        self.atoms, self.problem, self.dtype = atoms, problem, np.dtype(dtype)
        self.scales = inverse_lengths(atoms, problem.l2)
        # The kernels see unit atoms, each with its own penalty, whatever the data's scale.
        self.unit = np.empty((padded(len(atoms), dtype), atoms.shape[1]), dtype)
        np.multiply(atoms, self.scales[:, None].astype(dtype), out=self.unit[: len(atoms)])
        self.unit[len(atoms) :] = 0
        self.penalties = problem.alpha * self.scales
        self.gram = None if masked else gram_of(self.unit)
        self._local = threading.local()

    def __reduce__(self) -> tuple[type, tuple[Array, Problem, DTypeLike, bool]]:
        return Coder, (self.atoms, self.problem, self.dtype, self.gram is None)

    def __call__(self, rows: Array) -> Array:
        """The codes of some rows."""
        return self.solve(rows).codes

    def solve(
        self,
        rows: Any,
        codes: Array | None = None,
        *,
        warm: bool = False,
        observed: Array | None = None,
    ) -> Solution:
        """Fill ``codes``, which hold zeros or, if ``warm``, where to start.

        ``rows`` may be a SciPy sparse array. If ``observed`` is given, they are zero outside it.
        """
        count = rows.shape[0]
        if codes is None:
            codes = np.zeros((count, len(self.atoms)), self.dtype)
        found = Solution(codes, np.empty(count), np.zeros(count, np.bool_))
        if observed is None and not warm and self._solve_in_lanes(rows, found):
            self._try_again(self, rows, None, found, warm=False)
            return found
        self._solve_in_turn(rows, observed, found, warm)
        if self.dtype == np.float32:
            if not found.solved.all():
                warm = isinstance(self.problem, Lasso) and self.problem.bound is None
                self._try_again(self._precise, rows, observed, found, warm=warm)
        elif isinstance(self.problem, Lasso):
            self._rescue(self.problem, rows, observed, found)
        else:
            found.solved[:] = True  # Nothing is left that an atom could explain.
        return found

    def _solve_in_turn(
        self, rows: Any, observed: Array | None, found: Solution, warm: bool
    ) -> None:
        problem, work, correlations = self.problem, self._workspace(observed), self._correlate(rows)
        if work.mask is not None:
            correlations *= work.mask.scales
        energies = np.empty(0) if problem.max_error is None else _energies(rows)
        if isinstance(problem, Pursuit):
            limits = choose_pursuit_limits(problem, self.atoms.shape, self.dtype)
            pursue_rows(work, limits, correlations, energies, *found)
        else:
            bound, tol = None, max(problem.tolerance(self.dtype), 1e-13)
            if problem.bound is not None:
                bound = Bound(problem.max_error is not None, problem.bound, energies, tol)
            solve_rows(work, self._effort, bound, correlations, warm, *found)
        if problem.max_error is not None and self.dtype == np.float32:
            found.solved[problem.max_error < _RESOLVED_ERROR * energies] = False

    def _solve_in_lanes(self, rows: Any, found: Solution) -> bool:
        """Give each row a vector lane, if that pays for so small a problem. Return whether."""
        problem, (n_atoms, n_features) = self.problem, self.atoms.shape
        if n_features > 12 or n_atoms > 128 or rows.shape[0] < 256 or isinstance(problem, Pursuit):
            return False
        if problem.bound is not None or problem.l2 or problem.max_iter or problem.one_at_a_time:
            return False
        rows = np.require(dense(rows), self.dtype, ["C", "W"])
        order = alike_together(rows)
        if order is None and min(n_atoms, n_features) > 4:
            return False
        wide = self if self.dtype == np.float64 else self._precise
        work, even = wide._workspace(None), wide.unit[: n_atoms + n_atoms % 2]
        atoms = tiny.Atoms(even, work.gram, work.scales, work.penalties, work.negative_barrier)
        order = np.arange(len(rows)) if order is None else order
        lanes = tiny.make_lanes(n_atoms, n_features)
        tiny.solve_in_lanes(lanes, atoms, wide._effort, rows, order, *found)
        return True

    def _try_again(
        self, coder: "Coder", rows: Any, observed: Array | None, found: Solution, *, warm: bool
    ) -> None:
        """Give the unsolved rows to a coder, which starts from their codes if ``warm``."""
        hard = np.flatnonzero(~found.solved)
        if not len(hard):
            return
        start = np.where(warm & ~np.isnan(found.gains[hard, None]), found.codes[hard], 0)
        seen = None if observed is None else observed[hard]
        again = coder.solve(rows[hard], start.astype(coder.dtype), warm=True, observed=seen)
        for whole, part in zip(found, again, strict=True):
            whole[hard] = part

    def _rescue(self, lasso: Lasso, rows: Any, observed: Array | None, found: Solution) -> None:
        """Solve without the Gram matrix, unless a row merely ran into the caller's ``max_iter``."""
        codes = found.codes[:, : len(self.atoms)]
        for row in np.flatnonzero(np.isnan(found.gains) if lasso.max_iter else ~found.solved):
            atoms = self.atoms if observed is None else self.atoms * observed[row]
            codes[row], found.gains[row] = rescue(dense(rows[[row]])[0], atoms, codes[row], lasso)
            found.solved[row] = True

    @cached_property
    def _precise(self) -> "Coder":
        """The same problem in float64, for rows that float32 cannot resolve."""
        problem = self.problem
        if isinstance(problem, Lasso):
            problem = replace(problem, tol=problem.tolerance(self.dtype))
        return Coder(self.atoms, problem, np.float64, self.gram is None)

    @cached_property
    def _effort(self) -> LassoLimits:
        assert isinstance(self.problem, Lasso)
        return choose_lasso_limits(self.problem, self.penalties, self.atoms.shape[1], self.dtype)

    @cached_property
    def _columns(self) -> Array:
        return widened(self.unit.T)

    def _correlate(self, rows: Any) -> Array:
        correlations = aligned((rows.shape[0], len(self.unit)), self.dtype)
        if isinstance(rows, np.ndarray):
            np.matmul(rows.astype(self.dtype, copy=False), self.unit.T, out=correlations)
        else:
            correlations[:] = rows @ self._columns
        return correlations

    def _workspace(self, observed: Array | None) -> Workspace:
        """This thread's own. With a mask, so is the Gram matrix, whose rows are made as needed."""
        if not hasattr(self._local, "work"):
            gram = aligned((len(self.unit),) * 2, self.dtype) if self.gram is None else self.gram
            given = self.scales, self.penalties, self.problem.positive
            self._local.work = make_workspace(gram, *given)
        work: Workspace = self._local.work
        if observed is None:
            return work
        squares = observed.astype(self.dtype) @ np.square(self._columns)
        squares[:, : len(self.atoms)] += (self.problem.l2 * self.scales**2).astype(self.dtype)
        squares[squares < np.finfo(squares.dtype).eps ** 2] = np.inf
        scales = np.reciprocal(np.sqrt(squares, out=squares), out=squares)
        return work._replace(mask=make_mask(observed, scales, self.unit, self._columns))


def _energies(rows: Any) -> Array:
    if isinstance(rows, np.ndarray):
        return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)  # type: ignore[no-any-return]
    return rows.astype(np.float64).power(2).sum(axis=1)  # type: ignore[no-any-return]


def inverse_lengths(atoms: Array, l2: float = 0.0) -> Array:
    """What makes each atom a unit one once the l2 term is folded in; 0 for a zero atom."""
    squares = np.einsum("ij,ij->i", atoms, atoms, dtype=np.float64) + l2
    scales: Array = np.divide(1, np.sqrt(squares), out=np.zeros(len(atoms)), where=squares > 0)
    return scales
