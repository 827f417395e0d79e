"""What every trained model is: a front end that needs no fitting, and what was fitted on top.

Models are frozen records of arrays. They import scikit-learn only to train, so that analysing
and searching start quickly.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.decode import RATE
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.audio.recording import Segment
from sparsetone.storage.records import identity

Features = dict[str, Array]
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class FrontEnd(ABC):
    """Turns one segment's samples into features. Its fields are all that the result depends on."""

    sliding: ClassVar[bool] = False
    """Whether a frame's features depend only on the audio near it, however long the segment."""

    @abstractmethod
    def __call__(self, samples: Array) -> Features: ...

    def clips(self, segment: Segment) -> list["Clip"]:
        """A segment's features: with its margins if they slide, and otherwise in short pieces."""
        return [
            Clip(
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
        return identity(self)


@dataclass
class Clip:
    """One segment of a track, as one front end gives it."""

    start_seconds: float
    seconds: float
    features: Features
    margins: tuple[float, float] = 0, 0  # The seconds of context in the features, at each end
    _shared: dict[str, Any] = field(default_factory=dict, init=False)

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


def count_blocks(seconds: float) -> int:
    """The blocks in a span. A codec's few missing milliseconds do not cost the last one."""
    return int(seconds / BLOCK_SECONDS + 0.2)


@dataclass
class Analysis:
    """What the models found in a track, or why they found nothing."""

    path: str | None = None
    seconds: float | None = None
    genre: str | None = None
    genre_probabilities: dict[str, float] | None = None
    valence: float | None = None
    arousal: float | None = None
    timeline: Array | None = None  # A row for each block: its end in seconds, valence, arousal
    tags: dict[str, float] | None = None
    description: Array | None = None  # What a similarity model compares
    fingerprint: Array | None = None  # What copies of one recording share
    note: str | None = None
    error: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A trained model. ``info`` holds its method, its settings and a summary of its data."""

    task: ClassVar[str]
    timeline_delays: ClassVar[tuple[int, ...]] = ()  # In samples; a timeline averages these too.
    front_end: FrontEnd
    info: dict[str, Any] = field(default_factory=dict)

    @abstractmethod
    def listen(self, clip: Clip) -> Array:
        """Reduce one segment to the little that :meth:`conclude` needs."""

    @abstractmethod
    def conclude(self, heard: list[Array], analysis: Analysis) -> None:
        """Fill in this task's part of a track's analysis."""

    @property
    def method(self) -> str:
        return str(self.info["method"])

    @cached_property
    def key(self) -> str:
        """Equal for models of equal content."""
        return identity(self)
