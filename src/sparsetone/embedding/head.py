"""A head: ridge regression on the embedding, and on a Gaussian kernel over its main directions."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsetone.arrays import Array, row_norms, spans
from sparsetone.embedding.embeddings import Embeddings
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import RidgeFit

_AXES, _WHITENING = 64, 0.12  # The principal axes that the kernel sees
_AXES_BESIDE_TAGS = 0.6  # Their length, where the kernel also sees predicted tags of length one
_LANDMARKS = 1024
_LINEAR_SHARE = 0.5  # The embedding's energy, where the kernel's is one


@dataclass(frozen=True, eq=False)
class GaussianKernel:
    """A weighted sum of likenesses to landmarks, which are training tracks in a few dimensions."""

    projection: Linear
    landmarks: Array
    weights: Array

    def __call__(self, embeddings: Array) -> Array:
        places = self.projection(np.atleast_2d(embeddings))
        values: Array = _likeness(places, self._landmarks) @ self.weights
        return values.reshape(*embeddings.shape[:-1], -1)

    @cached_property
    def _landmarks(self) -> Array:
        return self.landmarks.astype(np.float32)

    def slopes(self, embedding: Array, output: int) -> Array:
        """How fast one output rises with each value of one embedding."""
        place = self.projection(embedding[None])
        pulls = _likeness(place, self.landmarks)[0] * self.weights[:, output]
        return self.projection.weights @ (pulls @ (self.landmarks - place))  # type: ignore[no-any-return]


def apply_head(linear: Linear, kernel: GaussianKernel | None, embeddings: Array) -> Array:
    return linear(embeddings) + (kernel(embeddings) if kernel else 0)


def fit_head(
    rows: Embeddings, fit: Callable[[Array], RidgeFit], *, kernel: bool
) -> tuple[Linear, GaussianKernel | None, RidgeFit]:
    """The two parts of a head. ``fit`` is ridge regression from any features to the targets.

    The kernel enters as features too, by Nyström's method, so one penalty serves both parts.
    """
    if not kernel:
        found = fit(rows.coordinates)
        return rows.subspace.lift(found.linear), None, found
    projection, places = _project(rows)
    landmarks = places[:_LANDMARKS].astype(np.float16)
    energies, vectors = np.linalg.eigh(_likeness(landmarks.astype(float), landmarks))
    kept = energies > 1e-4 * energies.mean()
    scale = np.sqrt(max(rows.subspace.variances.sum(), 1e-9) / _LINEAR_SHARE)
    root = (scale * vectors[:, kept] / np.sqrt(energies[kept])).astype(np.float32)
    shape = len(places), rows.coordinates.shape[1] + root.shape[1]
    if isinstance(rows.coordinates, np.memmap):
        with tempfile.TemporaryFile() as file:  # Mapped from disk, they need not fit in memory.
            features: Array = np.memmap(file, np.float32, shape=shape)
    else:
        features = np.empty(shape, np.float32)
    for some in spans(len(places), 4096):
        features[some] = np.hstack(
            [rows.coordinates[some], _likeness(places[some], landmarks) @ root]
        )
    found = fit(features)
    linear, weights = np.split(found.linear.weights, [rows.coordinates.shape[1]])
    lifted = rows.subspace.lift(Linear(linear, found.linear.intercept))
    return lifted, GaussianKernel(projection, landmarks, (root @ weights).astype(np.float32)), found


def _project(rows: Embeddings) -> tuple[Linear, Array]:
    """The map from an embedding to the kernel's space, and the place of each training row."""
    variances = rows.subspace.variances[:_AXES]
    scales = variances**-_WHITENING / np.sqrt(np.sum(variances ** (1 - 2 * _WHITENING)) + 1e-3)
    scales *= 1 if rows.tagger is None else _AXES_BESIDE_TAGS
    axes = rows.subspace.lift(Linear(np.diag(scales), np.zeros(len(scales))))
    places = rows.coordinates[:, : len(scales)] * scales
    if rows.tagger is None:
        return axes, places
    both = Linear(
        np.hstack([axes.weights, rows.tagger.weights]), np.r_[axes.intercept, rows.tagger.intercept]
    )
    return both, np.hstack([places, rows.tags])


def _likeness(places: Array, landmarks: Array) -> Array:
    wide = landmarks.astype(np.float32, copy=False)
    squares = row_norms(places)[:, None] ** 2 + row_norms(wide) ** 2 - 2 * places @ wide.T
    return np.exp(-0.5 * np.maximum(squares, 0))  # type: ignore[no-any-return]
