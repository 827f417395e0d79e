"""The head of a model, which maps an embedding to the model's outputs.

A head is ridge regression on the embedding, plus a Gaussian kernel on its principal components.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsetone.arrays import Array, row_norms, spans
from sparsetone.embedding.embeddings import Embeddings
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import RidgeFit

_N_AXES = 64  # The number of principal components that the kernel uses
_WHITENING_POWER = 0.12  # Each is divided by its variance to this power. 0.5 would whiten fully.
_AXES_SCALE_WITH_TAGS = 0.6  # Their length when the kernel also uses tags, which have length one
_MAX_LANDMARKS = 1024
_MIN_RELATIVE_EIGENVALUE = 1e-4  # Eigenvalues below this share of the mean are dropped.
_LINEAR_SHARE = 0.5  # The variance of the linear features, relative to the kernel features
_ROWS_PER_BATCH = 4096


@dataclass(frozen=True, eq=False)
class GaussianKernel:
    """A weighted sum of the kernel values between a projected embedding and each landmark.

    The landmarks are projected embeddings of training tracks.
    """

    projection: Linear
    landmarks: Array  # (n_landmarks, n_dimensions)
    weights: Array  # (n_landmarks, n_outputs)

    def __call__(self, embeddings: Array) -> Array:
        points = self.projection(np.atleast_2d(embeddings))
        outputs: Array = _kernel_values(points, self._float32_landmarks) @ self.weights
        return outputs.reshape(*embeddings.shape[:-1], -1)

    @cached_property
    def _float32_landmarks(self) -> Array:
        return self.landmarks.astype(np.float32)

    def gradient(self, embedding: Array, output: int) -> Array:
        """Return the gradient of one output with respect to one embedding."""
        point = self.projection(embedding[None])
        contributions = _kernel_values(point, self.landmarks)[0] * self.weights[:, output]
        gradient: Array = self.projection.weights @ (contributions @ (self.landmarks - point))
        return gradient


def apply_head(linear: Linear, kernel: GaussianKernel | None, embeddings: Array) -> Array:
    """Return a head's outputs: the linear part, plus the kernel part if there is one."""
    if kernel is None:
        return linear(embeddings)
    outputs: Array = linear(embeddings) + kernel(embeddings)
    return outputs


def fit_head(
    rows: Embeddings, fit: Callable[[Array], RidgeFit], *, kernel: bool
) -> tuple[Linear, GaussianKernel | None, RidgeFit]:
    """Fit a head. Return its linear part, its kernel part, and the result of ``fit``.

    ``fit`` runs ridge regression from a matrix of features to the targets. Nyström's method turns
    the kernel into more features, so that one regression with one penalty fits both parts.
    """
    if not kernel:
        ridge = fit(rows.coordinates)
        return rows.subspace.lift(ridge.linear), None, ridge

    projection, points = _project_for_kernel(rows)
    landmarks = points[:_MAX_LANDMARKS].astype(np.float16)
    nystroem_map = _nystroem_map(landmarks, rows.subspace.variances)
    n_linear = rows.coordinates.shape[1]
    features = _allocate_like(rows.coordinates, n_linear + nystroem_map.shape[1])
    for batch in spans(len(points), _ROWS_PER_BATCH):
        kernel_features = _kernel_values(points[batch], landmarks) @ nystroem_map
        features[batch] = np.hstack([rows.coordinates[batch], kernel_features])

    ridge = fit(features)
    linear_weights, kernel_weights = np.split(ridge.linear.weights, [n_linear])
    linear = rows.subspace.lift(Linear(linear_weights, ridge.linear.intercept))
    landmark_weights = (nystroem_map @ kernel_weights).astype(np.float32)
    return linear, GaussianKernel(projection, landmarks, landmark_weights), ridge


def _project_for_kernel(rows: Embeddings) -> tuple[Linear, Array]:
    """Return the map from an embedding to the kernel's input, and that input for each row."""
    variances = rows.subspace.variances[:_N_AXES]
    whitened_variance = np.sum(variances ** (1 - 2 * _WHITENING_POWER))
    scales = variances**-_WHITENING_POWER / np.sqrt(whitened_variance + 1e-3)
    if rows.tagger is not None:
        scales *= _AXES_SCALE_WITH_TAGS
    projection = rows.subspace.scaled_projection(scales)
    points = rows.coordinates[:, : len(scales)] * scales
    if rows.tagger is None:
        return projection, points
    projection_with_tags = Linear(
        np.hstack([projection.weights, rows.tagger.weights]),
        np.r_[projection.intercept, rows.tagger.intercept],
    )
    return projection_with_tags, np.hstack([points, rows.tags])


def _nystroem_map(landmarks: Array, linear_variances: Array) -> Array:
    """Return the matrix that turns kernel values into features, scaled to suit the linear ones."""
    eigenvalues, eigenvectors = np.linalg.eigh(_kernel_values(landmarks.astype(float), landmarks))
    kept = eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues.mean()
    scale = np.sqrt(max(linear_variances.sum(), 1e-9) / _LINEAR_SHARE)
    matrix: Array = scale * eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])
    return matrix.astype(np.float32)


def _allocate_like(coordinates: Array, n_columns: int) -> Array:
    """Return an empty matrix with as many rows. It is mapped from disk if ``coordinates`` is."""
    shape = len(coordinates), n_columns
    if not isinstance(coordinates, np.memmap):
        return np.empty(shape, np.float32)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.float32, shape=shape)


def _kernel_values(points: Array, landmarks: Array) -> Array:
    """Return the Gaussian kernel between each point and each landmark."""
    landmarks = landmarks.astype(np.float32, copy=False)
    squared_norms = row_norms(points)[:, None] ** 2 + row_norms(landmarks) ** 2
    squared_distances = squared_norms - 2 * points @ landmarks.T
    values: Array = np.exp(-0.5 * np.maximum(squared_distances, 0))
    return values
