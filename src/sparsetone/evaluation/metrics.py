"""Scores as functions of sums for each track, which makes intervals over tracks cheap."""

from collections.abc import Callable

import numpy as np

from sparsetone.arrays import Array
from sparsetone.evaluation.records import Score

_RESAMPLES = 1000


def finite(value: float) -> float | None:
    """A float, or None for what is not a number."""
    return float(value) if np.isfinite(value) else None


def bootstrap(sums: Array, statistic: Callable[[Array], Array]) -> Score:
    """A statistic of column totals, with a percentile interval from resampling the rows.

    ``sums`` has a row for each track. ``statistic`` works along the last axis.
    """
    if not len(sums):
        return Score(None)
    rng = np.random.default_rng(0)
    counts = (
        np.bincount(rng.integers(len(sums), size=len(sums)), minlength=len(sums))
        for _ in range(_RESAMPLES)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        value = finite(float(statistic(sums.sum(axis=0))))
        spread = statistic(np.array([count @ sums for count in counts]))
    spread = spread[np.isfinite(spread)]
    if value is None or not len(spread):
        return Score(value)
    return Score(value, *np.percentile(spread, [2.5, 97.5]).tolist())


def mean_score(values: Array) -> Score:
    """The mean of a value for each track, leaving out those that have none."""
    kept = values[np.isfinite(values)]
    return bootstrap(np.column_stack([kept, np.ones(len(kept))]), lambda t: t[..., 0] / t[..., 1])


def pair_sums(reference: Array, predicted: Array) -> Array:
    """The sums along the last axis that :func:`rmse`, :func:`r2` and :func:`correlation` read."""
    x, y = np.asarray(reference, float), np.asarray(predicted, float)
    return np.stack(
        [part.sum(axis=-1) for part in (np.ones_like(x), x, y, x * x, y * y, x * y)], axis=-1
    )


def rmse(totals: Array) -> Array:
    """Thesis eq. 36."""
    n, _, _, xx, yy, xy = np.moveaxis(totals, -1, 0)
    return np.sqrt(np.maximum(xx + yy - 2 * xy, 0) / n)  # type: ignore[no-any-return]


def r2(totals: Array) -> Array:
    """The share of the reference's variance that the predictions explain."""
    n, x, _, xx, _, _ = np.moveaxis(totals, -1, 0)
    return 1 - rmse(totals) ** 2 / _variance(n, x, xx)  # type: ignore[no-any-return]


def correlation(totals: Array) -> Array:
    """Pearson's r."""
    n, x, y, xx, yy, xy = np.moveaxis(totals, -1, 0)
    return (xy / n - x * y / n**2) / np.sqrt(_variance(n, x, xx) * _variance(n, y, yy))  # type: ignore[no-any-return]


def _variance(n: Array, total: Array, squares: Array) -> Array:
    variance = squares / n - (total / n) ** 2
    return np.where(variance > 1e-12, variance, np.nan)
