"""Every task's methods, by name. The first is the default."""

from collections.abc import Iterable, Mapping
from typing import Any

from sparsetone.errors import InputError, short_repr
from sparsetone.models import emotion, genre, similarity
from sparsetone.models.base import Method, Model
from sparsetone.models.multiscale import EmbeddingMethod, EmbeddingModel
from sparsetone.papers import lin_2011, mfcc, obrien_2015_emotion, obrien_2015_genre
from sparsetone.tasks import Task

METHODS: dict[str, list[type[Method]]] = {
    Task.genre: [genre.Multiscale, *obrien_2015_genre.METHODS, mfcc.Mfcc],
    Task.emotion: [emotion.Multiscale, *obrien_2015_emotion.METHODS],
    Task.similarity: [similarity.Multiscale, *lin_2011.METHODS],
}


def find_method(task: str, name: str) -> type[Method]:
    """A task's method, or an error that lists the others."""
    methods = [EmbeddingMethod] if task == EmbeddingModel.task else METHODS[task]
    for method in methods:
        if isinstance(name, str) and method.name == name:
            return method
    known = ", ".join(method.name for method in methods)
    raise InputError(f"{task} has no method {short_repr(name)}; its methods are: {known}")


def configure_methods(
    task: str, names: Iterable[str], settings: Mapping[str, Any] | None, reuse: Model | None = None
) -> list[Method]:
    """Build several methods. Each takes what it can use, and all that is given needs a taker."""
    if settings is None:
        settings = {}
    if not isinstance(settings, Mapping):
        raise InputError(f"settings must be a dict, not {short_repr(settings)}")
    kinds = dict.fromkeys(find_method(task, name) for name in names)
    known = {name for kind in kinds for name in kind.setting_names()}
    methods = [
        kind.configure(
            {k: v for k, v in settings.items() if k in kind.setting_names() or k not in known},
            reuse,
        )
        for kind in kinds
    ]
    if reuse and not any(method.can_reuse(reuse) for method in methods):
        given = " and ".join(method.name for method in methods)
        raise InputError(f"{given} cannot reuse the dictionaries of a {reuse.method} model")
    return methods
