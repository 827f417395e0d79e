"""Arrays as the kernels need them.

No kernel checks bounds or has a remainder loop. So every array that one reads by the vector has
rows :func:`padded` to whole vectors, and that padding holds zeros unless its maker says otherwise.
"""

import math

import numpy as np
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numpy.typing import DTypeLike

from sparsetone.arrays import Array

_CACHE_LINE = 64
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES

VECTOR_BYTES = 64 if "+avx512f" in _FEATURES.split(",") else 32
"""One register of AVX-512 or AVX2, or two of NEON or SSE."""


def padded(length: int, dtype: DTypeLike) -> int:
    """Round a length up to a whole number of vectors."""
    step = VECTOR_BYTES // np.dtype(dtype).itemsize
    return -(-length // step) * step


def aligned(shape: tuple[int, ...], dtype: DTypeLike, fill: float | None = None) -> Array:
    """A new array that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    array: Array = np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)
    if fill is not None:
        array.fill(fill)
    return array


def widened(rows: Array) -> Array:
    """An aligned copy, with zero columns added up to whole vectors."""
    wide = aligned((len(rows), padded(rows.shape[1], rows.dtype)), rows.dtype)
    wide[:, : rows.shape[1]], wide[:, rows.shape[1] :] = rows, 0
    return wide
