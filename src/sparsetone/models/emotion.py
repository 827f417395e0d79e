"""Emotion: what all its models share, and the default head, on the seconds around each block."""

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
from sparsetone.models.base import Model
from sparsetone.models.multiscale import EmbeddingModel, KernelHeadMethod
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import AtomChoice
from sparsetone.tasks import Task

OUTPUTS = ("high valence", "high arousal")
_FADE_BLOCKS = 8
_BLOCKS_PER_ROW = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class EmotionModel(Model):
    """A model that gives valence and arousal for each block; a track's are their means."""

    task: ClassVar[str] = Task.emotion

    @abstractmethod
    def predict_blocks(self, segment: SegmentFeatures, blocks: Array) -> Array:
        """Valence and arousal for consecutive blocks, shape (n_blocks, 2)."""

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        """Rows of time, valence, arousal and weight. Neighbouring segments fade into each other."""
        first, last = segment.core[[0, -1]]
        before, after = (_FADE_BLOCKS if margin else 0 for margin in segment.margins)
        blocks = np.arange(first - before, last + 1 + after)
        fades = np.minimum(np.arange(1, len(blocks) + 1), np.arange(len(blocks), 0, -1))
        values = np.clip(self.predict_blocks(segment, blocks), -1, 1)
        return np.column_stack([segment.block_ends(blocks), values, fades])

    def aggregate(self, parts: list[Array]) -> Analysis:
        ends, *axes, weights = np.concatenate(parts).T
        times, block = np.unique(ends, return_inverse=True)
        shares = weights / np.bincount(block, weights)[block]
        timeline = np.column_stack([times, *(np.bincount(block, shares * own) for own in axes)])
        valence, arousal = timeline[:, 1:].mean(axis=0).tolist()
        return Analysis(valence=valence, arousal=arousal, timeline=timeline)


def labels_at(example: Example, ends: Array) -> Array:
    """The labels of the blocks that end at some times, or NaN where there is none.

    A label describes the block whose end is nearest to its time; several are averaged.
    """
    if not example.timeline:
        return np.tile(np.array(example.emotion, float), (len(ends), 1))
    steps = np.round(ends / BLOCK_SECONDS)
    rated = np.maximum(np.round(np.array(list(example.timeline)) / BLOCK_SECONDS), 1)
    places = np.minimum(np.searchsorted(steps, rated), len(steps) - 1)
    found = steps[places] == rated
    sums = np.zeros((len(ends), 2))
    np.add.at(sums, places[found], np.array(list(example.timeline.values()))[found])
    counts = np.bincount(places[found], minlength=len(ends))[:, None]
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def block_labels(example: Example, segments: list[SegmentFeatures]) -> Array:
    """The labels of the segments' own blocks, end to end."""
    return labels_at(example, np.concatenate([own.block_ends(own.core) for own in segments]))


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleEmotion(EmotionModel, EmbeddingModel):
    # Patches are taken only every few frames, and where they happen to fall moves a block by 0.03.
    timeline_delays = (896, 2432)

    head: Linear
    deviations: Array  # Of each column of the training embeddings
    kernel: GaussianKernel | None = None

    def predict_blocks(self, segment: SegmentFeatures, blocks: Array) -> Array:
        # The context changes slowly, so every other block can be interpolated.
        some = np.union1d(blocks[::2], blocks[-1:])
        values = apply_head(self.head, self.kernel, self.embedder.embed_blocks(segment, some))
        return np.column_stack([np.interp(blocks, some, axis) for axis in values.T])

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        return dict(zip(OUTPUTS, self.embedder.top_atoms(self.head, self.deviations), strict=True))


@dataclass(frozen=True)
class Multiscale(KernelHeadMethod):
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
        groups, weights = train_set.groups[rows.tracks], 1 / rows_per_track[rows.tracks]
        ridge = partial(
            fit_ridge,
            Y=rows.extras,
            groups=groups,
            rng=rng,
            n_jobs=train_set.n_jobs,
            weights=weights,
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
    """Neighbouring blocks say nearly the same, so runs of them are averaged into rows."""
    labels, rows = block_labels(example, segments), []
    while segments:  # Taken off the list, a segment frees its pooled codes.
        segment = segments.pop(0)
        own, labels = np.split(labels, [len(segment.core)])
        blocks = np.flatnonzero(~np.isnan(own[:, 0]))
        if len(blocks):
            embeddings = embedder.embed_blocks(segment, segment.core[blocks])
            joined = np.hstack([embeddings, own[blocks]], dtype=np.float32)
            cuts = np.flatnonzero(np.diff(blocks // _BLOCKS_PER_ROW)) + 1
            rows += [run.mean(axis=0) for run in np.split(joined, cuts)]
    table = np.array(rows, np.float32).reshape(-1, embedder.columns[-1].stop + 2)
    if not example.timeline:
        table = table.mean(axis=0, keepdims=True)
    return table[:, :-2], table[:, -2:].copy()
