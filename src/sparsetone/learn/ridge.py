"""Ridge regression whose penalty is chosen on inner folds that keep groups whole."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.learn.linear import Linear
from sparsetone.learn.splits import assign_folds
from sparsetone.threads import single_blas_thread, thread_map

INNER_FOLDS = 8
_PENALTIES = 10.0 ** np.arange(-5, 0, 0.5)  # As shares of the features' total energy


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
    """Fit weighted rows. Inner folds are even in ``classes``, and choose the penalty.

    They choose by squared error, or by a ``loss`` of the held-out predictions and their folds.
    """
    import scipy.linalg

    weights = np.ones(len(X)) if weights is None else weights
    folds = assign_folds(groups, INNER_FOLDS, rng, classes)
    width = X.shape[1]

    def moments(rows: Array) -> Array:
        """Sums of products of the columns ``[X, Y, 1]``."""
        sums = np.zeros((width + Y.shape[1] + 1,) * 2)
        for span in spans(len(rows), 4096):
            some = rows[span]
            columns = np.column_stack([X[some], Y[some], np.ones(len(some))])
            columns *= np.sqrt(weights[some, None])
            sums += columns.T @ columns
        return sums

    def solve(sums: Array, penalties: Array) -> list[Linear]:
        means = sums[-1, :-1] / sums[-1, -1]
        centred = sums[:width, :-1] - sums[-1, -1] * np.outer(means[:width], means)
        gram, cross = centred[:, :width], centred[:, width:]
        energy = max(float(np.trace(gram)), 1e-6 * float(np.trace(sums[:width, :width]))) or 1.0
        fits = []
        for share in penalties:
            system = gram.copy()
            system.flat[:: width + 1] += share * energy
            factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
            slope = scipy.linalg.cho_solve(factor, cross, check_finite=False)
            fits.append(Linear(slope, means[width:] - means[:width] @ slope))
        return fits

    def predict_fold(fold: int) -> Array:
        rows = np.flatnonzero(folds == fold)
        # A single group leaves nothing to hold out, so it has to judge its own fit.
        fits = solve(total - moments(rows) if folds.any() else total, _PENALTIES)
        return np.stack([fit(X[rows]) for fit in fits])

    with single_blas_thread():
        total = moments(np.arange(len(X)))
        predictions = np.empty((len(_PENALTIES), *Y.shape))
        for fold, found in enumerate(thread_map(predict_fold, range(folds.max() + 1), n_jobs)):
            predictions[:, folds == fold] = found
        errors = np.square(predictions - Y).sum(axis=2) @ weights
        if loss is not None:  # Squared error still breaks ties.
            errors = np.array([loss(found, folds) for found in predictions]) + 1e-9 * errors
        best = int(np.argmin(errors))
        linear = solve(total, _PENALTIES[best : best + 1])[0]
    return RidgeFit(linear, predictions[best], folds, float(_PENALTIES[best]))
