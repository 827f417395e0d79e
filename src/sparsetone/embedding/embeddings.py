"""The embeddings of training tracks, in the few dimensions that they span.

An embedding has over ten thousand values, but ``n`` of them span at most ``n`` dimensions, and
ridge regression there is exactly ridge regression in its dual form. Past a few thousand rows,
the rest are projected onto the span of the first as they arrive, so none is ever held in full.
"""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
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
_STANDARDISING = 0.75  # The power of its deviation that each column is divided by

RowsOf = Callable[[Embedder, Example, list[SegmentFeatures]], tuple[Array, Array]]
"""Gives a track's training rows: embeddings, and any values that a head needs beside each."""


@dataclass(frozen=True)
class Subspace:
    """The principal axes, largest first, of standardised embeddings with weighted views."""

    mean: Array
    deviations: Array
    axes: Array  # (n_values, rank), with the standardising folded in
    variances: Array

    @classmethod
    def fit(cls, anchors: Array, embedder: Embedder) -> Self:
        mean, deviations = anchors.mean(axis=0), anchors.std(axis=0)
        scales = np.empty_like(mean)
        for view, columns in zip(embedder.views, embedder.columns, strict=True):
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

    def __call__(self, embeddings: Array) -> Array:
        coordinates: Array = (embeddings - self.mean) @ self.axes
        return coordinates

    def lift(self, linear: Linear) -> Linear:
        """The same map as one on whole embeddings, in half precision."""
        weights = self.axes[:, : len(linear.weights)] @ linear.weights.astype(np.float32)
        weights = np.clip(weights, -6e4, 6e4).astype(np.float16)
        return Linear(weights, linear.intercept - self.mean @ weights.astype(np.float64))


class _Rows(NamedTuple):
    embeddings: Array
    extras: Array
    tracks: Array
    original: Array
    tags: Array


@dataclass(frozen=True)
class Embeddings:
    """Training rows: their coordinates in a subspace, their extra values, and the track of each."""

    subspace: Subspace
    coordinates: Array
    extras: Array
    tracks: Array
    original: Array  # False for the rows of an augmented copy
    tags: Array  # What the tagger gives, if there is one
    tagger: Linear | None = None


def one_row(embedder: Embedder, _: Example, segments: list[SegmentFeatures]) -> tuple[Array, Array]:
    """The :data:`RowsOf` for labels that hold for a whole track."""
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
    """Embed every track in one pass, and a share of them again in an augmented copy."""
    rng_of = rng_for_each(rng)
    order, turns = _take_turns(len(train_set), classes, rng)
    copied = np.floor((turns + 1) * augmented_share) > np.floor(turns * augmented_share)

    def rows(index: int, segments: list[SegmentFeatures]) -> list[_Rows]:
        copies = [augment(segments, embedder.front_end, rng_of(index))] if copied[index] else []
        found = [rows_of(embedder, train_set.examples[index], own) for own in [segments, *copies]]
        return [
            _Rows(
                x,
                extras,
                np.full(len(x), index),
                np.full(len(x), number == 0),
                tagger(x) if tagger else x[:, :0].copy(),
            )
            for number, (x, extras) in enumerate(found)
        ]

    batches = train_set.map(embedder.front_end, rows, "Coding", order)
    return replace(_reduce(itertools.chain.from_iterable(batches), embedder), tagger=tagger)


def _reduce(batches: Iterator[_Rows], embedder: Embedder) -> Embeddings:
    """Fit a subspace to the first rows of a stream, and put all of its rows into that."""
    rows = _take(batches, MAX_ANCHORS)
    if rows is None:
        raise InputError("no label's time lies within the audible part of its track")
    subspace, rest = Subspace.fit(rows.embeddings[:MAX_ANCHORS], embedder), []
    if len(rows.tracks) < MAX_ANCHORS:
        return Embeddings(subspace, subspace(rows.embeddings), *rows[1:])
    with tempfile.TemporaryFile() as file:  # Mapped from disk, they need not fit in memory.
        while rows is not None:
            file.write(subspace(rows.embeddings).tobytes())
            rest.append(rows[1:])
            rows = _take(batches, 256)
        file.flush()
        coordinates = np.memmap(file, np.float32, "r").reshape(-1, len(subspace.variances))
    extras, tracks, original, tags = map(np.concatenate, zip(*rest, strict=True))
    return Embeddings(subspace, coordinates, extras, tracks, original, tags)


def _take(batches: Iterator[_Rows], least: int) -> _Rows | None:
    """Join the next batches until they have enough rows, or run out."""
    taken, count = [], 0
    for batch in batches:
        taken.append(batch)
        if (count := count + len(batch.tracks)) >= least:
            break
    return _Rows(*map(np.concatenate, zip(*taken, strict=True))) if count else None


def _take_turns(count: int, classes: Array | None, rng: np.random.Generator) -> tuple[Array, Array]:
    """A random order in which the classes take turns, and each track's turn within its class.

    The first rows then span all classes, and every class gets its share of augmented copies.
    """
    order, turns = rng.permutation(count), np.empty(count, int)
    classes = np.zeros(count) if classes is None else classes
    for label in np.unique(classes):
        members = order[classes[order] == label]
        turns[members] = np.arange(len(members))
    return order[np.argsort(turns[order], kind="stable")], turns
