"""The public coder: it checks its arguments, then spreads chunks of rows over threads."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.arrays import Array, dense, spans
from sparsetone.errors import InputError, check_flag, check_jobs
from sparsetone.sparse.coder import MAX_ATOMS, Coder
from sparsetone.sparse.inputs import (
    as_atoms,
    as_mask,
    as_matrix,
    check_finite,
    float_type,
    read_rows,
)
from sparsetone.sparse.problems import Lasso, Problem, Solver, check_problem
from sparsetone.sparse.screening import encode_screened, worth_screening
from sparsetone.threads import single_blas_thread, thread_map

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def encode(
    X: ArrayLike,
    dictionary: ArrayLike,
    alpha: ArrayLike | None = None,
    *,
    l2: float = 0.0,
    positive: bool = False,
    solver: Solver = "auto",
    n_nonzero: int | None = None,
    max_error: float | None = None,
    max_l1: float | None = None,
    mask: ArrayLike | None = None,
    init: ArrayLike | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    sparse: bool = False,
    n_jobs: int | None = None,
) -> "Array | csr_array":
    """Find sparse codes. For each row ``x`` of ``X``, they minimise::

        0.5 * ||x - codes @ dictionary||^2 + alpha * ||codes||_1 + 0.5 * l2 * ||codes||^2

    Parameters
    ----------
    X : shape (n_samples, n_features)
        Read in chunks, so it may be a memory map, or an HDF5 or Zarr array. It may also be a SciPy
        sparse array.
    dictionary : shape (n_atoms, n_features)
        Up to 16,384 atoms, of any length.
    alpha : float or shape (n_atoms,), default=1
        The weight of the lasso term, or one for each atom.
    l2 : float, default=0
        The weight of the elastic-net term.
    positive : bool, default=False
        Allow no negative codes.
    solver : "auto", "exact" or "omp", default="auto"
        "auto" reaches the optimum within ``tol`` on every problem, and is the fastest. "exact"
        is a plain active-set method in float64, run down to rounding. "omp" is orthogonal
        matching pursuit, which has no penalties and stops at ``n_nonzero`` or ``max_error``.
    n_nonzero : int, default=None
        The most atoms for a row, with ``solver="omp"``.
    max_error : float, default=None
        A bound on each row's squared error, in place of ``alpha``. The lasso finds the least L1
        norm within it, and OMP stops once it is met. A row that cannot gets its least error.
    max_l1 : float, default=None
        A bound on each row's L1 norm, in place of ``alpha``. The lasso finds the least error
        within it.
    mask : bool, shape (n_samples, n_features) or (n_features,), default=None
        True where ``X`` is observed. Only those entries count in the error, and the others may be
        NaN. Neither ``alpha`` nor ``max_error`` is rescaled.
    init : shape (n_samples, n_atoms), default=None
        Codes to start from, such as those for a nearby ``alpha``. They change only the time taken.
    tol : float, default=None
        A row is done when no optimality condition is off by more than ``tol * alpha``, which
        puts its objective within ``2 * tol`` of the optimum, relatively. The default is 5e-5 for
        float32 and 1e-9 for float64.
    max_iter : int, default=None
        The most rounds for a row. The default grows with the dictionary.
    sparse : bool, default=False
        Return a ``scipy.sparse.csr_array``, and never hold all the codes densely.
    n_jobs : int, default=None
        Threads; None means all cores. The result does not depend on it.

    Returns
    -------
    codes : shape (n_samples, n_atoms)
        float32 if ``X`` is float32 or float16, and otherwise float64.

    Examples
    --------
    >>> st.encode([[3.0, -0.5, -2.0]], np.eye(3), alpha=1).round(6)
    array([[ 2.,  0., -1.]])
    """
    rows, atoms = as_matrix("X", X), as_atoms("dictionary", dictionary)
    _check_shapes(rows, atoms)
    problem = check_problem(
        len(atoms),
        alpha,
        l2=l2,
        positive=positive,
        solver=solver,
        n_nonzero=n_nonzero,
        max_error=max_error,
        max_l1=max_l1,
        tol=tol,
        max_iter=max_iter,
        warm=init is not None,
    )
    start = None if init is None else as_matrix("init", init, (rows.shape[0], len(atoms)))
    observed, sparse = as_mask(mask, rows.shape), check_flag("sparse", sparse)
    return encode_checked(rows, atoms, problem, n_jobs, observed, start, sparse=sparse)


def encode_checked(
    rows: Any,
    atoms: Array,
    problem: Problem,
    n_jobs: int | None,
    observed: Array | None = None,
    start: Any = None,
    *,
    sparse: bool = False,
) -> Any:
    """:func:`encode`, once all is checked but whether the arrays' values are finite."""
    check_jobs(n_jobs)
    count, dtype = rows.shape[0], float_type(rows)
    working = np.dtype(np.float64) if getattr(problem, "one_at_a_time", False) else dtype
    plain = isinstance(problem, Lasso) and problem.bound is None and observed is None
    if plain and start is None and count and worth_screening(count, len(atoms)):
        assert isinstance(problem, Lasso)
        with single_blas_thread():
            few = dense(read_rows(rows, slice(None), None)[0])
            codes, missed = encode_screened(few, np.ascontiguousarray(atoms, working), problem)
        _warn_unsolved(missed, count)
        return _compress(codes.astype(dtype)) if sparse else codes.astype(dtype, copy=False)

    with single_blas_thread():
        check_finite("dictionary", atoms)
        coder = Coder(atoms, problem, working, masked=observed is not None)
    result = np.zeros((0 if sparse else count, len(atoms)), dtype)

    def encode_chunk(span: slice) -> tuple[Any, int]:
        chunk, seen = read_rows(rows, span, observed)
        in_place = not sparse and working == dtype
        codes = result[span] if in_place else np.zeros((chunk.shape[0], len(atoms)), working)
        if start is not None:
            codes[:] = dense(start[span])
            check_finite("init", codes)
        solved = coder.solve(chunk, codes, warm=start is not None, observed=seen).solved
        if not (sparse or in_place):
            result[span] = codes
        part = _compress(codes.astype(dtype, copy=False)) if sparse else None
        return part, len(solved) - int(np.count_nonzero(solved))

    chunks = spans(count, chunk_rows(count, *atoms.shape)) or [slice(0, 0)]
    parts, unsolved = zip(*thread_map(encode_chunk, chunks, n_jobs), strict=True)
    _warn_unsolved(sum(unsolved), count)
    if not sparse:
        return result
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def chunk_rows(n_rows: int, n_atoms: int, n_features: int) -> int:
    """Chunks numerous enough to share out, large enough for BLAS, and small enough for caches."""
    largest = max(256, (1 << 19) // max(n_atoms, n_features))
    count = max(-(-n_rows // largest), min(8, n_rows // 64), 1)
    return max(1, -(-n_rows // (count + count % 2 if count > 1 else 1)))


def _check_shapes(rows: Array, atoms: Array) -> None:
    if rows.shape[1] != atoms.shape[1]:
        raise InputError(
            f"X has {rows.shape[1]} columns but dictionary has {atoms.shape[1]}: "
            "both hold one vector in each row"
        )
    if not 1 <= len(atoms) <= MAX_ATOMS or not atoms.shape[1]:
        raise InputError(f"dictionary must have 1 to {MAX_ATOMS:,} atoms, not shape {atoms.shape}")


def _compress(codes: Array) -> "csr_array":
    from scipy.sparse import csr_array

    where = np.flatnonzero(codes != 0).astype(np.int32)
    starts = np.searchsorted(where, np.arange(len(codes) + 1) * codes.shape[1]).astype(np.int32)
    return csr_array((codes.ravel()[where], where % codes.shape[1], starts), shape=codes.shape)


def _warn_unsolved(count: int, total: int) -> None:
    if not count:
        return
    from sklearn.exceptions import ConvergenceWarning

    message = f"{count} of {total} rows did not converge; raise max_iter, tol or alpha"
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
