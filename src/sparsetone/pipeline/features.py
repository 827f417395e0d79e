"""Front ends, which turn samples into features, and what they give for one segment."""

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


@dataclass
class SegmentFeatures:
    """One segment of a track, as one front end gives it. Index it by a feature's name."""

    start_seconds: float
    seconds: float
    features: Features
    margins: tuple[float, float] = 0, 0  # The seconds of context in the features, at each end
    _shared: dict[str, Any] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> Array:
        return self.features[name].astype(np.promote_types(self.features[name].dtype, "f4"))

    @property
    def n_blocks(self) -> int:
        """The whole blocks in its features, margins included."""
        return count_blocks(self.seconds + sum(self.margins))

    @property
    def core(self) -> Array:
        """The numbers of the blocks that it stands for."""
        return count_blocks(self.margins[0]) + np.arange(count_blocks(self.seconds))

    def block_ends(self, blocks: Array) -> Array:
        """When some of its blocks end, in seconds from the start of the track."""
        ends: Array = self.start_seconds - self.margins[0] + BLOCK_SECONDS * (blocks + 1)
        return ends

    def once(self, key: str, compute: Callable[[], Value]) -> Value:
        """Compute something for the first model that asks, and keep it for the others."""
        if key not in self._shared:
            self._shared[key] = compute()
        value: Value = self._shared[key]
        return value


class Picture(NamedTuple):
    """Features for people to look at, with a row for each moment, and what their columns are."""

    title: str
    frames: Array
    label: str
    places: Array


@dataclass(frozen=True, eq=False)
class FrontEnd(ABC):
    """Samples to features. Nothing is fitted: its fields are all that the result depends on."""

    sliding: ClassVar[bool] = False
    """Whether a frame's features depend only on the audio near it, however long the segment."""

    @abstractmethod
    def __call__(self, samples: Array) -> Features: ...

    def pictures(self, samples: Array) -> list[Picture]:
        """What it takes from some samples, for a track's page."""
        return []

    def extract(self, segment: Segment) -> list[SegmentFeatures]:
        """A segment's features: with its margins if they slide, and otherwise in short pieces."""
        return [
            SegmentFeatures(
                part.start_seconds,
                part.seconds,
                self(part.samples),
                (part.core.start / RATE, (len(part.samples) - part.core.stop) / RATE),
            )
            for part in ([segment] if self.sliding else segment.pieces())
        ]

    @cached_property
    def key(self) -> str:
        """Equal for front ends that give equal features."""
        return identity(self, type(self).__name__)


def count_blocks(seconds: float) -> int:
    """The blocks in a span. A codec's few missing milliseconds do not cost the last one."""
    return int(seconds / BLOCK_SECONDS + 0.2)
