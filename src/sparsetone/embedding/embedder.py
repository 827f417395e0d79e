"""From spectrograms to embeddings: whiten each view's patches, code them, and pool the codes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array, row_norms, smallest, spans
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.embedding.views import View
from sparsetone.learn.linear import Linear
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.sparse.dictionary import TOP_ATOMS, AtomChoice, Atoms, Dictionary
from sparsetone.storage.records import identity

WINDOW_SECONDS = 10.0  # A track's codes are pooled in windows of about this length.
CONTEXT_SECONDS = 3.0  # The standard deviation of the Gaussian window around each block
_CONTEXT_BLOCKS = 30  # That window is cut off this many blocks from its centre.
_CONTEXT_FLOOR = 1e-4  # Added to that window, so that a silent block uses the music around it
_BLOCKS_PER_BATCH = 32
_SOFTNESS = 0.3  # Added to a patch's energy when normalising, so that quiet patches stay small


class PooledCodes(NamedTuple):
    """One view's codes, summed within each block of a segment."""

    sums: Array  # (n_blocks, n_positions * 2 * n_atoms)
    counts: Array  # (n_blocks,): the number of time steps in each sum


@dataclass(frozen=True, eq=False)
class Whitener:
    """Partly whitens patches with PCA, and then scales them toward unit length."""

    mean: Array
    axes: Array  # (n_values, n_components)

    def __call__(self, patches: Array) -> Array:
        axes, shift = self._float32
        rows: Array = patches @ axes - shift
        rows /= np.sqrt(row_norms(rows) ** 2 + np.float32(_SOFTNESS))[:, None]
        return rows

    @cached_property
    def _float32(self) -> tuple[Array, Array]:
        """The axes in single precision, and the mean projected onto them."""
        axes = self.axes.astype(np.float32)
        return axes, self.mean @ axes


@dataclass(frozen=True, eq=False)
class ViewCoder:
    """One view, with the whitener and the dictionary that were learned for it."""

    view: View
    n_positions: int
    whitener: Whitener
    dictionary: Dictionary

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of this view's part of an embedding: (band positions, two signs, atoms)."""
        return self.n_positions, 2, len(self.dictionary.atoms)

    def codes(self, segment: SegmentFeatures, front_end: Spectrograms) -> tuple[Array, Array]:
        """Return the audible patches' codes, (n_times, n_positions, n_atoms), and their times."""
        patches, times = self.view.audible_patches(segment, front_end)
        codes = self.dictionary(self.whitener(patches.reshape(-1, patches.shape[2])))
        return codes.reshape(len(times), self.n_positions, -1), times

    def pool(self, segment: SegmentFeatures, front_end: Spectrograms) -> PooledCodes:
        """Sum the codes in each block, keeping positive and negative codes apart."""
        from sparsetone.sparse.kernels.pooling import add_signed

        codes, times = self.codes(segment, front_end)
        blocks = np.minimum((times / BLOCK_SECONDS).astype(np.intp), segment.n_blocks - 1)
        sums = np.zeros((segment.n_blocks, *self.shape), np.float32)
        add_signed(codes, blocks, sums)
        counts = np.bincount(blocks, minlength=segment.n_blocks).astype(np.float32)
        return PooledCodes(sums.reshape(segment.n_blocks, -1), counts)


