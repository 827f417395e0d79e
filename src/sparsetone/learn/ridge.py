"""Ridge regression from moments (sums of products of columns).

Moments can be added up over chunks of rows, and a fold is left out by subtracting its moments. A
penalty is given as a fraction of the features' total energy (their sum of squares), so the same
penalty suits data of any size and scale.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.learn.linear import Linear
from sparsetone.learn.splits import assign_folds
from sparsetone.threads import single_blas_thread, thread_map

INNER_FOLDS = 8
_PENALTIES = 10.0 ** np.arange(-5, 0, 0.5)
_CHUNK_ROWS = 4096


def solve_ridge(gram: Array, cross: Array, penalty: float, min_energy: float = 0) -> Array:
    """Solve ``(gram + penalty * trace(gram) * I) @ weights = cross`` for the weights.

    ``gram`` has shape (n_features, n_features). ``cross`` and the result have shape (n_features,
    n_targets). If the trace is below ``min_energy``, that value is used in its place.
    """
    import scipy.linalg

    energy = max(float(np.trace(gram)), min_energy) or 1.0
    system = gram.astype(np.float64)
    min_penalty = 8 * float(np.finfo(gram.dtype).eps)  # Keeps the system positive definite.
    system.flat[:: len(gram) + 1] += max(penalty, min_penalty) * energy
    factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    weights: Array = scipy.linalg.cho_solve(factor, cross, check_finite=False)
    return weights


def moments(X: Array, Y: Array, weights: Array | None = None) -> Array:
    """Return ``Z.T @ Z`` for ``Z = [X, Y, 1]``, with an optional weight for each row."""
    columns = np.column_stack([X, Y, np.ones(len(X))])
    if weights is not None:
        columns *= np.sqrt(weights[:, None])
    products: Array = columns.T @ columns
    return products


def fit_moments(sums: Array, n_features: int, penalties: Iterable[float]) -> list[Linear]:
    """Return a ridge fit with an intercept for each penalty, from a result of :func:`moments`."""
    means = sums[-1, :-1] / sums[-1, -1]
    mean_x, mean_y = np.split(means, [n_features])
    centred = sums[:n_features, :-1] - sums[-1, -1] * np.outer(mean_x, means)
    gram, cross = np.hsplit(centred, [n_features])
    min_energy = 1e-6 * float(np.trace(sums[:n_features, :n_features]))
    slopes = [solve_ridge(gram, cross, penalty, min_energy) for penalty in penalties]
    return [Linear(slope, mean_y - mean_x @ slope) for slope in slopes]


@dataclass(frozen=True)
class RidgeFit:
    """The result of :func:`fit_ridge`."""

    linear: Linear  # The fit to all rows
    held_out: Array  # Each row's prediction by a fit that was trained without the row's fold
    folds: Array  # The fold of each row
    penalty: float  # The penalty that was chosen


def fit_ridge(
    X: Array,
    Y: Array,
    groups: Array,
    rng: np.random.Generator,
    n_jobs: int | None,
    *,
    weights: Array | None = None,
    classes: Array | None = None,
    loss: Callable[[Array, Array], float] | None = None,
) -> RidgeFit:
    """Fit ridge regression from ``X`` to ``Y``, and choose the penalty by cross-validation.

    The folds keep each of the ``groups`` together, and balance the ``classes``. The best penalty
    has the least squared error, with the rows weighted by ``weights``. If ``loss`` is given, the
    best penalty has the least ``loss(held_out_predictions, folds)`` instead.
    """
    # SciPy's BLAS must be loaded before it can be limited to one thread.
    import scipy.linalg  # noqa: F401

    basis = None
    if len(X) < X.shape[1]:  # The solution lies in the span of the rows, a smaller space.
        basis, triangle = np.linalg.qr(X.T.astype(np.float64))
        X = triangle.T
    weights = np.ones(len(X)) if weights is None else weights
    folds = assign_folds(groups, INNER_FOLDS, rng, classes)

    def moments_of(rows: Array) -> Array:
        chunks = (rows[span] for span in spans(len(rows), _CHUNK_ROWS))
        return np.asarray(sum(moments(X[chunk], Y[chunk], weights[chunk]) for chunk in chunks))

    def predict_fold(fold: int) -> Array:
        """Return a fold's predictions, with shape (n_penalties, n_fold_rows, n_targets)."""
        rows = np.flatnonzero(folds == fold)
        # With only one fold, nothing can be held out, so the fit is scored on its training rows.
        training_moments = total - moments_of(rows) if folds.any() else total
        fits = fit_moments(training_moments, X.shape[1], _PENALTIES)
        return np.stack([fit(X[rows]) for fit in fits])

    with single_blas_thread():
        total = moments_of(np.arange(len(X)))
        predictions = np.empty((len(_PENALTIES), *Y.shape))
        by_fold = thread_map(predict_fold, range(folds.max() + 1), n_jobs)
        for fold, fold_predictions in enumerate(by_fold):
            predictions[:, folds == fold] = fold_predictions
        errors = np.square(predictions - Y).sum(axis=2) @ weights
        if loss is not None:
            losses = np.array([loss(held_out, folds) for held_out in predictions])
            errors = losses + 1e-9 * errors  # The squared error breaks ties.
        best = int(np.argmin(errors))
        [linear] = fit_moments(total, X.shape[1], [_PENALTIES[best]])
    if basis is not None:
        linear = Linear(basis @ linear.weights, linear.intercept)
    return RidgeFit(linear, predictions[best], folds, float(_PENALTIES[best]))
