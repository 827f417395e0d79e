"""Ridge regression from codes to targets (thesis eq. 29), in memory bounded by chunks."""

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.sparse.coder import Coder
from sparsetone.sparse.encoding import chunk_rows
from sparsetone.threads import Threads


def ridge_weights(gram: Array, cross: Array, ridge: float) -> Array:
    """Solve ``(gram + ridge * scale * I) @ weights = cross``.

    The scale is the mean of the Gram matrix's diagonal, so one ``ridge`` suits data of any size.
    """
    scale = float(np.trace(gram)) / len(gram) or 1.0
    weights: Array = np.linalg.solve(gram + max(ridge, 1e-10) * scale * np.eye(len(gram)), cross)
    return weights


def fit_readout(
    coder: Coder, X: Array, Y: Array, indices: Array, ridge: float, n_jobs: int | None
) -> tuple[Array, Array]:
    """Code some rows of ``X`` without labels, and fit weights and an intercept that give ``Y``."""

    def moments(span: slice) -> Array:
        chosen = indices[span]
        columns = np.column_stack([coder(X[chosen]), Y[chosen], np.ones(len(chosen))])
        products: Array = columns.T @ columns
        return products

    count = len(coder.atoms)
    with Threads(n_jobs) as threads:
        chunks = spans(len(indices), chunk_rows(len(indices), *coder.atoms.shape))
        sums = np.asarray(sum(threads.stream(moments, chunks)))
        means = sums[-1, :-1] / len(indices)
        centred = sums[:-1, :-1] - len(indices) * np.outer(means, means)
        weights = ridge_weights(centred[:count, :count], centred[:count, count:], ridge)
    return weights, means[count:] - means[:count] @ weights
