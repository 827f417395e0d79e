"""Front ends, which turn audio samples into features, and the record that holds the features."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.decode import RATE
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.audio.recording import Segment
from sparsetone.storage.records import identity

Features = dict[str, Array]
Value = TypeVar("Value")

_BLOCK_TOLERANCE = 0.2  # A last block still counts if this share of it is missing.


@dataclass
class SegmentFeatures:
    """The features that one front end computed for one segment of a track.

    ``segment[name]`` returns a copy of a feature, in at least single precision.
    """

    start_seconds: float
    seconds: float
    features: Features
    margins: tuple[float, float] = 0, 0  # Seconds of extra context before and after the segment
    _shared: dict[str, Any] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> Array:
        return self.features[name].astype(np.promote_types(self.features[name].dtype, "f4"))

    @property
    def n_blocks(self) -> int:
        """The number of blocks that the features cover, including the margins."""
        return count_blocks(self.seconds + sum(self.margins))

    @property
    def core(self) -> Array:
        """The indices of the segment's blocks, without the blocks of the margins."""
        return count_blocks(self.margins[0]) + np.arange(count_blocks(self.seconds))

    def block_ends(self, blocks: Array) -> Array:
        """Return the end time of each of ``blocks``, in seconds from the start of the track."""
        ends: Array = self.start_seconds - self.margins[0] + BLOCK_SECONDS * (blocks + 1)
        return ends

    def once(self, key: str, compute: Callable[[], Value]) -> Value:
        """Return ``compute()``. It runs only once for each key, so models can share the result."""
        if key not in self._shared:
            self._shared[key] = compute()
        value: Value = self._shared[key]
        return value


class Picture(NamedTuple):
    """Features to draw in a report."""

    title: str
    frames: Array  # (n_time_steps, n_columns)
    label: str  # What the columns are, such as "frequency (Hz)"
    places: Array  # The coordinate of each column


@dataclass(frozen=True, eq=False)
class FrontEnd(ABC):
    """Turns samples into features. Nothing is learned: its fields fully decide the result."""

    sliding: ClassVar[bool] = False
    """True if a frame's features depend only on nearby audio, and not on the whole segment."""

    @abstractmethod
    def __call__(self, samples: Array) -> Features: ...

    def pictures(self, samples: Array) -> list[Picture]:
        """Return the features of the samples as pictures, for a track's report."""
        return []

    def extract(self, segment: Segment) -> list[SegmentFeatures]:
        """Compute a segment's features.

        A sliding front end takes the segment whole, with its margins. Any other front end takes
        it in pieces of about 30 s, like the clips that models are trained on.
        """
        pieces = [segment] if self.sliding else segment.pieces()
        results = []
        for piece in pieces:
            margins = piece.core.start / RATE, (len(piece.samples) - piece.core.stop) / RATE
            features = self(piece.samples)
            results.append(SegmentFeatures(piece.start_seconds, piece.seconds, features, margins))
        return results

    @cached_property
    def key(self) -> str:
        """A hash that is equal for front ends that compute the same features."""
        return identity(self, type(self).__name__)


def count_blocks(seconds: float) -> int:
    """Return the number of blocks in a duration. A codec may cut a few milliseconds off the end."""
    return int(seconds / BLOCK_SECONDS + _BLOCK_TOLERANCE)
