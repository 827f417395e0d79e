"""Embedding the training tracks, and reducing the embeddings to the subspace that they span.

An embedding has over ten thousand values, but ``n`` embeddings span at most ``n`` dimensions.
Ridge regression in that subspace equals ridge regression in its dual form. The subspace is fitted
to the first few thousand rows, the anchors. Later rows are projected onto it as they arrive, so
the full embeddings are never all in memory.
"""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.embedding.augmentation import augment
from sparsetone.embedding.embedder import Embedder
from sparsetone.errors import InputError
from sparsetone.learn.linear import Linear
from sparsetone.learn.seeds import rng_for_each
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet

MAX_ANCHORS = 3072
_ROWS_PER_BATCH = 256  # After the anchors, rows are projected in batches of this size.
_STANDARDISING_POWER = 0.75  # Each column is divided by its standard deviation to this power.
_DEVIATION_FLOOR = 0.1  # This share of a view's mean deviation is added to each deviation first.
_MIN_RELATIVE_EIGENVALUE = 1e-6  # Axes below this share of the largest eigenvalue are dropped.
_FLOAT16_LIMIT = 6e4

RowsOf = Callable[[Embedder, Example, list[SegmentFeatures]], tuple[Array, Array]]
"""Returns a track's training rows: the embeddings, and extra values for each, such as labels."""


@dataclass(frozen=True)
class Subspace:
    """The principal axes of standardised embeddings, in order of decreasing variance."""

    mean: Array
    deviations: Array  # The standard deviation of each column
    axes: Array  # (n_values, rank). They include the standardising scales.
    variances: Array

    @classmethod
    def fit(cls, anchors: Array, embedder: Embedder) -> Self:
        """Run PCA on the anchors. It uses their Gram matrix, since they have many columns."""
        mean = anchors.mean(axis=0)
        deviations = anchors.std(axis=0)
        scales = _column_scales(deviations, embedder)
        scaled = (anchors - mean) * scales
        eigenvalues, eigenvectors = np.linalg.eigh((scaled @ scaled.T).astype(np.float64))
        rank = max(int((eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues[-1]).sum()), 1)
        eigenvalues = np.maximum(eigenvalues[::-1][:rank], 1e-12)
        eigenvectors = eigenvectors[:, ::-1][:, :rank]
        axes = scaled.T @ (eigenvectors / np.sqrt(eigenvalues)).astype(np.float32)
        axes *= scales[:, None]
        return cls(mean, deviations, axes, eigenvalues / len(anchors))

    def __call__(self, embeddings: Array) -> Array:
        """Return the coordinates of embeddings in the subspace."""
        coordinates: Array = (embeddings - self.mean) @ self.axes
        return coordinates

    def lift(self, linear: Linear) -> Linear:
        """Convert a linear map on coordinates into one on full embeddings, in half precision."""
        weights = self.axes[:, : len(linear.weights)] @ linear.weights.astype(np.float32)
        weights = np.clip(weights, -_FLOAT16_LIMIT, _FLOAT16_LIMIT).astype(np.float16)
        return Linear(weights, linear.intercept - self.mean @ weights.astype(np.float64))

    def scaled_projection(self, scales: Array) -> Linear:
        """Return the map from an embedding to its first coordinates, each times its scale."""
        return self.lift(Linear(np.diag(scales), np.zeros(len(scales))))


def _column_scales(deviations: Array, embedder: Embedder) -> Array:
    """Return scales that partly standardise the columns, and give each view its set weight."""
    scales = np.empty_like(deviations)
    for coder, columns in zip(embedder.views, embedder.columns, strict=True):
        view_deviations = deviations[columns] + np.float32(1e-6)
        floored = view_deviations + _DEVIATION_FLOOR * view_deviations.mean()
        scales[columns] = floored**-_STANDARDISING_POWER
        view_variance = np.square(scales[columns] * view_deviations).sum()
        scales[columns] *= np.sqrt(coder.view.weight / view_variance)
    return scales


class _Rows(NamedTuple):
    """A batch of training rows. The fields are explained in :class:`Embeddings`."""

    values: Array  # Full embeddings, or their coordinates once they are projected
    extras: Array
    tracks: Array
    original: Array
    tags: Array


@dataclass(frozen=True)
class Embeddings:
    """The training rows of a head. Each array has one entry for each row."""

    subspace: Subspace
    coordinates: Array  # The embeddings, projected onto the subspace
    extras: Array  # The extra values that the RowsOf function returned
    tracks: Array  # The index of the row's track in the training set
    original: Array  # False for the rows of an augmented copy
    tags: Array  # The output of the tagger. Without a tagger it has no columns.
    tagger: Linear | None = None


