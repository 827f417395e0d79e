"""The problems that a coder can solve, and the checks that turn user arguments into a problem."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sparsetone.arrays import Array
from sparsetone.errors import (
    InputError,
    as_input_error,
    check_choice,
    check_count,
    check_flag,
    check_number,
)

Solver = Literal["auto", "exact", "omp"]
LOOSE_TOL = 0.1
"""With at least this ``tol``, the lasso uses only coordinate descent, and is much faster."""


@dataclass(frozen=True)
class Lasso:
    """The problem of minimising ``0.5 * |x - z @ atoms|^2 + |alpha * z|_1 + 0.5 * l2 * |z|^2``.

    A row is solved when no optimality condition is violated by more than ``tol * alpha``. With a
    bound (``max_error`` or ``max_l1``), ``alpha`` is one, and the solver scales it for each row
    until the bound is met. ``one_at_a_time`` selects the "exact" solver, which takes one descent
    step in each round and works in float64.
    """

    alpha: float | Array
    l2: float = 0.0
    positive: bool = False
    tol: float | None = None
    max_iter: int | None = None
    one_at_a_time: bool = False
    max_error: float | None = None
    max_l1: float | None = None

    @property
    def bound(self) -> float | None:
        """The value of ``max_error`` or ``max_l1``, or None if there is no bound."""
        return self.max_l1 if self.max_error is None else self.max_error

    def tolerance(self, dtype: DTypeLike) -> float:
        """Return ``tol``, or the default for ``dtype``. With a bound, it is below ``LOOSE_TOL``."""
        if self.tol is None:
            return 5e-5 if np.dtype(dtype) == np.float32 else 1e-9
        return self.tol if self.bound is None else min(self.tol, LOOSE_TOL / 2)


@dataclass(frozen=True)
class Pursuit:
    """Orthogonal matching pursuit, which stops at ``n_nonzero`` atoms or at ``max_error``."""

    alpha: ClassVar[float] = 0.0
    l2: ClassVar[float] = 0.0
    positive: ClassVar[bool] = False

    n_nonzero: int | None = None
    max_error: float | None = None


Problem = Lasso | Pursuit


def check_problem(
    n_atoms: int,
    alpha: ArrayLike | None = None,
    *,
    l2: float = 0.0,
    positive: bool = False,
    solver: str = "auto",
    n_nonzero: int | None = None,
    max_error: float | None = None,
    max_l1: float | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    warm: bool = False,
) -> Problem:
    """Return the problem that the arguments of :func:`encode` describe.

    Raise InputError for an invalid argument, or for one that does not apply to the problem.
    ``warm`` says whether ``init`` was given.
    """
    check_choice("solver", solver, get_args(Solver))
    positive = check_flag("positive", positive)
    penalties = _check_alpha(1.0 if alpha is None else alpha, n_atoms)
    l2 = check_number("l2", l2)
    if max_error is not None:
        max_error = check_number("max_error", max_error)
    if max_l1 is not None:
        max_l1 = check_number("max_l1", max_l1)
    if tol is not None:
        tol = check_number("tol", tol)
    if n_nonzero is not None:
        n_nonzero = check_count("n_nonzero", n_nonzero)
    if max_iter is not None:
        max_iter = check_count("max_iter", max_iter)

    if solver == "omp":
        if n_nonzero is None and max_error is None:
            raise InputError("solver='omp' needs n_nonzero or max_error, to know when to stop")
        _refuse_arguments(
            "OMP, which stops at n_nonzero or max_error",
            alpha=alpha is not None and np.any(penalties),
            l2=l2,
            positive=positive,
            max_l1=max_l1 is not None,
            tol=tol is not None,
            max_iter=max_iter,
            init=warm,
        )
        return Pursuit(n_nonzero, max_error)
    if n_nonzero is not None:
        raise InputError("n_nonzero applies only to solver='omp'")
    if max_error is not None or max_l1 is not None:
        _refuse_arguments(
            f"the lasso under {'max_l1' if max_error is None else 'max_error'}",
            alpha=alpha is not None,
            l2=l2,
            max_l1=max_error is not None and max_l1 is not None,
            init=warm,
        )
    exact = solver == "exact"
    if exact and tol is None:
        tol = 0.0
    return Lasso(penalties, l2, positive, tol, max_iter, exact, max_error, max_l1)


def _refuse_arguments(problem: str, **is_set: object) -> None:
    """Raise InputError for the first argument that is set, since none applies to ``problem``."""
    for name, value in is_set.items():
        if value:
            raise InputError(f"{name} does not apply to {problem}")


def _check_alpha(alpha: ArrayLike, n_atoms: int) -> float | Array:
    """Return ``alpha`` as a float, or as an array with a penalty for each atom."""
    with as_input_error("alpha"):
        penalties = np.asarray(alpha)
    if not penalties.ndim:
        return check_number("alpha", penalties.item())
    if penalties.shape != (n_atoms,) or penalties.dtype.kind not in "fiu":
        raise InputError(
            f"alpha must be a number, or one for each of the {n_atoms} atoms, "
            f"not {penalties.dtype} of shape {penalties.shape}"
        )
    if not (np.isfinite(penalties) & (penalties >= 0)).all():
        raise InputError("every alpha must be a finite number, 0 or more")
    return penalties.astype(np.float64)
