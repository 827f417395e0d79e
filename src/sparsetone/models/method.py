"""What every method is: a frozen record of settings that can train a model."""

import dataclasses
import math
import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError, check_count, check_number
from sparsetone.models.base import FrontEnd, Model

if typing.TYPE_CHECKING:
    from sparsetone.pipeline.train_set import Corpus

_MAX_ATOMS = 4096
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Training:
    """All that a method may learn from. Inner folds never split one of the ``groups``."""

    corpus: "Corpus"
    examples: list[Example]
    groups: Array
    front_end: FrontEnd
    rng: np.random.Generator
    reuse: Model | None = None  # A model whose dictionaries are taken as they are

    @property
    def n_jobs(self) -> int | None:
        return self.corpus.workers.n_jobs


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
    def train(self, data: Training) -> Model:
        """Fit everything on ``data``, and on nothing else."""

    def can_reuse(self, model: Model) -> bool:
        """Whether this method can take its dictionaries from a model."""
        return False

    @classmethod
    def setting_names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def configure(cls, settings: Mapping[str, Any]) -> Self:
        """Build the method from values, or from their text as typed on a command line."""
        for name in settings:
            if name not in cls.setting_names():
                known = ", ".join(cls.setting_names()) or "none"
                raise InputError(f"{cls.name} has no setting {name!r}; its settings are: {known}")
        hints = typing.get_type_hints(cls)
        return cls(**{name: _convert(name, hints[name], value) for name, value in settings.items()})


def _convert(name: str, kind: Any, value: Any) -> Any:
    if type(None) in typing.get_args(kind):
        if value is None or value == "auto":
            return None
        kind = typing.get_args(kind)[0]
    if typing.get_origin(kind) is Literal:
        if value not in typing.get_args(kind):
            raise InputError(
                f"{name} must be one of {', '.join(typing.get_args(kind))}, not {value!r}"
            )
        return value
    if kind is bool:
        if str(value).lower() not in _WORDS:
            raise InputError(f"{name} must be true or false, not {value!r}")
        return _WORDS[str(value).lower()]
    if isinstance(value, str):
        with suppress(ValueError):  # The check below words the error.
            value = kind(value)
    if name.endswith("alpha") and value == 0:
        raise InputError(f"{name} must be above 0, or the codes would not be sparse")
    if kind is not int:
        return check_number(name, value)
    return check_count(
        name, value, _MAX_ATOMS if name.endswith(("components", "words")) else math.inf
    )