@dataclass(frozen=True, eq=False)
class Embedder:
    """Computes embeddings: for every view, the square root of the mean code over a time window.

    Models with equal embedders share the codes of a segment, so the segment is coded only once.
    """

    front_end: Spectrograms
    views: tuple[ViewCoder, ...]

    @cached_property
    def key(self) -> str:
        """A hash of the embedder's values."""
        return identity(self)

    @cached_property
    def columns(self) -> list[slice]:
        """The columns that each view takes in an embedding."""
        ends = np.cumsum([np.prod(coder.shape) for coder in self.views]).tolist()
        return [slice(start, stop) for start, stop in pairwise([0, *ends])]

    @property
    def n_values(self) -> int:
        """The length of an embedding."""
        return int(self.columns[-1].stop)

    def embed_segment(self, segment: SegmentFeatures) -> Array:
        """Return the weighted sum of the embeddings of a segment's windows, then the total weight.

        :func:`mean_embedding` turns these sums into the track's mean. Every window lasts about ten
        seconds, so long and short tracks get embeddings with the same distribution.
        """
        n_windows = max(round(segment.seconds / WINDOW_SECONDS), 1)
        blocks_from_start = np.arange(segment.n_blocks) - segment.core[0]
        window_of_block = blocks_from_start * n_windows // len(segment.core)
        windows = window_of_block == np.arange(n_windows)[:, None]
        weights = windows @ self._pooled(segment)[0].counts
        return np.append(weights @ self._embed_windows(segment, windows), weights.sum())

    def embed_track(self, segments: list[SegmentFeatures]) -> Array:
        """Return the embedding of a whole track."""
        return mean_embedding(list(map(self.embed_segment, segments)))

    def embed_blocks(self, segment: SegmentFeatures, blocks: Array) -> Array:
        """Return an embedding for each of ``blocks``, pooled in a Gaussian window around it."""

        def embed_batch(batch: Array) -> Array:
            context = slice(max(batch[0] - _CONTEXT_BLOCKS, 0), batch[-1] + _CONTEXT_BLOCKS + 1)
            offsets = (batch[:, None] - np.arange(segment.n_blocks)[context]) * BLOCK_SECONDS
            windows = np.exp(-0.5 * (offsets / CONTEXT_SECONDS) ** 2) + _CONTEXT_FLOOR
            return self._embed_windows(segment, windows, context)

        batches = spans(len(blocks), _BLOCKS_PER_BATCH)
        return np.concatenate([embed_batch(blocks[span]) for span in batches])

    def by_view(self, values: Array) -> list[Array]:
        """Split a vector as long as an embedding into one array for each view, in its shape."""
        return [
            values[columns].reshape(coder.shape)
            for coder, columns in zip(self.views, self.columns, strict=True)
        ]

    def feature_names(self) -> list[str]:
        """Return a name for each column of an embedding."""
        return [
            f"{coder.view.name}_band{band}_{('pos', 'neg')[sign]}_atom{atom}"
            for coder in self.views
            for band, sign, atom in product(*map(range, coder.shape))
        ]

    def atoms(self) -> list[Atoms]:
        """Return each view's atoms, with the whitening undone."""
        return [
            coder.view.as_atoms(
                coder.dictionary.atoms @ np.linalg.pinv(coder.whitener.axes.astype(np.float32)),
                self.front_end[coder.view.source],
                coder.dictionary.history,
            )
            for coder in self.views
        ]

    def top_atoms(self, head: Linear, deviations: Array) -> list[list[AtomChoice]]:
        """Return, for each output of a head, the atoms that raise that output most.

        A column's effect is its weight times its standard deviation in the training data.
        """
        effects = head.weights.T.astype(np.float32) * deviations
        return [self.strongest_atoms(output_effects) for output_effects in effects]

    def strongest_atoms(self, effects: Array) -> list[AtomChoice]:
        """Return the atoms with the largest effect summed over band positions, largest first.

        ``effects`` has a value for each column of an embedding.
        """
        choices = []
        for view_index, view_effects in enumerate(self.by_view(effects)):
            totals = view_effects.sum(axis=0)  # (2 signs, n_atoms)
            for flat_index in smallest(-totals.ravel(), TOP_ATOMS).tolist():
                sign_index, atom = divmod(flat_index, totals.shape[1])
                sign = 1 if sign_index == 0 else -1
                weight = float(totals[sign_index, atom])
                best_position = int(view_effects[:, sign_index, atom].argmax())
                choices.append(AtomChoice(view_index, atom, weight, sign, best_position))
        return sorted(choices, key=lambda choice: -choice.weight)[:TOP_ATOMS]

    def _embed_windows(
        self, segment: SegmentFeatures, windows: Array, blocks: slice = slice(None)
    ) -> Array:
        """Return an embedding for each row of ``windows``, which has a weight for each block."""
        weights = windows.astype(np.float32)
        embeddings = np.empty((len(weights), self.n_values), np.float32)
        for (sums, counts), columns in zip(self._pooled(segment), self.columns, strict=True):
            mean_weights = weights / np.maximum(weights @ counts[blocks], 1e-9)[:, None]
            np.sqrt(mean_weights @ sums[blocks], out=embeddings[:, columns])
        return embeddings

    def _pooled(self, segment: SegmentFeatures) -> list[PooledCodes]:
        """Return each view's pooled codes. They are computed once, and kept with the segment."""
        return segment.once(
            self.key, lambda: [coder.pool(segment, self.front_end) for coder in self.views]
        )


def mean_embedding(parts: list[Array]) -> Array:
    """Return a track's embedding, from the results of :meth:`Embedder.embed_segment`."""
    total = np.sum(parts, axis=0)
    embedding: Array = total[:-1] / total[-1]
    return embedding