def one_row(embedder: Embedder, _: Example, segments: list[SegmentFeatures]) -> tuple[Array, Array]:
    """Return one row for the whole track, with no extra values. It is a :data:`RowsOf`."""
    return embedder.embed_track(segments)[None], np.empty((1, 0))


def embed(
    embedder: Embedder,
    train_set: TrainSet,
    rng: np.random.Generator,
    *,
    augmented_share: float,
    rows_of: RowsOf = one_row,
    classes: Array | None = None,
    tagger: Linear | None = None,
) -> Embeddings:
    """Embed every track in one pass. ``augmented_share`` of them also get a degraded copy."""
    rng_of = rng_for_each(rng)
    order, ranks = _interleave_classes(len(train_set), classes, rng)
    # Within each class, this picks tracks at even steps: every third one for a share of 1/3.
    is_augmented = np.floor((ranks + 1) * augmented_share) > np.floor(ranks * augmented_share)

    def make_rows(index: int, segments: list[SegmentFeatures], *, original: bool) -> _Rows:
        embeddings, extras = rows_of(embedder, train_set.examples[index], segments)
        count = len(embeddings)
        tags = tagger(embeddings) if tagger else np.empty((count, 0), embeddings.dtype)
        return _Rows(embeddings, extras, np.full(count, index), np.full(count, original), tags)

    def rows_of_track(index: int, segments: list[SegmentFeatures]) -> list[_Rows]:
        if not is_augmented[index]:
            return [make_rows(index, segments, original=True)]
        # The copy is made first, because rows_of may empty the list of segments to save memory.
        degraded = augment(segments, embedder.front_end, rng_of(index))
        return [
            make_rows(index, segments, original=True),
            make_rows(index, degraded, original=False),
        ]

    batches_by_track = train_set.map(embedder.front_end, rows_of_track, "Coding", order)
    subspace, rows = _project(itertools.chain.from_iterable(batches_by_track), embedder)
    return Embeddings(
        subspace, rows.values, rows.extras, rows.tracks, rows.original, rows.tags, tagger
    )


def _project(batches: Iterator[_Rows], embedder: Embedder) -> tuple[Subspace, _Rows]:
    """Fit a subspace to the first rows. Return it, and all rows projected onto it."""
    rows = _take(batches, MAX_ANCHORS)
    if rows is None:
        raise InputError("no label's time lies within the audible part of its track")
    subspace = Subspace.fit(rows.values[:MAX_ANCHORS], embedder)
    if len(rows.tracks) < MAX_ANCHORS:
        return subspace, rows._replace(values=subspace(rows.values))

    # The coordinates of a large training set may not fit in memory, so they are mapped from a file.
    without_values = []
    with tempfile.TemporaryFile() as file:
        while rows is not None:
            file.write(subspace(rows.values).tobytes())
            without_values.append(rows._replace(values=np.empty(0)))
            rows = _take(batches, _ROWS_PER_BATCH)
        file.flush()
        coordinates = np.memmap(file, np.float32, "r").reshape(-1, len(subspace.variances))
    return subspace, _concatenate(without_values)._replace(values=coordinates)


def _take(batches: Iterator[_Rows], min_rows: int) -> _Rows | None:
    """Join the next batches until they have ``min_rows`` rows. Return None if no row is left."""
    taken = []
    n_rows = 0
    for batch in batches:
        taken.append(batch)
        n_rows += len(batch.tracks)
        if n_rows >= min_rows:
            break
    return _concatenate(taken) if n_rows else None


def _concatenate(batches: list[_Rows]) -> _Rows:
    arrays_by_field = zip(*batches, strict=True)
    return _Rows(*(np.concatenate(arrays) for arrays in arrays_by_field))


def _interleave_classes(
    n_tracks: int, classes: Array | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return a random order that cycles through the classes, and each track's rank in its class.

    With this order the anchors cover all classes. The ranks are used to give every class its
    share of augmented copies.
    """
    if classes is None:
        classes = np.zeros(n_tracks)
    shuffled = rng.permutation(n_tracks)
    ranks = np.empty(n_tracks, int)
    for label in np.unique(classes):
        members = shuffled[classes[shuffled] == label]
        ranks[members] = np.arange(len(members))
    return shuffled[np.argsort(ranks[shuffled], kind="stable")], ranks
