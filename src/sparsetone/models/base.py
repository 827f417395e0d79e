"""What every method and every trained model is.

Models are frozen records of arrays. They import scikit-learn only to train, so that analysing
and searching start quickly.
"""

import dataclasses
import math
import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.errors import InputError, check_choice, check_count, check_number, short_repr
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import FrontEnd, SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import AtomChoice, Atoms
from sparsetone.sparse.profiles import Profiles
from sparsetone.storage.records import identity
from sparsetone.threads import single_blas_thread

_MAX_ATOMS = 4096
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Origin(NamedTuple):
    """The file that a model came from: its name with no folder, and what it says of itself."""

    name: str
    key: str
    format_version: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A trained model. ``info`` holds its method, its settings and a summary of its data."""

    task: ClassVar[str]
    timeline_delays: ClassVar[tuple[int, ...]] = ()  # In samples; a timeline averages these too.

    info: dict[str, Any] = field(default_factory=dict)
    origin: Origin | None = field(default=None, init=False)  # A changed copy has none.

    if TYPE_CHECKING:  # A field of some models, and a property of others

        @property
        def front_end(self) -> FrontEnd: ...

    @abstractmethod
    def predict_segment(self, segment: SegmentFeatures) -> Array:
        """Reduce one segment to the little that :meth:`aggregate` needs."""

    @abstractmethod
    def aggregate(self, parts: list[Array]) -> Analysis:
        """This task's part of a track's analysis."""

    @property
    def method(self) -> str:
        return str(self.info["method"])

    @cached_property
    def key(self) -> str:
        """Its identity: a hash of its values when it was made, which its file keeps for good."""
        return self.origin.key if self.origin else identity(self, self.task)

    # What reports ask for. A model gives those that it has.

    def facts(self) -> dict[str, str]:
        """What there is to say of it beyond ``info``."""
        return {}

    def atoms(self) -> list[Atoms]:
        """Its dictionaries in order."""
        return []

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        """For each of its outputs, the atoms that raise it most, the weightiest first."""
        return {}

    def class_profiles(self) -> Profiles | None:
        """How much each class of the training tracks used each atom."""
        return None

    def codes(self, segment: SegmentFeatures) -> tuple[str, Array] | None:
        """What it codes, and a segment's codes with a row for each moment."""
        return None


@dataclass(frozen=True)
class Method(ABC):
    """The fields are the method's settings, and their defaults those of its paper."""

    name: ClassVar[str]
    model: ClassVar[type[Model]]
    dictionary_settings: ClassVar[tuple[str, ...]] = ()  # Those that reused dictionaries fix

    @abstractmethod
    def front_end(self) -> FrontEnd:
        """The features that these settings call for."""

    @abstractmethod
    def train(self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None) -> Model:
        """Learn from ``train_set`` alone, but for the dictionaries that ``reuse`` may give."""

    def can_reuse(self, model: Model) -> bool:
        """Whether this method can take its dictionaries from a model."""
        return False

    def fit(
        self, train_set: TrainSet, seed: int | np.random.Generator, reuse: Model | None = None
    ) -> Model:
        """Train a model, and record in it how that was done."""
        with single_blas_thread():
            model = self.train(train_set, np.random.default_rng(seed), reuse)
        return replace(model, info=self.describe(train_set.summary(), reuse) | model.info)

    def describe(self, data: dict[str, Any], reuse: Model | None) -> dict[str, Any]:
        """A model's ``info``. The name and the terms of a reused model carry over."""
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

        If it can reuse a model, it takes the settings that its dictionaries were learned with.
        """
        for name in settings:
            if name not in cls.setting_names():
                known = ", ".join(cls.setting_names()) or "none"
                raise InputError(f"{cls.name} has no setting {name!r}; its settings are: {known}")
        hints = typing.get_type_hints(cls)
        method = cls(**{name: _convert(name, hints[name], x) for name, x in settings.items()})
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


def _convert(name: str, kind: Any, value: Any) -> Any:
    if type(None) in typing.get_args(kind):
        if value is None or (isinstance(value, str) and value == "auto"):
            return None
        kind = typing.get_args(kind)[0]
    if typing.get_origin(kind) is Literal:
        check_choice(name, value, typing.get_args(kind))
        return value
    if kind is bool:
        if str(value).lower() not in _WORDS:
            raise InputError(f"{name} must be true or false, not {short_repr(value)}")
        return _WORDS[str(value).lower()]
    if isinstance(value, str):
        with suppress(ValueError):  # The check below words the error.
            value = kind(value)
    if name.endswith("alpha") and check_number(name, value) == 0:
        raise InputError(f"{name} must be above 0, or the codes would not be sparse")
    if kind is not int:
        return check_number(name, value)
    return check_count(
        name, value, _MAX_ATOMS if name.endswith(("components", "words")) else math.inf
    )
