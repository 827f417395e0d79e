"""The base classes: a ``Method`` holds training settings, and trains a ``Model``.

Models are frozen records of arrays. They import scikit-learn only to train, so that analysing
and searching start quickly.
"""

import dataclasses
import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.errors import InputError
from sparsetone.models.settings import parse_setting
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import FrontEnd, SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import AtomChoice, Atoms
from sparsetone.sparse.profiles import Profiles
from sparsetone.storage.records import identity
from sparsetone.tasks import Task
from sparsetone.threads import single_blas_thread

ModelTask = Task | Literal["embedding"]
"""What a model is for: one of the tasks, or ``embedding`` if it is an embedder with no head."""


class Origin(NamedTuple):
    """The file that a model was read from: its base name, and the key and format stored in it."""

    name: str
    key: str
    format_version: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A trained model. ``info`` holds its method, its settings and a summary of its data."""

    task: ClassVar[ModelTask]
    timeline_delays: ClassVar[tuple[int, ...]] = ()
    """Delays in samples. A timeline is averaged over copies of the audio with these delays."""

    info: dict[str, Any] = field(default_factory=dict)
    origin: Origin | None = field(default=None, init=False)  # replace() resets it to None.

    if TYPE_CHECKING:  # Each subclass defines front_end, as a field or as a property.

        @property
        def front_end(self) -> FrontEnd: ...

    @abstractmethod
    def predict_segment(self, segment: SegmentFeatures) -> Array:
        """Reduce one segment to a small array, which is later passed to :meth:`aggregate`."""

    @abstractmethod
    def aggregate(self, parts: list[Array]) -> Analysis:
        """Combine the arrays of a track's segments into this model's result for the track."""

    @property
    def analysis_uses_solver(self) -> bool:
        """True if analysing a track computes sparse codes, so workers must warm up the solver."""
        return True

    @property
    def method(self) -> str:
        """The name of the method that trained the model."""
        return str(self.info["method"])

    @cached_property
    def key(self) -> str:
        """A hash that identifies the model. A model from a file keeps the key stored there."""
        return self.origin.key if self.origin else identity(self, self.task)

    # Reports call the methods below. A subclass overrides those that apply to it.

    def facts(self) -> dict[str, str]:
        """Return facts to show about the model, in addition to ``info``."""
        return {}

    def atoms(self) -> list[Atoms]:
        """Return the atoms of each of the model's dictionaries."""
        return []

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        """Return, for each output, the atoms that raise that output most, strongest first."""
        return {}

    def class_profiles(self) -> Profiles | None:
        """Return how much the training tracks of each class used each atom."""
        return None

    def codes(self, segment: SegmentFeatures) -> tuple[str, Array] | None:
        """Return a name for the coded input, and the segment's codes, one row a time step."""
        return None


@dataclass(frozen=True)
class Method(ABC):
    """A way to train a model. The fields are its settings, with the defaults of its paper."""

    name: ClassVar[str]
    model: ClassVar[type[Model]]
    dictionary_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that shape the dictionaries. They cannot change if dictionaries are reused."""

    @abstractmethod
    def front_end(self) -> FrontEnd:
        """Return the front end that computes this method's features."""

    @abstractmethod
    def train(self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None) -> Model:
        """Train a model on ``train_set``. If ``reuse`` is a model, take its dictionaries."""

    def can_reuse(self, model: Model) -> bool:
        """Return True if this method can take its dictionaries from the model."""
        return False

    def fit(
        self, train_set: TrainSet, seed: int | np.random.Generator, reuse: Model | None = None
    ) -> Model:
        """Train a model, and record the method, the settings and the data in its ``info``."""
        with single_blas_thread():
            model = self.train(train_set, np.random.default_rng(seed), reuse)
        return replace(model, info=self.describe(train_set.summary(), reuse) | model.info)

    def describe(self, data: dict[str, Any], reuse: Model | None) -> dict[str, Any]:
        """Return a new model's ``info``, with the name and the terms of use of a reused model."""
        info = {"method": self.name, "settings": dataclasses.asdict(self), "data": data}
        if reuse and reuse.origin:
            info["reused_model"] = reuse.origin.name
        if reuse and "terms" in reuse.info:
            info["terms"] = reuse.info["terms"]
        return info | {"reused_dictionaries": reuse is not None}

    @classmethod
    def setting_names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def configure(cls, settings: Mapping[str, Any], reuse: Model | None = None) -> Self:
        """Build the method from values, or from their text as typed on a command line.

        If the method can reuse the model ``reuse``, it takes that model's dictionary settings.
        """
        for name in settings:
            if name not in cls.setting_names():
                known = ", ".join(cls.setting_names()) or "none"
                raise InputError(f"{cls.name} has no setting {name!r}; its settings are: {known}")
        hints = typing.get_type_hints(cls)
        values = {name: parse_setting(name, hints[name], value) for name, value in settings.items()}
        method = cls(**values)
        if reuse is None or not method.can_reuse(reuse):
            return method
        fixed = {name: reuse.info["settings"].get(name, 0.0) for name in cls.dictionary_settings}
        for name, value in fixed.items():
            if name in settings and getattr(method, name) != value:
                raise InputError(
                    f"{name} cannot be set when dictionaries are reused: "
                    f"they were learned with {name}={value}"
                )
        return replace(method, **fixed)
