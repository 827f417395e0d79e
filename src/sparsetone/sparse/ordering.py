"""An order in which neighbouring rows are likely to have the same active atoms."""

import numpy as np

from sparsetone.arrays import Array

_MIN_ROWS = 1024
_AXES, _LEAST_SHARE = 4, 0.95
_ROWS_PER_CELL = 4


def alike_together(rows: Array) -> Array | None:
    """Sort many short rows by a grid over their main axes, if a few axes hold them."""
    if rows.shape[1] < _AXES or len(rows) < _MIN_ROWS:
        return None
    sample = rows[:: len(rows) // 256].astype(np.float64)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    if not variances[-_AXES:].sum() > _LEAST_SHARE * variances.sum():
        return None
    # Cells are cubes, so a longer axis gets more of them.
    deviations = np.sqrt(np.maximum(variances[-_AXES:], 1e-3 * variances[-1]))
    cells = min(len(rows) / _ROWS_PER_CELL, 4096)
    counts = np.ceil(deviations * (cells / deviations.prod()) ** (1 / _AXES))
    scaled = axes[:, -_AXES:] * (counts / (4 * deviations))
    places = rows @ scaled + (counts / 2 - sample.mean(axis=0) @ scaled)
    np.floor(np.clip(places, 0, counts - 1, out=places), out=places)
    keys = places @ np.cumprod([1, *counts[:-1]])
    return np.argsort(keys.astype(np.uint16), kind="stable")
