"""The public coder: it checks its arguments, then spreads chunks of rows over threads."""

import warnings
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.arrays import Array, spans
from sparsetone.errors import InputError, check_count, check_number
from sparsetone.sparse.coder import MAX_ATOMS, Coder, Lasso
from sparsetone.sparse.screening import solve_screened, worth_screening
from sparsetone.threads import single_blas_thread, thread_map

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Solver = Literal["auto", "exact", "omp"]


def encode(
    X: ArrayLike,
    dictionary: ArrayLike,
    alpha: float | None = None,
    *,
    l2: float = 0.0,
    positive: bool = False,
    solver: Solver = "auto",
    n_nonzero: int | None = None,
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
        Read in chunks, so it may be memory-mapped.
    dictionary : shape (n_atoms, n_features)
        Up to 16,384 atoms, of any length.
    alpha, l2 : float
        The weights of the lasso and elastic-net terms, by default 1 and 0.
    positive : bool, default=False
        Allow no negative codes.
    solver : "auto", "exact" or "omp", default="auto"
        "auto" reaches the optimum within ``tol`` on every problem, and is the fastest. "exact"
        is a plain active-set method in float64, run down to rounding. "omp" is orthogonal
        matching pursuit, which has no penalties and picks ``n_nonzero`` atoms.
    n_nonzero : int, default=None
        The most atoms for a row, with ``solver="omp"``.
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
    rows, atoms = _as_matrix("X", X), _as_matrix("dictionary", dictionary)
    _check_shapes(rows, atoms)
    _check_finite("dictionary", atoms)
    lasso = _check_problem(alpha, l2, positive, solver, n_nonzero, tol, max_iter)

    dtype = float_type(rows)
    working = dtype if solver == "auto" else np.dtype(np.float64)
    coder = None
    if solver == "omp" or not worth_screening(len(rows), len(atoms)):
        with single_blas_thread():
            coder = Coder(atoms, lasso, working)
    else:
        atoms = np.ascontiguousarray(atoms, working)
    dense = np.zeros((0 if sparse else len(rows), len(atoms)), dtype)

    def encode_chunk(span: slice) -> tuple[Any, int]:
        chunk = np.ascontiguousarray(rows[span], dtype)
        _check_finite("X", chunk)
        in_place = not sparse and working == dtype
        codes = dense[span] if in_place else np.zeros((len(chunk), len(atoms)), working)
        if coder is None:
            unsolved = sum(
                not solve_screened(x, atoms, lasso, z) for x, z in zip(chunk, codes, strict=True)
            )
        elif n_nonzero is not None:
            codes[:], unsolved = coder.pursue(chunk, n_nonzero), 0
        else:
            unsolved = int((~coder.solve(chunk, codes).solved).sum())
        if sparse:
            return _compress(codes.astype(dtype, copy=False)), unsolved
        if not in_place:
            dense[span] = codes
        return None, unsolved

    chunks = spans(len(rows), chunk_rows(len(rows), *atoms.shape)) or [slice(0, 0)]
    parts, unsolved = zip(*thread_map(encode_chunk, chunks, n_jobs), strict=True)
    if sum(unsolved):
        _warn_unsolved(sum(unsolved), len(rows))
    if not sparse:
        return dense
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def float_type(rows: Array) -> np.dtype[Any]:
    """The type in which rows are coded: narrow floats give float32, and all else float64."""
    return np.dtype(np.float32 if rows.dtype.kind == "f" and rows.itemsize <= 4 else np.float64)


def chunk_rows(n_rows: int, n_atoms: int, n_features: int) -> int:
    """Chunks numerous enough to share out, large enough for BLAS, and small enough for caches."""
    largest = max(256, (1 << 19) // max(n_atoms, n_features))
    count = max(-(-n_rows // largest), min(8, n_rows // 64), 1)
    return max(1, -(-n_rows // (count + count % 2 if count > 1 else 1)))


def refuse_masked(name: str, values: object) -> None:
    """NumPy drops a mask without a word, and the values under it would then be used."""
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        raise InputError(f"{name} has masked entries: fill them first, as with {name}.filled(0)")


def _as_matrix(name: str, values: ArrayLike) -> Array:
    refuse_masked(name, values)
    matrix = np.asarray(values)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise InputError(
            f"{name} must be a dense two-dimensional array of real numbers, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    return matrix


def _check_shapes(rows: Array, atoms: Array) -> None:
    if rows.shape[1] != atoms.shape[1]:
        raise InputError(
            f"X has {rows.shape[1]} columns but dictionary has {atoms.shape[1]}: "
            "both hold one vector in each row"
        )
    if not 1 <= len(atoms) <= MAX_ATOMS or not atoms.shape[1]:
        raise InputError(f"dictionary must have 1 to {MAX_ATOMS:,} atoms, not shape {atoms.shape}")


def _check_finite(name: str, values: Array) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{name} contains NaN or infinity")


def _check_problem(
    alpha: float | None,
    l2: float,
    positive: bool,
    solver: str,
    n_nonzero: int | None,
    tol: float | None,
    max_iter: int | None,
) -> Lasso:
    if solver not in ("auto", "exact", "omp"):
        raise InputError(f"solver must be 'auto', 'exact' or 'omp', not {solver!r}")
    if solver == "omp":
        check_count("n_nonzero", n_nonzero)
        given = {
            "alpha": bool(alpha),
            "l2": bool(l2),
            "positive": positive,
            "tol": tol is not None,
            "max_iter": max_iter is not None,
        }
        for name in filter(given.get, given):
            raise InputError(f"{name} does not apply to solver='omp', which stops at n_nonzero")
    elif n_nonzero is not None:
        raise InputError("n_nonzero applies only to solver='omp'")
    exact = solver == "exact"
    return Lasso(
        alpha=check_number("alpha", 1.0 if alpha is None else alpha),
        l2=check_number("l2", l2),
        positive=bool(positive),
        tol=check_number("tol", tol) if tol is not None else 0.0 if exact else None,
        max_iter=None if max_iter is None else check_count("max_iter", max_iter),
        one_at_a_time=exact,
    )


def _compress(codes: Array) -> "csr_array":
    from scipy.sparse import csr_array

    where = np.flatnonzero(codes != 0).astype(np.int32)
    starts = np.searchsorted(where, np.arange(len(codes) + 1) * codes.shape[1]).astype(np.int32)
    return csr_array((codes.ravel()[where], where % codes.shape[1], starts), shape=codes.shape)


def _warn_unsolved(count: int, total: int) -> None:
    from sklearn.exceptions import ConvergenceWarning

    message = f"{count} of {total} rows did not converge; raise max_iter, tol or alpha"
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
