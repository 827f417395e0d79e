"""What the emotion methods share: a value for every block, and which label belongs to which."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.datasets.examples import Example
from sparsetone.models.base import Analysis, Clip, Model

_FADE_BLOCKS = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class EmotionModel(Model):
    """A model that gives valence and arousal for each block; a track's are their means."""

    task = "emotion"

    @abstractmethod
    def predict_blocks(self, clip: Clip, blocks: Array) -> Array:
        """Valence and arousal for consecutive blocks, shape (n_blocks, 2)."""

    def listen(self, clip: Clip) -> Array:
        """Rows of time, valence, arousal and weight. Neighbouring segments fade into each other."""
        first, last = clip.core[[0, -1]]
        before, after = (_FADE_BLOCKS if margin else 0 for margin in clip.margins)
        blocks = np.arange(first - before, last + 1 + after)
        fades = np.minimum(np.arange(1, len(blocks) + 1), np.arange(len(blocks), 0, -1))
        values = np.clip(self.predict_blocks(clip, blocks), -1, 1)
        return np.column_stack([clip.block_ends(blocks), values, fades])

    def conclude(self, heard: list[Array], analysis: Analysis) -> None:
        ends, valence, arousal, weights = np.concatenate(heard).T
        times, block = np.unique(ends, return_inverse=True)
        shares = weights / np.bincount(block, weights)[block]
        axes = [np.bincount(block, shares * values) for values in (valence, arousal)]
        analysis.timeline = np.column_stack([times, *axes])
        analysis.valence, analysis.arousal = analysis.timeline[:, 1:].mean(axis=0).tolist()


def block_ends(clip: Clip) -> Array:
    """When each of a segment's own blocks ends, in seconds from the start of the track."""
    return clip.block_ends(clip.core)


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
