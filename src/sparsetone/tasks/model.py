"""What every trained model is: a front end that needs no fitting, and what was fitted on top.

Models are frozen records of arrays. They import scikit-learn only to train, so that analysing
and searching start quickly.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from sparsetone.arrays import Array
from sparsetone.storage.records import identity

BLOCK_SECONDS = 0.5
"""The time step of emotion."""

Features = dict[str, Array]
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class FrontEnd(ABC):
    """Turns one segment's samples into features. Its fields are all that the result depends on."""

    @abstractmethod
    def __call__(self, samples: Array) -> Features: ...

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
    _shared: dict[str, Any] = field(default_factory=dict)

    @property
    def n_blocks(self) -> int:
        """Its whole blocks. A codec's few missing milliseconds do not cost the last one."""
        return count_blocks(self.seconds)

    def once(self, key: str, compute: Callable[[], Value]) -> Value:
        """Compute something for the first model that asks, and keep it for the others."""
        if key not in self._shared:
            self._shared[key] = compute()
        value: Value = self._shared[key]
        return value


def count_blocks(seconds: float) -> int:
    """How many blocks a segment of this length has."""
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
    signature: Array | None = None  # What copies of one recording share
    note: str | None = None
    error: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A trained model. ``info`` holds its method, its settings and a summary of its data."""

    task: ClassVar[str]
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
