"""Aligned and padded arrays for the kernels.

Kernels do not check bounds, and have no loop for elements left over after the last full vector. So
the rows of any array that a kernel reads as vectors must be :func:`padded` to whole cache lines. A
cache line is always a whole number of vectors. The padding holds zeros, unless the function that
makes the array says otherwise.
"""

import math

import numpy as np
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numpy.typing import DTypeLike

from sparsetone.arrays import Array

LINE_BYTES = 64
"""The size of a cache line. The kernels use this value on every processor."""
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES

VECTOR_BYTES = 64 if "+avx512f" in _FEATURES.split(",") else 32
"""The size of a vector: one AVX-512 or AVX2 register, or two NEON or SSE registers."""


def padded(length: int, dtype: DTypeLike) -> int:
    """Round a length up to a whole number of cache lines."""
    per_line = LINE_BYTES // np.dtype(dtype).itemsize
    return -(-length // per_line) * per_line


def aligned(shape: tuple[int, ...], dtype: DTypeLike, fill: float | None = None) -> Array:
    """Return a new array that starts on a cache line, so that no vector spans two lines."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + LINE_BYTES, np.uint8)
    array: Array = np.ndarray(shape, dtype, memory, -memory.ctypes.data % LINE_BYTES)
    if fill is not None:
        array.fill(fill)
    return array


def widened(rows: Array) -> Array:
    """Return an aligned copy of a matrix, padded with zero columns to whole cache lines."""
    wide = aligned((len(rows), padded(rows.shape[1], rows.dtype)), rows.dtype)
    wide[:, : rows.shape[1]] = rows
    wide[:, rows.shape[1] :] = 0
    return wide
