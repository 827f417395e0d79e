"""From spectrograms to embeddings: whiten each view's patches, code them, and pool the codes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from sparsetone.arrays import Array, row_norms, smallest, spans
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.embedding.views import View
from sparsetone.learn.linear import Linear
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.sparse.dictionary import TOP_ATOMS, AtomChoice, Atoms, Dictionary
from sparsetone.storage.records import identity

WINDOW_SECONDS = 10.0
CONTEXT_SECONDS = 3.0  # The deviation of the Gaussian window around each block
_CONTEXT_BLOCKS = 30  # Where that window ends
_SOFTNESS = 0.3  # Patches with less than this share of the mean energy are not scaled up to one.


@dataclass(frozen=True, eq=False)
class Whitener:
    """Partial whitening by principal components, then soft normalisation."""

    mean: Array
    axes: Array  # (n_values, n_components)

    def __call__(self, patches: Array) -> Array:
        axes, shift = self._float32
        rows: Array = patches @ axes - shift
        rows /= np.sqrt(row_norms(rows) ** 2 + np.float32(_SOFTNESS))[:, None]
        return rows

    @cached_property
    def _float32(self) -> tuple[Array, Array]:
        axes = self.axes.astype(np.float32)
        return axes, self.mean @ axes


@dataclass(frozen=True, eq=False)
class ViewCoder:
    """All that is learned for one view."""

    view: View
    n_positions: int
    whitener: Whitener
    dictionary: Dictionary

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of its part of an embedding: positions, the two signs, and atoms."""
        return self.n_positions, 2, len(self.dictionary.atoms)

    def codes(self, segment: SegmentFeatures, front_end: Spectrograms) -> tuple[Array, Array]:
        """The codes of the audible patches, (n_times, n_positions, n_atoms), and their times."""
        patches, times = self.view.audible_patches(segment, front_end)
        codes = self.dictionary(self.whitener(patches.reshape(-1, patches.shape[2])))
        return codes.reshape(len(times), self.n_positions, -1), times

    def pool(self, segment: SegmentFeatures, front_end: Spectrograms) -> tuple[Array, Array]:
        """The summed codes in each block, and the number of patch times that went into them."""
        from sparsetone.sparse.kernels.pooling import add_signed

        codes, times = self.codes(segment, front_end)
        blocks = np.minimum((times / BLOCK_SECONDS).astype(np.intp), segment.n_blocks - 1)
        sums = np.zeros((segment.n_blocks, *self.shape), np.float32)
        add_signed(codes, blocks, sums)
        counts = np.bincount(blocks, minlength=segment.n_blocks).astype(np.float32)
        return sums.reshape(segment.n_blocks, -1), counts


@dataclass(frozen=True, eq=False)
class Embedder:
    """An embedding is the square root of the mean code over some seconds, for every view.

    Models with equal embedders code a segment only once between them.
    """

    front_end: Spectrograms
    views: tuple[ViewCoder, ...]

    @cached_property
    def key(self) -> str:
        return identity(self)

    @cached_property
    def columns(self) -> list[slice]:
        """Where each view stands in an embedding."""
        ends = np.cumsum([np.prod(view.shape) for view in self.views]).tolist()
        return [slice(*own) for own in pairwise([0, *ends])]

    def embed_segment(self, segment: SegmentFeatures) -> Array:
        """The weighted sum of the embeddings of a segment's windows, followed by the weight.

        Since every window lasts about ten seconds, a long track's embedding is distributed like a
        short one's. :func:`mean_embedding` finishes the mean.
        """
        count = max(round(segment.seconds / WINDOW_SECONDS), 1)
        places = (np.arange(segment.n_blocks) - segment.core[0]) * count // len(segment.core)
        windows = places == np.arange(count)[:, None]
        weights = windows @ self._pooled(segment)[0][1]
        return np.append(weights @ self._summarise(segment, windows), weights.sum())

    def embed_track(self, segments: list[SegmentFeatures]) -> Array:
        return mean_embedding(list(map(self.embed_segment, segments)))

    def embed_blocks(self, segment: SegmentFeatures, blocks: Array) -> Array:
        """An embedding of the context of each of some blocks."""

        def near(some: Array) -> Array:
            reach = slice(max(some[0] - _CONTEXT_BLOCKS, 0), some[-1] + _CONTEXT_BLOCKS + 1)
            gaps = (some[:, None] - np.arange(segment.n_blocks)[reach]) * BLOCK_SECONDS
            # The floor lets a block in a rest take after the music around it.
            windows = np.exp(-0.5 * (gaps / CONTEXT_SECONDS) ** 2) + 1e-4
            return self._summarise(segment, windows, reach)

        return np.concatenate([near(blocks[span]) for span in spans(len(blocks), 32)])

    def by_view(self, values: Array) -> list[Array]:
        """A value for each column of an embedding, in each view's own shape."""
        return [
            values[own].reshape(v.shape) for v, own in zip(self.views, self.columns, strict=True)
        ]

    def feature_names(self) -> list[str]:
        return [
            f"{coder.view.name}_band{band}_{('pos', 'neg')[sign]}_atom{atom}"
            for coder in self.views
            for band, sign, atom in product(*map(range, coder.shape))
        ]

    def atoms(self) -> list[Atoms]:
        """Each view's atoms, with the whitening undone."""
        return [
            coder.view.as_atoms(
                coder.dictionary.atoms @ np.linalg.pinv(coder.whitener.axes.astype(np.float32)),
                self.front_end[coder.view.source],
                coder.dictionary.history,
            )
            for coder in self.views
        ]

    def top_atoms(self, head: Linear, deviations: Array) -> list[list[AtomChoice]]:
        """The atoms that raise each output of a head most, given how much each column varies."""
        effects = head.weights.T.astype(np.float32) * deviations
        return [self.weightiest(own) for own in effects]

    def weightiest(self, effects: Array) -> list[AtomChoice]:
        """For an effect of each column, the atoms with the most over all their bands, in order."""
        found = []
        for number, own in enumerate(self.by_view(effects)):
            sums = own.sum(axis=0)
            for place in smallest(-sums.ravel(), TOP_ATOMS).tolist():
                negative, atom = divmod(place, sums.shape[1])
                band, weight = int(own[:, negative, atom].argmax()), float(sums[negative, atom])
                found.append(AtomChoice(number, atom, weight, 1 - 2 * negative, band))
        return sorted(found, key=lambda choice: -choice.weight)[:TOP_ATOMS]

    def _summarise(
        self, segment: SegmentFeatures, windows: Array, reach: slice = slice(None)
    ) -> Array:
        weights = windows.astype(np.float32)
        embeddings = np.empty((len(weights), self.columns[-1].stop), np.float32)
        for (sums, counts), columns in zip(self._pooled(segment), self.columns, strict=True):
            shares = weights / np.maximum(weights @ counts[reach], 1e-9)[:, None]
            np.sqrt(shares @ sums[reach], out=embeddings[:, columns])
        return embeddings

    def _pooled(self, segment: SegmentFeatures) -> list[tuple[Array, Array]]:
        return segment.once(self.key, lambda: [v.pool(segment, self.front_end) for v in self.views])


def mean_embedding(parts: list[Array]) -> Array:
    """Combine what :meth:`Embedder.embed_segment` gave for each segment of a track."""
    total = np.sum(parts, axis=0)
    embedding: Array = total[:-1] / total[-1]
    return embedding
