"""Training descriptions in the few dimensions that they span.

A description has over ten thousand values, but ``n`` of them span at most ``n`` dimensions, and
ridge regression there is exactly ridge regression in its dual form. Past a few thousand rows,
the rest are projected onto the span of the first as they arrive, so none is ever held in full.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.embedding.embedder import MultiscaleCoder
from sparsetone.learn.linear import Linear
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


def reduce(batches: Iterator[Array], coder: MultiscaleCoder) -> tuple[Subspace, Array]:
    """Fit a subspace to the first rows of a stream, and return all rows' coordinates in it."""
    with single_blas_thread():
        rows = _take(batches, MAX_ANCHORS)
        subspace = Subspace.fit(rows[:MAX_ANCHORS], coder)
        if len(rows) < MAX_ANCHORS:
            return subspace, subspace(rows)
        with tempfile.TemporaryFile() as file:  # Mapped from disk, they need not fit in memory.
            while len(rows):
                file.write(subspace(rows).tobytes())
                rows = _take(batches, 256)
            file.flush()
            return subspace, np.memmap(file, np.float32, "r").reshape(-1, len(subspace.variances))


def _take(batches: Iterator[Array], least: int) -> Array:
    """Join the next batches until they have enough rows, or run out."""
    taken, count = [], 0
    for batch in batches:
        taken.append(batch)
        count += len(batch)
        if count >= least:
            break
    return np.concatenate(taken, dtype=np.float32) if taken else np.empty(0)
