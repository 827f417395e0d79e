"""The default ``alpha`` for the scale of the data, and a warning when ``alpha`` is too large."""

import warnings
from itertools import chain
from typing import Any

import numpy as np

from sparsetone.arrays import Array, dense, row_norms, spans
from sparsetone.sparse.inputs import read_rows
from sparsetone.sparse.problems import Lasso

_SAMPLE_ROWS = 512
_SAMPLE_VALUES = 1 << 22  # A sample of very wide rows has fewer of them.
_MIN_SAMPLE_ROWS = 16
_LENGTH_SHARE = 0.1
_MIN_SPREAD = 1e-5  # Rows that differ by less than this fraction of their length count as equal.
_ROUNDING = 1e-4  # A correlation must exceed alpha by this fraction to give a non-zero code.


def default_alpha(rows: Any, observed: Array | None = None) -> float | None:
    """Return a tenth of the rows' typical length, or their typical entry if that is smaller.

    The typical entry is the typical length divided by ``sqrt(n_features)``. Return None if every
    row is zero.
    """
    n_rows, n_features = rows.shape
    size = _sample_size(n_features)
    sample = np.linspace(0, n_rows - 1, min(size, n_rows)).astype(np.intp)
    # The other rows are read only if the sample is all zeros.
    candidates: list[slice | Array] = [sample]
    for indices in chain(candidates, spans(n_rows, size)):
        chunk, chunk_mask = read_rows(rows, indices, observed)
        values = dense(chunk).astype(np.float64)
        nonzero = values.any(axis=1)
        if np.any(nonzero):
            if chunk_mask is None:
                chunk_mask = np.ones(values.shape, np.bool_)
            length = _typical_length(values[nonzero], chunk_mask[nonzero])
            return length * min(_LENGTH_SHARE, float(n_features**-0.5))
    return None


def warn_if_codes_are_zero(rows: Any, observed: Array | None, atoms: Array, lasso: Lasso) -> None:
    """Warn if ``alpha`` exceeds the correlation of every row with every atom."""
    largest = 0.0
    for span in spans(rows.shape[0], _sample_size(rows.shape[1]) // 4):
        correlations = read_rows(rows, span, observed)[0] @ atoms.T
        magnitudes = correlations if lasso.positive else np.abs(correlations)
        if np.any(magnitudes > lasso.alpha * (1 + _ROUNDING)):
            return
        largest = max(largest, float(magnitudes.max()))
    if largest > 0:
        warnings.warn(
            "alpha is so large that every code is zero: set it well below "
            f"{largest:.3g}, or use alpha=None to choose it from the data",
            stacklevel=4,
        )


def _sample_size(n_features: int) -> int:
    return min(max(_SAMPLE_VALUES // n_features, _MIN_SAMPLE_ROWS), _SAMPLE_ROWS)


def _typical_length(rows: Array, observed: Array) -> float:
    """Return the upper quartile of the rows' distances from their median row.

    A common offset or a few huge rows hardly change this value. If the rows are all nearly equal,
    return the upper quartile of their lengths instead.
    """
    counted = observed | ~observed.any(axis=0)  # A feature that is never observed counts as zero.
    centre = np.nanmedian(np.where(counted, rows, np.nan), axis=0)
    # A row's correlations are proportional to its observed fraction, but its length is proportional
    # to the square root of that fraction. Multiplying by the square root makes the two match.
    corrections = np.sqrt(observed.mean(axis=1))
    length = np.quantile(corrections * row_norms(rows), 0.75)
    spread = np.quantile(corrections * row_norms(np.where(observed, rows - centre, 0)), 0.75)
    return float(spread if spread > _MIN_SPREAD * length else length)
