"""The public function ``encode``: it checks its arguments, and codes chunks of rows on threads."""

from __future__ import annotations

import math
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


_MIN_CHUNK_ROWS = 64  # Rows are not split into smaller chunks just to use more threads.
_TARGET_CHUNKS = 8
_CACHE_VALUES = 1 << 19  # About this many values of a chunk's rows or codes fit in the cache.
_BLAS_ROWS = 256  # A chunk may always have this many rows, to keep matrix products efficient.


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
) -> Array | csr_array:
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
        norm within it, and OMP stops once it is met. A row that cannot meet the bound gets the
        codes with the least error.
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
    observed = as_mask(mask, rows.shape)
    sparse = check_flag("sparse", sparse)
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
    """Do the work of :func:`encode`, on arguments that are already checked.

    Only the check for NaN and infinity is left, and it is done here as the arrays are read.
    ``start`` holds the codes for a warm start.
    """
    check_jobs(n_jobs)
    n_rows = rows.shape[0]
    dtype = float_type(rows)
    is_exact = isinstance(problem, Lasso) and problem.one_at_a_time
    working_dtype = np.dtype(np.float64) if is_exact else dtype
    is_plain_lasso = isinstance(problem, Lasso) and problem.bound is None and observed is None
    if is_plain_lasso and start is None and n_rows and worth_screening(n_rows, len(atoms)):
        assert isinstance(problem, Lasso)
        with single_blas_thread():
            all_rows = dense(read_rows(rows, slice(None), None)[0])
            working_atoms = np.ascontiguousarray(atoms, working_dtype)
            codes, n_unsolved = encode_screened(all_rows, working_atoms, problem)
        _warn_unsolved(n_unsolved, n_rows)
        return _to_csr(codes.astype(dtype)) if sparse else codes.astype(dtype, copy=False)

    with single_blas_thread():
        check_finite("dictionary", atoms)
        coder = Coder(atoms, problem, working_dtype, masked=observed is not None)
    result = np.zeros((0 if sparse else n_rows, len(atoms)), dtype)

    def encode_chunk(span: slice) -> tuple[Any, int]:
        """Code one chunk. Return its sparse codes (None if dense), and how many rows failed."""
        chunk, chunk_mask = read_rows(rows, span, observed)
        in_place = not sparse and working_dtype == dtype
        codes = result[span] if in_place else np.zeros((chunk.shape[0], len(atoms)), working_dtype)
        if start is not None:
            codes[:] = dense(start[span])
            check_finite("init", codes)
        solved = coder.solve(chunk, codes, warm=start is not None, observed=chunk_mask).solved
        if not (sparse or in_place):
            result[span] = codes
        sparse_codes = _to_csr(codes.astype(dtype, copy=False)) if sparse else None
        return sparse_codes, len(solved) - int(np.count_nonzero(solved))

    chunks = spans(n_rows, chunk_rows(n_rows, *atoms.shape)) or [slice(0, 0)]
    sparse_chunks, unsolved_counts = zip(*thread_map(encode_chunk, chunks, n_jobs), strict=True)
    _warn_unsolved(sum(unsolved_counts), n_rows)
    if not sparse:
        return result
    from scipy.sparse import vstack

    return vstack(sparse_chunks, format="csr")


def chunk_rows(n_rows: int, n_atoms: int, n_features: int) -> int:
    """Return the number of rows in each chunk. It does not depend on the number of threads.

    There should be enough chunks to keep several threads busy. Each chunk should be large enough
    for efficient matrix products, and small enough to fit in the cache.
    """
    max_rows = max(_BLAS_ROWS, _CACHE_VALUES // max(n_atoms, n_features))
    chunks_for_cache = math.ceil(n_rows / max_rows)
    chunks_for_threads = min(_TARGET_CHUNKS, n_rows // _MIN_CHUNK_ROWS)
    n_chunks = max(chunks_for_cache, chunks_for_threads, 1)
    if n_chunks > 1:
        n_chunks += n_chunks % 2  # An even number divides equally between two threads.
    return max(1, math.ceil(n_rows / n_chunks))


def _check_shapes(rows: Array, atoms: Array) -> None:
    if rows.shape[1] != atoms.shape[1]:
        raise InputError(
            f"X has {rows.shape[1]} columns but dictionary has {atoms.shape[1]}: "
            "both must have one column for each feature"
        )
    if not 1 <= len(atoms) <= MAX_ATOMS or not atoms.shape[1]:
        raise InputError(f"dictionary must have 1 to {MAX_ATOMS:,} atoms, not shape {atoms.shape}")


def _to_csr(codes: Array) -> csr_array:
    """Convert dense codes to a CSR array."""
    from scipy.sparse import csr_array

    nonzero = np.flatnonzero(codes != 0).astype(np.int32)
    row_starts = np.searchsorted(nonzero, np.arange(len(codes) + 1) * codes.shape[1]).astype(
        np.int32
    )
    return csr_array(
        (codes.ravel()[nonzero], nonzero % codes.shape[1], row_starts), shape=codes.shape
    )


def _warn_unsolved(count: int, total: int) -> None:
    if not count:
        return
    from sklearn.exceptions import ConvergenceWarning

    message = f"{count} of {total} rows did not converge; raise max_iter, tol or alpha"
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
