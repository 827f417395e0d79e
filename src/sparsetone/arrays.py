"""The array type, and the few array operations that every layer needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def row_norms(rows: Array) -> Array:
    """Return the Euclidean length of each row."""
    norms: Array = np.sqrt(np.einsum("...j,...j->...", rows, rows))
    return norms


def unit_rows(rows: Array) -> Array:
    """Scale each row to length one. Zero rows stay zero."""
    norms = row_norms(rows)[..., None]
    scaled: Array = rows / np.where(norms > 0, norms, 1)
    return scaled


def spans(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into consecutive slices of at most ``size``."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def smallest(values: Array, count: int) -> Array:
    """Return the indices of the ``count`` smallest values, in order. Ties go to the lower index."""
    count = min(count, len(values))
    if count == 0:
        return np.empty(0, np.intp)
    candidates = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return candidates[np.argsort(values[candidates], kind="stable")[:count]]


def dense(rows: Any) -> Array:
    """Return a NumPy array, converting from a SciPy sparse array if necessary."""
    return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)
