"""How ``alpha`` relates to the data: a default that suits its scale, and a warning if too large."""

import warnings
from itertools import chain
from typing import Any

import numpy as np

from sparsetone.arrays import Array, dense, row_norms, spans
from sparsetone.sparse.inputs import read_rows
from sparsetone.sparse.problems import Lasso

_SAMPLE_ROWS = 512
_SAMPLE_VALUES = 1 << 22  # A sample of very wide rows has fewer of them.
_LENGTH_SHARE = 0.1
_LEAST_SPREAD = 1e-5  # Rows that differ by less than this share of their length count as equal.
_ROUNDING = 1e-4


def default_alpha(rows: Any, observed: Array | None = None) -> float | None:
    """A tenth of the rows' typical length, or their typical entry if that is smaller.

    Returns None if every row is zero.
    """
    n_rows, n_features = rows.shape
    size = _sample_size(n_features)
    sample = np.linspace(0, n_rows - 1, min(size, n_rows)).astype(np.intp)
    # The rest is read only if the sample is all zeros.
    candidates: list[slice | Array] = [sample]
    for indices in chain(candidates, spans(n_rows, size)):
        chunk, seen = read_rows(rows, indices, observed)
        values = dense(chunk).astype(np.float64)
        nonzero = values.any(axis=1)
        if np.any(nonzero):
            seen = np.ones(values.shape, np.bool_) if seen is None else seen
            length = _typical_length(values[nonzero], seen[nonzero])
            return length * min(_LENGTH_SHARE, float(n_features**-0.5))
    return None


def warn_if_codes_are_zero(rows: Any, observed: Array | None, atoms: Array, lasso: Lasso) -> None:
    """Warn if ``alpha`` exceeds the correlation of every row with every atom."""
    largest = 0.0
    for span in spans(rows.shape[0], _sample_size(rows.shape[1]) // 4):
        correlations = read_rows(rows, span, observed)[0] @ atoms.T
        strengths = correlations if lasso.positive else np.abs(correlations)
        if np.any(strengths > lasso.alpha * (1 + _ROUNDING)):
            return
        largest = max(largest, float(strengths.max()))
    if largest > 0:
        warnings.warn(
            "alpha is so large that every code is zero: set it well below "
            f"{largest:.3g}, or use alpha=None to choose it from the data",
            stacklevel=4,
        )


def _sample_size(n_features: int) -> int:
    return min(max(_SAMPLE_VALUES // n_features, 16), _SAMPLE_ROWS)


def _typical_length(rows: Array, seen: Array) -> float:
    """The upper quartile of the rows' distances from their median row.

    A common offset or a few huge rows therefore do not hide the variation in the others.
    """
    known = seen | ~seen.any(axis=0)  # A feature that is never observed counts as zero.
    centre = np.nanmedian(np.where(known, rows, np.nan), axis=0)
    # A row's correlations shrink with its observed share, and its length only with the root of it.
    corrections = np.sqrt(seen.mean(axis=1))
    length = np.quantile(corrections * row_norms(rows), 0.75)
    spread = np.quantile(corrections * row_norms(np.where(seen, rows - centre, 0)), 0.75)
    return float(spread if spread > _LEAST_SPREAD * length else length)
