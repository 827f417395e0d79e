"""The arrays that users give the engine: checked at once, and then read a few rows at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.arrays import Array, dense, spans
from sparsetone.errors import InputError, InputTypeError, as_input_error
from sparsetone.sparse.lazy_rows import LazyRows, is_stored_array

CHUNK_ROWS = 1 << 12
"""How many rows are read at once, where nothing else decides it."""


def float_type(rows: Any) -> np.dtype[Any]:
    """The type in which rows are coded: narrow floats give float32, and all else float64."""
    narrow = rows.dtype.kind == "f" and rows.dtype.itemsize <= 4
    return np.dtype(np.float32 if narrow else np.float64)


def refuse_masked(name: str, values: object) -> None:
    """NumPy drops a mask without a word, and the values under it would then be used."""
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        advice = "give X.data, with mask=~X.mask" if name == "X" else "fill them first"
        raise InputError(f"{name} has masked entries: {advice}")


def refuse_iterator(name: str, values: object) -> None:
    """A generator has no length, and can be read only once."""
    if isinstance(values, Iterator):
        raise InputTypeError(
            f"{name} must be an array, not a {type(values).__name__}: collect its rows first"
        )


def as_matrix(name: str, values: Any, shape: tuple[int, int] | None = None) -> Any:
    """An array of real numbers, a SciPy sparse array by rows, or the LazyRows of a stored array."""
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
    """A dictionary as a dense array in memory."""
    return dense(as_matrix(name, values)[:])


def as_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> Any:
    """Which entries of rows of some shape are observed."""
    if mask is None:
        return None
    with as_input_error("mask"):
        observed: Any = mask if is_stored_array(mask) else dense(mask)
    if observed.shape not in (shape, shape[1:]):
        raise InputError(f"mask must have shape {shape} or {shape[1:]}, not {observed.shape}")
    if observed.dtype != np.bool_:
        chunks = (observed[span] for span in spans(observed.shape[0], CHUNK_ROWS))
        if observed.dtype.kind not in "fiuO" or not all(np.isin(c, (0, 1)).all() for c in chunks):
            raise InputError("mask must hold only True, for an observed entry, and False")
    if is_stored_array(observed):
        return LazyRows(observed, np.dtype(np.bool_))
    return np.broadcast_to(observed.astype(np.bool_, copy=False), shape)


def read_rows(rows: Any, some: slice | Array, observed: Array | None) -> tuple[Any, Array | None]:
    """Some rows as finite floats, with zeros where nothing is observed; and their mask."""
    chunk, seen = rows[some], None
    if observed is not None:
        seen = np.require(observed[some], requirements=["C", "W"])
        chunk = np.where(seen, dense(chunk), chunk.dtype.type(0))
    if isinstance(chunk, np.ndarray):
        chunk = np.ascontiguousarray(chunk, float_type(rows))
    else:
        chunk = chunk.astype(float_type(rows))
    check_finite("X", stored_values(chunk))
    return chunk, seen


def stored_values(matrix: Any) -> Array:
    """A dense array itself, or the entries that a SciPy sparse array stores."""
    values: Array = matrix if isinstance(matrix, np.ndarray) else matrix.data
    return values


def check_finite(name: str, values: Array) -> None:
    """Refuse NaN, infinity, and values whose squares overflow even in float64."""
    if math.isfinite(np.vdot(values, values)):  # The quickest test, but it can overflow
        return
    if not np.isfinite(values).all():
        raise InputError(f"{name} contains NaN or infinity")
    check_magnitude(name, values, np.dtype(np.float64))


def check_magnitude(name: str, values: Array, dtype: np.dtype[Any]) -> None:
    """Refuse values so large that sums of their squares could overflow in a float type."""
    limit = math.sqrt(np.finfo(dtype).max) / 1e4
    # The sum of squares is the quicker test, and it clears nearly all data.
    if float(np.vdot(values, values)) > limit**2 and float(np.abs(values).max()) > limit:
        raise InputError(f"{name} has values above {limit:.0e}, too large for {dtype}: rescale it")
