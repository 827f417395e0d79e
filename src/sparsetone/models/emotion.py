"""The base class of emotion models, and the default emotion method.

The default method predicts each 500 ms block from an embedding of the seconds around the block.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.datasets.examples import Example
from sparsetone.embedding.embedder import Embedder
from sparsetone.embedding.embeddings import embed
from sparsetone.embedding.head import GaussianKernel, apply_head, fit_head
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import fit_ridge
from sparsetone.models.base import Model, ModelTask
from sparsetone.models.multiscale import EmbeddingModel, KernelHeadMethod
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import AtomChoice
from sparsetone.tasks import Task

OUTPUTS = ("high valence", "high arousal")
_FADE_BLOCKS = 8  # A segment is predicted this far into each margin, to cross-fade with the next.
_BLOCKS_PER_ROW = 10  # Up to this many consecutive blocks are averaged into one training row.


@dataclass(frozen=True, eq=False, kw_only=True)
class EmotionModel(Model):
    """Predicts valence and arousal for each block. A track's values are the means of its blocks."""

    task: ClassVar[ModelTask] = Task.emotion

    @abstractmethod
    def predict_blocks(self, segment: SegmentFeatures, blocks: Array) -> Array:
        """Return valence and arousal for consecutive blocks, with shape (n_blocks, 2)."""

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        """Return a row of time, valence, arousal and weight for each block.

        The weights fall toward both ends, so that overlapping segments are cross-faded.
        """
        first, last = segment.core[[0, -1]]
        margin_before, margin_after = segment.margins
        if margin_before:
            first -= _FADE_BLOCKS
        if margin_after:
            last += _FADE_BLOCKS
        blocks = np.arange(first, last + 1)
        weights = np.minimum(np.arange(1, len(blocks) + 1), np.arange(len(blocks), 0, -1))
        values = np.clip(self.predict_blocks(segment, blocks), -1, 1)
        return np.column_stack([segment.block_ends(blocks), values, weights])

    def aggregate(self, parts: list[Array]) -> Analysis:
        """Build the timeline. A block with several predictions gets their weighted mean."""
        ends, valences, arousals, weights = np.concatenate(parts).T
        times, block_of_row = np.unique(ends, return_inverse=True)
        shares = weights / np.bincount(block_of_row, weights)[block_of_row]
        block_valences = np.bincount(block_of_row, shares * valences)
        block_arousals = np.bincount(block_of_row, shares * arousals)
        timeline = np.column_stack([times, block_valences, block_arousals])
        valence, arousal = timeline[:, 1:].mean(axis=0).tolist()
        return Analysis(valence=valence, arousal=arousal, timeline=timeline)


def labels_at(example: Example, ends: Array) -> Array:
    """Return valence and arousal labels for the blocks that end at ``ends``, or NaN if unlabelled.

    A label belongs to the block whose end is nearest to the label's time. Several labels for one
    block are averaged.
    """
    if not example.timeline:
        return np.tile(np.array(example.emotion, float), (len(ends), 1))
    label_times = np.array(list(example.timeline))
    label_values = np.array(list(example.timeline.values()))
    block_numbers = np.round(ends / BLOCK_SECONDS)
    label_numbers = np.maximum(np.round(label_times / BLOCK_SECONDS), 1)
    indices = np.minimum(np.searchsorted(block_numbers, label_numbers), len(ends) - 1)
    has_block = block_numbers[indices] == label_numbers
    sums = np.zeros((len(ends), 2))
    np.add.at(sums, indices[has_block], label_values[has_block])
    counts = np.bincount(indices[has_block], minlength=len(ends))[:, None]
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def block_labels(example: Example, segments: list[SegmentFeatures]) -> Array:
    """Return the labels of all blocks of the segments, in order. Margins are left out."""
    ends = np.concatenate([segment.block_ends(segment.core) for segment in segments])
    return labels_at(example, ends)


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleEmotion(EmotionModel, EmbeddingModel):
    """The default emotion model: a head on the embedding of the seconds around each block."""

    # Patches are taken only every few frames, and their alignment changes a block's prediction by
    # about 0.03. Averaging over delayed copies reduces that noise.
    timeline_delays = (896, 2432)

    head: Linear
    deviations: Array  # The standard deviation of each column of the training embeddings
    kernel: GaussianKernel | None = None

    def predict_blocks(self, segment: SegmentFeatures, blocks: Array) -> Array:
        # Predictions change slowly, so only every second block is computed. The rest are
        # interpolated.
        computed = np.union1d(blocks[::2], blocks[-1:])
        values = apply_head(self.head, self.kernel, self.embedder.embed_blocks(segment, computed))
        return np.column_stack([np.interp(blocks, computed, axis) for axis in values.T])

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        return dict(zip(OUTPUTS, self.embedder.top_atoms(self.head, self.deviations), strict=True))


@dataclass(frozen=True)
class Multiscale(KernelHeadMethod):
    """The default emotion method. Every track has the same weight, whatever its length."""

    model = MultiscaleEmotion

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> MultiscaleEmotion:
        embedder = self.embedder(train_set, rng, reuse)
        rows = embed(
            embedder,
            train_set,
            rng,
            augmented_share=self.degraded,
            rows_of=_labelled_rows,
            tagger=self.tagger(reuse),
        )
        rows_per_track = np.bincount(rows.tracks[rows.original], minlength=len(train_set))
        ridge = partial(
            fit_ridge,
            Y=rows.extras,
            groups=train_set.groups[rows.tracks],
            rng=rng,
            n_jobs=train_set.n_jobs,
            weights=1 / rows_per_track[rows.tracks],
        )
        head, kernel, fit = fit_head(rows, ridge, kernel=self.kernel)
        return MultiscaleEmotion(
            info={"chosen": {"ridge": fit.penalty}},
            embedder=embedder,
            head=head,
            kernel=kernel,
            deviations=rows.subspace.deviations.astype(np.float16),
        )


def _labelled_rows(
    embedder: Embedder, example: Example, segments: list[SegmentFeatures]
) -> tuple[Array, Array]:
    """Return a track's training embeddings and their labels. This empties ``segments``.

    Neighbouring blocks are nearly equal, so each run of them is averaged into one row. A track
    with a single label gives a single row.
    """
    remaining_labels = block_labels(example, segments)
    rows = []
    while segments:
        segment = segments.pop(0)  # Removing the segment frees its pooled codes after this step.
        labels, remaining_labels = np.split(remaining_labels, [len(segment.core)])
        labelled = np.flatnonzero(~np.isnan(labels[:, 0]))
        if len(labelled):
            embeddings = embedder.embed_blocks(segment, segment.core[labelled])
            block_rows = np.hstack([embeddings, labels[labelled]], dtype=np.float32)
            run_starts = np.flatnonzero(np.diff(labelled // _BLOCKS_PER_ROW)) + 1
            rows += [run.mean(axis=0) for run in np.split(block_rows, run_starts)]
    table = np.array(rows, np.float32).reshape(-1, embedder.n_values + 2)
    if not example.timeline:
        table = table.mean(axis=0, keepdims=True)
    return table[:, :-2], table[:, -2:].copy()
