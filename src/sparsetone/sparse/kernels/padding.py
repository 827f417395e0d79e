"""Arrays as the kernels need them.

No kernel checks bounds or has a remainder loop. So every array that one reads by the vector has
rows :func:`padded` to whole cache lines, which are also whole vectors. That padding holds zeros
unless its maker says otherwise.
"""

import math

import numpy as np
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numpy.typing import DTypeLike

from sparsetone.arrays import Array

LINE_BYTES = 64
"""The size of a cache line. It is the same here on every processor."""
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES

VECTOR_BYTES = 64 if "+avx512f" in _FEATURES.split(",") else 32
"""One register of AVX-512 or AVX2, or two of NEON or SSE."""


def padded(length: int, dtype: DTypeLike) -> int:
    """Round a length up to a whole number of cache lines."""
    step = LINE_BYTES // np.dtype(dtype).itemsize
    return -(-length // step) * step


def aligned(shape: tuple[int, ...], dtype: DTypeLike, fill: float | None = None) -> Array:
    """A new array that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + LINE_BYTES, np.uint8)
    array: Array = np.ndarray(shape, dtype, memory, -memory.ctypes.data % LINE_BYTES)
    if fill is not None:
        array.fill(fill)
    return array


def widened(rows: Array) -> Array:
    """An aligned copy, with zero columns added up to whole cache lines."""
    wide = aligned((len(rows), padded(rows.shape[1], rows.dtype)), rows.dtype)
    wide[:, : rows.shape[1]], wide[:, rows.shape[1] :] = rows, 0
    return wide
