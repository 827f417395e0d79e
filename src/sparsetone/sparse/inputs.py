"""The arrays that users give the engine: checked at once, and then read a few rows at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.arrays import Array, dense
from sparsetone.errors import InputError


def float_type(rows: Any) -> np.dtype[Any]:
    """The type in which rows are coded: narrow floats give float32, and all else float64."""
    narrow = rows.dtype.kind == "f" and rows.dtype.itemsize <= 4
    return np.dtype(np.float32 if narrow else np.float64)


def refuse_masked(name: str, values: object) -> None:
    """NumPy drops a mask without a word, and the values under it would then be used."""
    if isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        advice = "give X.data, with mask=~X.mask" if name == "X" else "fill them first"
        raise InputError(f"{name} has masked entries: {advice}")


def as_matrix(name: str, values: Any, shape: tuple[int, int] | None = None) -> Any:
    """An array of real numbers, or a SciPy sparse array by rows."""
    refuse_masked(name, values)
    if hasattr(values, "tocsr"):
        from scipy.sparse import csr_array

        matrix = csr_array(values)
    else:
        matrix = np.asarray(values)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise InputError(
            f"{name} must be a two-dimensional array of real numbers, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    if shape not in (None, matrix.shape):
        raise InputError(f"{name} must have shape {shape}, not {matrix.shape}")
    return matrix


def as_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> Array | None:
    """Which entries of rows of some shape are observed."""
    if mask is None:
        return None
    observed = dense(mask)
    if observed.shape not in (shape, shape[1:]):
        raise InputError(f"mask must have shape {shape} or {shape[1:]}, not {observed.shape}")
    if observed.dtype != np.bool_ and not np.isin(observed, (0, 1)).all():
        raise InputError("mask must hold only True, for an observed entry, and False")
    return np.broadcast_to(observed.astype(np.bool_, copy=False), shape)


def read_rows(rows: Any, some: slice | Array, observed: Array | None) -> tuple[Any, Array | None]:
    """Some rows as finite floats, with zeros where nothing is observed; and their mask."""
    chunk, seen = rows[some], None
    if observed is not None:
        seen = np.require(observed[some], requirements=["C", "W"])
        chunk = np.where(seen, dense(chunk), chunk.dtype.type(0))
    if isinstance(chunk, np.ndarray):
        chunk = values = np.ascontiguousarray(chunk, float_type(rows))
    else:
        chunk = chunk.astype(float_type(rows))
        values = chunk.data
    check_finite("X", values)
    return chunk, seen


def check_finite(name: str, values: Array) -> None:
    # The sum of squares is the quicker test, but it can also overflow.
    if not (math.isfinite(np.vdot(values, values)) or np.isfinite(values).all()):
        raise InputError(f"{name} contains NaN or infinity")
