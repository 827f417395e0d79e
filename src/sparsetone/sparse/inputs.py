"""Checking the arrays that users give the engine, and reading them a few rows at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.arrays import Array, dense, spans
from sparsetone.errors import InputError, InputTypeError, as_input_error
from sparsetone.sparse.lazy_rows import LazyRows, is_stored_array

CHUNK_ROWS = 1 << 12
"""The default number of rows to read at a time."""


def float_type(rows: Any) -> np.dtype[Any]:
    """Return the type to code rows in: float32 for float16 and float32, otherwise float64."""
    is_small_float = rows.dtype.kind == "f" and rows.dtype.itemsize <= 4
    return np.dtype(np.float32 if is_small_float else np.float64)


def refuse_masked(name: str, values: object) -> None:
    """Raise InputError for a NumPy array with masked entries.

    ``np.asarray`` silently drops the mask, so the masked values would be used as data.
    """
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        advice = "give X.data, with mask=~X.mask" if name == "X" else "fill them first"
        raise InputError(f"{name} has masked entries: {advice}")


def refuse_iterator(name: str, values: object) -> None:
    """Raise InputTypeError for an iterator, which has no length and can be read only once."""
    if isinstance(values, Iterator):
        raise InputTypeError(
            f"{name} must be an array, not a {type(values).__name__}: collect its rows first"
        )


def as_matrix(name: str, values: Any, shape: tuple[int, int] | None = None) -> Any:
    """Check that ``values`` is a matrix of real numbers, with the given ``shape`` if any.

    Return a NumPy array, a SciPy CSR array, or :class:`LazyRows` for an HDF5 or Zarr array.
    """
    refuse_masked(name, values)
    refuse_iterator(name, values)
    if hasattr(values, "tocsr"):
        from scipy.sparse import csr_array

        with as_input_error(name):
            matrix = csr_array(values)
    elif is_stored_array(values):
        matrix = LazyRows(values, values.dtype)
    else:
        with as_input_error(name):
            matrix = np.asarray(values)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise InputError(
            f"{name} must be a two-dimensional array of real numbers, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    if shape not in (None, matrix.shape):
        raise InputError(f"{name} must have shape {shape}, not {matrix.shape}")
    return matrix


def as_atoms(name: str, values: Any) -> Array:
    """Check a dictionary, and return it as a dense array in memory."""
    return dense(as_matrix(name, values)[:])


def as_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> Any:
    """Check a mask of observed entries, and return it as Booleans of the given ``shape``.

    A one-dimensional mask applies to every row. None is returned unchanged.
    """
    if mask is None:
        return None
    with as_input_error("mask"):
        observed: Any = mask if is_stored_array(mask) else dense(mask)
    if observed.shape not in (shape, shape[1:]):
        raise InputError(f"mask must have shape {shape} or {shape[1:]}, not {observed.shape}")
    if observed.dtype != np.bool_ and not _holds_only_zeros_and_ones(observed):
        raise InputError("mask must hold only True, for an observed entry, and False")
    if is_stored_array(observed):
        return LazyRows(observed, np.dtype(np.bool_))
    return np.broadcast_to(observed.astype(np.bool_, copy=False), shape)


def _holds_only_zeros_and_ones(values: Any) -> bool:
    if values.dtype.kind not in "fiuO":
        return False
    return all(np.isin(values[span], (0, 1)).all() for span in spans(values.shape[0], CHUNK_ROWS))


def read_rows(
    rows: Any, indices: slice | Array, observed: Array | None
) -> tuple[Any, Array | None]:
    """Do :func:`read_rows_unchecked`, and raise InputError if a value is NaN or infinite."""
    chunk, chunk_mask = read_rows_unchecked(rows, indices, observed)
    check_finite("X", stored_values(chunk))
    return chunk, chunk_mask


def read_rows_unchecked(
    rows: Any, indices: slice | Array, observed: Array | None
) -> tuple[Any, Array | None]:
    """Return ``rows[indices]`` as floats, and the mask of those rows (None without a mask).

    Entries that are not observed become zero.
    """
    chunk = rows[indices]
    chunk_mask = None
    if observed is not None:
        chunk_mask = np.require(observed[indices], requirements=["C", "W"])
        chunk = np.where(chunk_mask, dense(chunk), chunk.dtype.type(0))
    if isinstance(chunk, np.ndarray):
        chunk = np.ascontiguousarray(chunk, float_type(rows))
    else:
        chunk = chunk.astype(float_type(rows))
    return chunk, chunk_mask


def stored_values(matrix: Any) -> Array:
    """Return the stored entries of a SciPy sparse array. A dense array is returned as it is."""
    values: Array = matrix if isinstance(matrix, np.ndarray) else matrix.data
    return values


def check_finite(name: str, values: Array) -> None:
    """Raise InputError for NaN, infinity, or values whose squares overflow even in float64."""
    # A finite sum of squares is the fastest proof. But the sum can also overflow for valid data.
    if math.isfinite(np.vdot(values, values)):
        return
    if not np.isfinite(values).all():
        raise InputError(f"{name} contains NaN or infinity")
    check_magnitude(name, values, np.dtype(np.float64))


def check_magnitude(name: str, values: Array, dtype: np.dtype[Any]) -> None:
    """Raise InputError for values so large that sums of squares could overflow in ``dtype``."""
    limit = math.sqrt(np.finfo(dtype).max) / 1e4
    # The sum of squares is faster to compute than the maximum, and nearly all data passes it.
    if float(np.vdot(values, values)) > limit**2 and float(np.abs(values).max()) > limit:
        raise InputError(f"{name} has values above {limit:.0e}, too large for {dtype}: rescale it")
