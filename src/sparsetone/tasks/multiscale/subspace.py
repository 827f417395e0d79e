"""Training descriptions in the few dimensions that they span.

A description has over ten thousand values, but ``n`` of them span at most ``n`` dimensions, and
ridge regression there is exactly ridge regression in its dual form. Past a few thousand rows,
the rest are projected onto the span of the first as they arrive, so none is ever held in full.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.tasks.linear import Linear
from sparsetone.tasks.multiscale.coder import MultiscaleCoder
from sparsetone.threads import single_blas_thread

MAX_ANCHORS = 3072
_STANDARDISING = 0.75  # The power of its deviation that each column is divided by


@dataclass(frozen=True)
class Subspace:
    """The principal axes, largest first, of standardised descriptions with weighted views."""

    mean: Array
    deviations: Array
    axes: Array  # (n_values, rank), with the standardising folded in
    variances: Array

    @classmethod
    def fit(cls, anchors: Array, coder: MultiscaleCoder) -> Self:
        mean, deviations = anchors.mean(axis=0), anchors.std(axis=0)
        scales = np.empty_like(mean)
        for view, columns in zip(coder.views, coder.columns, strict=True):
            own = deviations[columns] + np.float32(1e-6)
            scales[columns] = (own + 0.1 * own.mean()) ** -_STANDARDISING
            scales[columns] *= np.sqrt(view.view.weight / np.square(scales[columns] * own).sum())
        scaled = (anchors - mean) * scales
        energies, vectors = np.linalg.eigh((scaled @ scaled.T).astype(np.float64))
        rank = max(int((energies > 1e-6 * energies[-1]).sum()), 1)
        energies, vectors = np.maximum(energies[::-1][:rank], 1e-12), vectors[:, ::-1][:, :rank]
        axes = scaled.T @ (vectors / np.sqrt(energies)).astype(np.float32)
        axes *= scales[:, None]
        return cls(mean, deviations, axes, energies / len(anchors))

    def __call__(self, described: Array) -> Array:
        coordinates: Array = (described - self.mean) @ self.axes
        return coordinates

    def lift(self, linear: Linear) -> Linear:
        """The same map as one on whole descriptions, in half precision."""
        with single_blas_thread():
            weights = self.axes[:, : len(linear.weights)] @ linear.weights.astype(np.float32)
            weights = np.clip(weights, -6e4, 6e4).astype(np.float16)
            return Linear(weights, linear.intercept - self.mean @ weights.astype(np.float64))


def reduce(batches: Iterable[Array], coder: MultiscaleCoder) -> tuple[Subspace, Array]:
    """Fit a subspace to the first rows of a stream, and return all rows' coordinates in it."""
    subspace, count = None, 0
    waiting: list[Array] = []
    reduced: list[Array] = []

    def flush() -> Subspace:
        rows = np.concatenate(waiting)
        waiting.clear()
        fitted = subspace or Subspace.fit(rows[:MAX_ANCHORS], coder)
        reduced.append(fitted(rows))
        return fitted

    with single_blas_thread():
        for batch in batches:
            if count >= (MAX_ANCHORS if subspace is None else 256):
                subspace, count = flush(), 0
            waiting.append(batch)
            count += len(batch)
        return flush(), np.concatenate(reduced)
