"""A dictionary prepared for the kernels. It is reusable, uses one thread, and checks no input."""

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
from sparsetone.sparse.least_distance import solve_least_distance
from sparsetone.sparse.limits import choose_lasso_limits, choose_pursuit_limits
from sparsetone.sparse.ordering import order_by_similarity
from sparsetone.sparse.problems import Lasso, Problem, Pursuit

MAX_ATOMS = 2**INDEX_BITS
# The smallest squared error that float32 measures reliably, as a fraction of the row's energy
_MIN_FLOAT32_ERROR = 1e-3
_MIN_BOUND_TOL = 1e-13

# The tiny solver is the faster one only within these sizes.
_TINY_MAX_FEATURES = 12
_TINY_MAX_ATOMS = 128
_TINY_MIN_ROWS = 256
_TINY_MAX_UNSORTED_RANK = 4  # Above this rank, similar rows must also be next to each other.


class Solution(NamedTuple):
    """The result of coding several rows."""

    codes: Array  # (n_rows, n_atoms)
    gains: Array  # (n_rows,): the objective of zero codes minus that of these; NaN if unreliable
    solved: Array  # (n_rows,): whether the row converged


class Coder:
    """Solves one problem with one dictionary, for any number of rows. Threads may share a coder.

    ``atoms`` has shape (n_atoms, n_features). A ``masked`` coder takes rows with missing values. It
    builds no shared Gram matrix, because each such row needs a different one.
    """

    def __init__(
        self, atoms: Array, problem: Problem, dtype: DTypeLike = np.float32, masked: bool = False
    ) -> None:
        atoms = np.ascontiguousarray(atoms)
        self.atoms = atoms
        self.problem = problem
        self.dtype = np.dtype(dtype)
        self.scales = inverse_lengths(atoms, problem.l2)
        # The kernels work on unit-length atoms, so each atom's penalty is scaled to match.
        self.unit_atoms = np.empty((padded(len(atoms), dtype), atoms.shape[1]), dtype)
        np.multiply(atoms, self.scales[:, None].astype(dtype), out=self.unit_atoms[: len(atoms)])
        self.unit_atoms[len(atoms) :] = 0
        self.penalties = problem.alpha * self.scales
        self.gram = None if masked else gram_of(self.unit_atoms)
        self._local = threading.local()

    def __reduce__(self) -> tuple[type, tuple[Array, Problem, DTypeLike, bool]]:
        return Coder, (self.atoms, self.problem, self.dtype, self.gram is None)

    def __call__(self, rows: Array) -> Array:
        """Return the codes of ``rows``."""
        return self.solve(rows).codes

    def solve(
        self,
        rows: Any,
        codes: Array | None = None,
        *,
        warm: bool = False,
        observed: Array | None = None,
    ) -> Solution:
        """Solve the problem for ``rows``, a dense or SciPy sparse array (n_rows, n_features).

        The result is written to ``codes``, if given. That array must hold zeros or, if ``warm`` is
        True, the codes to start from. If the mask ``observed`` is given, ``rows`` must be zero
        wherever the mask is False.
        """
        if codes is None:
            codes = np.zeros((rows.shape[0], len(self.atoms)), self.dtype)
        solution = _empty_solution(codes)
        # The tiny solver supports neither masks nor starting codes.
        if observed is None and not warm and self._run_tiny_kernel(rows, solution):
            self._retry_unsolved(rows, None, solution, warm=False)
        else:
            self._solve_general(rows, observed, solution, warm=warm)
        return solution

    def _solve_general(
        self, rows: Any, observed: Array | None, solution: Solution, *, warm: bool
    ) -> None:
        """Fill ``solution`` with the general kernel, and use a fallback for the rows that fail.

        The fallback for float32 is float64, and that for float64 is the least-distance method.
        """
        self._run_general_kernel(rows, observed, solution, warm)
        if self.dtype == np.float32:
            if not solution.solved.all():
                can_resume = isinstance(self.problem, Lasso) and self.problem.bound is None
                self._float64_coder._retry_unsolved(rows, observed, solution, warm=can_resume)
        elif isinstance(self.problem, Lasso):
            self._solve_without_gram(self.problem, rows, observed, solution)
        else:
            solution.solved[:] = True  # OMP stopped because no atom can reduce the error further.

    def _run_general_kernel(
        self, rows: Any, observed: Array | None, solution: Solution, warm: bool
    ) -> None:
        """Fill ``solution`` with the general lasso or OMP kernel, which takes one row at a time."""
        problem = self.problem
        work = self._workspace(observed)
        correlations = self._correlate(rows)
        if work.mask is not None:
            correlations *= work.mask.scales
        energies = np.empty(0) if problem.max_error is None else _energies(rows)
        if isinstance(problem, Pursuit):
            limits = choose_pursuit_limits(problem, self.atoms.shape, self.dtype)
            pursue_rows(work, limits, correlations, energies, *solution)
        else:
            bound = None
            if problem.bound is not None:
                tol = max(problem.tolerance(self.dtype), _MIN_BOUND_TOL)
                bound = Bound(problem.max_error is not None, problem.bound, energies, tol)
            solve_rows(work, self._lasso_limits, bound, correlations, warm, *solution)
        if problem.max_error is not None and self.dtype == np.float32:
            solution.solved[problem.max_error < _MIN_FLOAT32_ERROR * energies] = False

    def _run_tiny_kernel(self, rows: Any, solution: Solution) -> bool:
        """Use the tiny (SIMD) solver if the problem suits it. Return True if it was used."""
        problem = self.problem
        n_atoms, n_features = self.atoms.shape
        if n_features > _TINY_MAX_FEATURES or n_atoms > _TINY_MAX_ATOMS:
            return False
        if rows.shape[0] < _TINY_MIN_ROWS or isinstance(problem, Pursuit):
            return False
        if problem.bound is not None or problem.l2 or problem.max_iter or problem.one_at_a_time:
            return False
        rows = np.require(dense(rows), self.dtype, ["C", "W"])
        order = order_by_similarity(rows)
        if order is None:
            if min(n_atoms, n_features) > _TINY_MAX_UNSORTED_RANK:
                return False
            order = np.arange(len(rows))
        coder = self if self.dtype == np.float64 else self._float64_coder
        work = coder._workspace(None)
        unit_atoms = coder.unit_atoms[: n_atoms + n_atoms % 2]  # The kernel reads atoms in pairs.
        atoms = tiny.Atoms(
            unit_atoms, work.gram, work.scales, work.penalties, work.negative_barrier
        )
        lanes = tiny.make_lanes(n_atoms, n_features)
        tiny.solve_in_lanes(lanes, atoms, coder._lasso_limits, rows, order, *solution)
        return True

    def _retry_unsolved(
        self, rows: Any, observed: Array | None, solution: Solution, *, warm: bool
    ) -> None:
        """Solve the rows that ``solution`` marks as unsolved, and update it.

        If ``warm`` is True, each row starts from its codes in ``solution``, if those are reliable.
        """
        unsolved = np.flatnonzero(~solution.solved)
        if not len(unsolved):
            return
        retry = _empty_solution(np.zeros((len(unsolved), solution.codes.shape[1]), self.dtype))
        if warm:
            reliable = ~np.isnan(solution.gains[unsolved])
            retry.codes[reliable] = solution.codes[unsolved[reliable]]
        unsolved_mask = None if observed is None else observed[unsolved]
        self._solve_general(rows[unsolved], unsolved_mask, retry, warm=warm)
        solution.codes[unsolved] = retry.codes
        solution.gains[unsolved] = retry.gains
        solution.solved[unsolved] = retry.solved

    def _solve_without_gram(
        self, lasso: Lasso, rows: Any, observed: Array | None, solution: Solution
    ) -> None:
        """Solve the unsolved rows by the least-distance method, which needs no Gram matrix.

        If the caller set ``max_iter``, rows that only reached that limit stay unsolved.
        """
        codes = solution.codes[:, : len(self.atoms)]
        failed = np.isnan(solution.gains) if lasso.max_iter else ~solution.solved
        for row in np.flatnonzero(failed):
            atoms = self.atoms if observed is None else self.atoms * observed[row]
            codes[row], solution.gains[row] = solve_least_distance(
                dense(rows[[row]])[0], atoms, codes[row], lasso
            )
            solution.solved[row] = True

    @cached_property
    def _float64_coder(self) -> "Coder":
        """A float64 coder for the same problem, for rows on which float32 is not precise enough."""
        problem = self.problem
        if isinstance(problem, Lasso):
            problem = replace(problem, tol=problem.tolerance(self.dtype))
        return Coder(self.atoms, problem, np.float64, self.gram is None)

    @cached_property
    def _lasso_limits(self) -> LassoLimits:
        assert isinstance(self.problem, Lasso)
        return choose_lasso_limits(self.problem, self.penalties, self.atoms.shape[1], self.dtype)

    @cached_property
    def _columns(self) -> Array:
        """The transposed unit atoms, with shape (n_features, n_padded_atoms)."""
        return widened(self.unit_atoms.T)

    @cached_property
    def _squared_columns(self) -> Array:
        return np.square(self._columns)

    def _correlate(self, rows: Any) -> Array:
        """Return the rows' dot products with the unit atoms, of shape (n_rows, n_padded_atoms)."""
        correlations = aligned((rows.shape[0], len(self.unit_atoms)), self.dtype)
        if isinstance(rows, np.ndarray):
            np.matmul(rows.astype(self.dtype, copy=False), self.unit_atoms.T, out=correlations)
        else:
            correlations[:] = rows @ self._columns
        return correlations

    def _workspace(self, observed: Array | None) -> Workspace:
        """Return the calling thread's workspace, with a mask for ``observed`` if that is given.

        A masked coder also gives each thread a separate Gram matrix, which the kernels fill as
        needed.
        """
        if not hasattr(self._local, "work"):
            gram = self.gram
            if gram is None:
                gram = aligned((len(self.unit_atoms), len(self.unit_atoms)), self.dtype)
            self._local.work = make_workspace(
                gram, self.scales, self.penalties, self.problem.positive
            )
        work: Workspace = self._local.work
        if observed is None:
            return work
        # The squared length of each unit atom on each row's observed features
        squares = observed.astype(self.dtype) @ self._squared_columns
        squares[:, : len(self.atoms)] += (self.problem.l2 * self.scales**2).astype(self.dtype)
        squares[squares < np.finfo(squares.dtype).eps ** 2] = np.inf  # These atoms get scale zero.
        scales = np.reciprocal(np.sqrt(squares, out=squares), out=squares)
        return work._replace(mask=make_mask(observed, scales, self.unit_atoms, self._columns))


def _empty_solution(codes: Array) -> Solution:
    """Return a solution that holds ``codes``, and in which no row is solved yet."""
    return Solution(codes, np.empty(len(codes)), np.zeros(len(codes), np.bool_))


def _energies(rows: Any) -> Array:
    """Return the squared norm of each row, in float64."""
    if isinstance(rows, np.ndarray):
        return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)  # type: ignore[no-any-return]
    return rows.astype(np.float64).power(2).sum(axis=1)  # type: ignore[no-any-return]


def inverse_lengths(atoms: Array, l2: float = 0.0) -> Array:
    """Return ``1 / sqrt(squared_length + l2)`` for each atom, or 0 where that is undefined."""
    squares = np.einsum("ij,ij->i", atoms, atoms, dtype=np.float64) + l2
    scales: Array = np.divide(1, np.sqrt(squares), out=np.zeros(len(atoms)), where=squares > 0)
    return scales
