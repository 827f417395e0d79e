"""From spectrograms to descriptions: whiten each view's patches, code them, and pool the codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsetone.arrays import Array, row_norms, spans
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.embedding.views import View
from sparsetone.models.base import Clip
from sparsetone.sparse.dictionary import Dictionary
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
        rows = patches @ axes - shift
        rows /= np.sqrt(row_norms(rows) ** 2 + np.float32(_SOFTNESS))[:, None]
        return rows  # type: ignore[no-any-return]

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
        """Of its part of a description: positions, the two signs, and atoms."""
        return self.n_positions, 2, len(self.dictionary.atoms)

    def codes(self, clip: Clip, front_end: Spectrograms) -> tuple[Array, Array]:
        """The codes of the audible patches, (n_times, n_positions, n_atoms), and their times."""
        patches, times = audible_patches(self.view, clip, front_end)
        codes = self.dictionary(self.whitener(patches.reshape(-1, patches.shape[2])))
        return codes.reshape(len(times), self.n_positions, -1), times

    def pool(self, clip: Clip, front_end: Spectrograms) -> tuple[Array, Array]:
        """The summed codes in each block, and the number of patch times that went into them."""
        from sparsetone.sparse.kernels.pooling import add_signed

        codes, times = self.codes(clip, front_end)
        blocks = np.minimum((times / BLOCK_SECONDS).astype(np.intp), clip.n_blocks - 1)
        sums = np.zeros((clip.n_blocks, *self.shape), np.float32)
        add_signed(codes, blocks, sums)
        counts = np.bincount(blocks, minlength=clip.n_blocks).astype(np.float32)
        return sums.reshape(clip.n_blocks, -1), counts


def audible_patches(view: View, clip: Clip, front_end: Spectrograms) -> tuple[Array, Array]:
    """A view's patches, less those of silence, and the time of each within the segment."""
    source = front_end[view.source]
    levels = clip.once(view.source, lambda: clip.features[view.source].astype(np.float32))
    patches = view.patches(levels, source.frame_seconds)
    audible = view.any_of(source.audible(levels))
    times = view.centres(len(patches)) * source.frame_seconds
    return (
        (patches, times)
        if audible.all() or not audible.any()
        else (patches[audible], times[audible])
    )


@dataclass(frozen=True, eq=False)
class MultiscaleCoder:
    """A description is the root of the mean code over some ten seconds, for every view."""

    views: tuple[ViewCoder, ...]

    @cached_property
    def key(self) -> str:
        return identity(self)

    @cached_property
    def columns(self) -> list[slice]:
        """Where each view stands in a description."""
        ends = np.cumsum([np.prod(view.shape) for view in self.views]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def by_atom(self, values: Array) -> Array:
        """Sum a value for each column of a description into one for each atom of each view."""
        parts = zip(self.views, self.columns, strict=True)
        return np.concatenate(
            [values[own].reshape(view.shape).sum(axis=(0, 1)) for view, own in parts]
        )

    def describe(self, clip: Clip, front_end: Spectrograms) -> Array:
        """The weighted sum of a segment's window descriptions, followed by the weight.

        Since every window has about the same length, a long track's description is distributed
        like a short one's. :func:`track_description` finishes the mean.
        """
        count = max(round(clip.seconds / WINDOW_SECONDS), 1)
        places = (np.arange(clip.n_blocks) - clip.core[0]) * count // len(clip.core)
        windows = places == np.arange(count)[:, None]
        weights = windows @ self._pooled(clip, front_end)[0][1]
        return np.append(weights @ self._summarise(clip, front_end, windows), weights.sum())

    def around(self, clip: Clip, front_end: Spectrograms, blocks: Array) -> Array:
        """A description of the context of each of some blocks."""

        def near(some: Array) -> Array:
            reach = slice(max(some[0] - _CONTEXT_BLOCKS, 0), some[-1] + _CONTEXT_BLOCKS + 1)
            gaps = (some[:, None] - np.arange(clip.n_blocks)[reach]) * BLOCK_SECONDS
            # The floor lets a block in a rest take after the music around it.
            windows = np.exp(-0.5 * (gaps / CONTEXT_SECONDS) ** 2) + 1e-4
            return self._summarise(clip, front_end, windows, reach)

        return np.concatenate([near(blocks[span]) for span in spans(len(blocks), 32)])

    def _summarise(
        self, clip: Clip, front_end: Spectrograms, windows: Array, reach: slice = slice(None)
    ) -> Array:
        weights = windows.astype(np.float32)
        described = np.empty((len(weights), self.columns[-1].stop), np.float32)
        for (sums, counts), columns in zip(
            self._pooled(clip, front_end), self.columns, strict=True
        ):
            shares = weights / np.maximum(weights @ counts[reach], 1e-9)[:, None]
            np.sqrt(shares @ sums[reach], out=described[:, columns])
        return described

    def _pooled(self, clip: Clip, front_end: Spectrograms) -> list[tuple[Array, Array]]:
        return clip.once(self.key, lambda: [view.pool(clip, front_end) for view in self.views])


def track_description(parts: list[Array] | Array) -> Array:
    """Combine what :meth:`MultiscaleCoder.describe` gave for each segment of a track."""
    total = np.sum(parts, axis=0)
    description: Array = total[:-1] / total[-1]
    return description
