"""Sorting rows so that consecutive rows are likely to have the same active atoms."""

import numpy as np

from sparsetone.arrays import Array

_MIN_ROWS = 1024
_SAMPLE_ROWS = 256
_AXES = 4
_MIN_VARIANCE_SHARE = 0.95
_ROWS_PER_CELL = 4
_MAX_CELLS = 4096


def order_by_similarity(rows: Array) -> Array | None:
    """Return row indices sorted by cell, in a grid over the rows' first four principal axes.

    Return None if there are too few rows or features, or if those axes explain too little variance.
    """
    if rows.shape[1] < _AXES or len(rows) < _MIN_ROWS:
        return None
    sample = rows[:: len(rows) // _SAMPLE_ROWS].astype(np.float64)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    if not variances[-_AXES:].sum() > _MIN_VARIANCE_SHARE * variances.sum():
        return None
    # Cells are cubes, so a longer axis gets more of them.
    deviations = np.sqrt(np.maximum(variances[-_AXES:], 1e-3 * variances[-1]))
    n_cells = min(len(rows) / _ROWS_PER_CELL, _MAX_CELLS)
    cells_per_axis = np.ceil(deviations * (n_cells / deviations.prod()) ** (1 / _AXES))
    # The grid covers two standard deviations on each side of the mean.
    to_grid = axes[:, -_AXES:] * (cells_per_axis / (4 * deviations))
    coordinates = rows @ to_grid + (cells_per_axis / 2 - sample.mean(axis=0) @ to_grid)
    np.floor(np.clip(coordinates, 0, cells_per_axis - 1, out=coordinates), out=coordinates)
    cell_numbers = coordinates @ np.cumprod([1, *cells_per_axis[:-1]])
    return np.argsort(cell_numbers.astype(np.uint16), kind="stable")
