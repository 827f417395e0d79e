"""Metrics for the bootstrap. They take weights for the tracks, or sums that can be added up."""

import numpy as np

from sparsetone.arrays import Array

N_PAIR_SUMS = 6
_MIN_VARIANCE = 1e-12  # Values with less variance count as constant.


def finite(value: float) -> float | None:
    """Return the value as a float, or None if it is NaN or infinite."""
    return float(value) if np.isfinite(value) else None


def auc(is_positive: Array, scores: Array, weights: Array) -> Array:
    """Return the area under the ROC curve for each row of track weights. A tie counts as half."""
    order = np.argsort(scores)
    _, tie_starts = np.unique(scores[order], return_index=True)
    # The total weight of the positive and of the negative tracks at each distinct score
    positives = np.add.reduceat((weights * is_positive)[:, order], tie_starts, axis=1)
    negatives = np.add.reduceat((weights * ~is_positive)[:, order], tie_starts, axis=1)
    negatives_below = negatives.cumsum(axis=1) - negatives / 2
    n_pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    area: Array = (positives * negatives_below).sum(axis=1) / n_pairs
    return area


def pair_sums(reference: Array, predicted: Array) -> Array:
    """Return the sums of 1, x, y, x², y² and xy along the last axis.

    x is the reference and y the prediction. :func:`rmse`, :func:`r2` and :func:`correlation` take
    these sums, or totals of them over several tracks.
    """
    x, y = np.asarray(reference, float), np.asarray(predicted, float)
    terms = np.ones_like(x), x, y, x * x, y * y, x * y
    return np.stack([term.sum(axis=-1) for term in terms], axis=-1)


def rmse(totals: Array) -> Array:
    """Return the root mean squared error (thesis eq. 36)."""
    n, _, _, xx, yy, xy = np.moveaxis(totals, -1, 0)
    return np.sqrt(np.maximum(xx + yy - 2 * xy, 0) / n)  # type: ignore[no-any-return]


def r2(totals: Array) -> Array:
    """Return the share of the reference's variance that the predictions explain."""
    n, x, _, xx, _, _ = np.moveaxis(totals, -1, 0)
    return 1 - rmse(totals) ** 2 / _variance(n, x, xx)  # type: ignore[no-any-return]


def correlation(totals: Array) -> Array:
    """Return Pearson's correlation coefficient."""
    n, x, y, xx, yy, xy = np.moveaxis(totals, -1, 0)
    covariance = xy / n - x * y / n**2
    return covariance / np.sqrt(_variance(n, x, xx) * _variance(n, y, yy))  # type: ignore[no-any-return]


def _variance(n: Array, total: Array, total_of_squares: Array) -> Array:
    """Return the variance, or NaN if the values are constant."""
    variance = total_of_squares / n - (total / n) ** 2
    return np.where(variance > _MIN_VARIANCE, variance, np.nan)
