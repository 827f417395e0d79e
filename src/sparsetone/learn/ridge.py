"""Ridge regression from sums of products, so that rows can come in chunks and folds be subtracted.

A penalty is a share of the features' total energy, and so suits data of any size and scale.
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


def solve_ridge(gram: Array, cross: Array, penalty: float, least_energy: float = 0) -> Array:
    """Solve ``(gram + penalty * trace(gram) * I) @ weights = cross``."""
    import scipy.linalg

    energy = max(float(np.trace(gram)), least_energy) or 1.0
    system = gram.astype(np.float64)
    system.flat[:: len(gram) + 1] += max(penalty, 8 * float(np.finfo(gram.dtype).eps)) * energy
    factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    weights: Array = scipy.linalg.cho_solve(factor, cross, check_finite=False)
    return weights


def moments(X: Array, Y: Array, weights: Array | None = None) -> Array:
    """Sums of products of the columns ``[X, Y, 1]``. Those of several chunks add up."""
    columns = np.column_stack([X, Y, np.ones(len(X))])
    if weights is not None:
        columns *= np.sqrt(weights[:, None])
    products: Array = columns.T @ columns
    return products


def fit_moments(sums: Array, n_features: int, penalties: Iterable[float]) -> list[Linear]:
    """A fit with an intercept for each penalty."""
    means = sums[-1, :-1] / sums[-1, -1]
    mean_x, mean_y = np.split(means, [n_features])
    centred = sums[:n_features, :-1] - sums[-1, -1] * np.outer(mean_x, means)
    gram, cross = np.hsplit(centred, [n_features])
    rounding = 1e-6 * float(np.trace(sums[:n_features, :n_features]))
    slopes = [solve_ridge(gram, cross, penalty, rounding) for penalty in penalties]
    return [Linear(slope, mean_y - mean_x @ slope) for slope in slopes]


@dataclass(frozen=True)
class RidgeFit:
    """The fit to all rows, and each row's prediction by a fit that had not seen its group."""

    linear: Linear
    held_out: Array
    folds: Array
    penalty: float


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
    """Fit weighted rows. Inner folds keep groups whole and ``classes`` even, and pick the penalty.

    They pick by squared error, or by a ``loss`` of the held-out predictions and their folds.
    """
    import scipy.linalg  # noqa: F401  Its BLAS must be loaded before it can be held to one thread.

    basis = None
    if len(X) < X.shape[1]:  # The solution lies in the rows' own span, where it costs less.
        basis, triangle = np.linalg.qr(X.T.astype(np.float64))
        X = triangle.T
    weights = np.ones(len(X)) if weights is None else weights
    folds = assign_folds(groups, INNER_FOLDS, rng, classes)

    def moments_of(rows: Array) -> Array:
        chunks = (rows[span] for span in spans(len(rows), 4096))
        return np.asarray(sum(moments(X[some], Y[some], weights[some]) for some in chunks))

    def predict_fold(fold: int) -> Array:
        rows = np.flatnonzero(folds == fold)
        # A single group leaves nothing to hold out, so it has to judge its own fit.
        fits = fit_moments(
            total - moments_of(rows) if folds.any() else total, X.shape[1], _PENALTIES
        )
        return np.stack([fit(X[rows]) for fit in fits])

    with single_blas_thread():
        total = moments_of(np.arange(len(X)))
        predictions = np.empty((len(_PENALTIES), *Y.shape))
        for fold, found in enumerate(thread_map(predict_fold, range(folds.max() + 1), n_jobs)):
            predictions[:, folds == fold] = found
        errors = np.square(predictions - Y).sum(axis=2) @ weights
        if loss is not None:  # Squared error still breaks ties.
            errors = np.array([loss(found, folds) for found in predictions]) + 1e-9 * errors
        best = int(np.argmin(errors))
        [linear] = fit_moments(total, X.shape[1], [_PENALTIES[best]])
    if basis is not None:
        linear = Linear(basis @ linear.weights, linear.intercept)
    return RidgeFit(linear, predictions[best], folds, float(_PENALTIES[best]))
