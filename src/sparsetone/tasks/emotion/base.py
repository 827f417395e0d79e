"""What the emotion methods share: a value for every block, and which label belongs to which."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.tasks.model import BLOCK_SECONDS, Analysis, Clip, Model


@dataclass(frozen=True, eq=False, kw_only=True)
class EmotionModel(Model):
    """A model that gives valence and arousal for each block; a track's are their means."""

    task = "emotion"

    @abstractmethod
    def blocks(self, clip: Clip) -> Array:
        """Valence and arousal, shape (n_blocks, 2)."""

    def listen(self, clip: Clip) -> Array:
        return np.column_stack([block_ends(clip), np.clip(self.blocks(clip), -1, 1)])

    def conclude(self, heard: list[Array], analysis: Analysis) -> None:
        analysis.timeline = np.concatenate(heard)
        analysis.valence, analysis.arousal = analysis.timeline[:, 1:].mean(axis=0).tolist()


def block_ends(clip: Clip) -> Array:
    """When each of a segment's blocks ends, in seconds from the start of the track."""
    return clip.start_seconds + BLOCK_SECONDS * np.arange(1, clip.n_blocks + 1)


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
