"""Arrays on disk whose rows are read only when they are needed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsetone.arrays import Array


def is_stored_array(values: Any) -> bool:
    """Return True for an array that reads its data when it is indexed, as HDF5 and Zarr do."""
    if isinstance(values, np.ndarray) or hasattr(values, "tocsr"):
        return False
    has_numpy_type = isinstance(getattr(values, "dtype", None), np.dtype)
    return has_numpy_type and getattr(values, "ndim", None) == 2


@dataclass(frozen=True, eq=False)
class LazyRows:
    """A two-dimensional array whose rows are read, and converted to ``dtype``, when indexed."""

    source: Any
    dtype: np.dtype[Any]
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return tuple(self.source.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            return np.asarray(self.source[rows], self.dtype)
        # HDF5 needs increasing row numbers, with no repeats.
        distinct, positions = np.unique(rows, return_inverse=True)
        return np.asarray(self.source[distinct], self.dtype)[positions]
