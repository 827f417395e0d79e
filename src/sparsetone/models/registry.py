"""The list of each task's methods. The first method of a task is its default."""

from collections.abc import Iterable, Mapping
from typing import Any

from sparsetone.errors import InputError, short_repr
from sparsetone.models import emotion, genre, similarity
from sparsetone.models.base import Method, Model, ModelTask
from sparsetone.models.multiscale import EmbeddingMethod, EmbeddingModel
from sparsetone.papers import lin_2011, mfcc, obrien_2015_emotion, obrien_2015_genre
from sparsetone.tasks import Task

METHODS: dict[Task, list[type[Method]]] = {
    Task.genre: [genre.Multiscale, *obrien_2015_genre.METHODS, mfcc.Mfcc],
    Task.emotion: [emotion.Multiscale, *obrien_2015_emotion.METHODS],
    Task.similarity: [similarity.Multiscale, *lin_2011.METHODS],
}


def find_method(task: ModelTask, name: str) -> type[Method]:
    """Return the method with this name, or raise an error that lists the task's methods."""
    methods = [EmbeddingMethod] if task == EmbeddingModel.task else METHODS[Task(task)]
    for method in methods:
        if isinstance(name, str) and method.name == name:
            return method
    known = ", ".join(method.name for method in methods)
    raise InputError(f"{task} has no method {short_repr(name)}; its methods are: {known}")


def configure_methods(
    task: ModelTask,
    names: Iterable[str],
    settings: Mapping[str, Any] | None,
    reuse: Model | None = None,
) -> list[Method]:
    """Build the named methods. Each setting goes to the methods that have it.

    A setting that no method has is an error, and so is a model that no method can reuse.
    """
    if settings is None:
        settings = {}
    if not isinstance(settings, Mapping):
        raise InputError(f"settings must be a dict, not {short_repr(settings)}")
    method_classes = dict.fromkeys(find_method(task, name) for name in names)
    unknown_names = set(settings)
    for method_class in method_classes:
        unknown_names -= set(method_class.setting_names())
    methods = []
    for method_class in method_classes:
        # The unknown names are passed on too, so that configure reports them.
        passed_names = unknown_names.union(method_class.setting_names())
        method_settings = {name: value for name, value in settings.items() if name in passed_names}
        methods.append(method_class.configure(method_settings, reuse))
    if reuse and not any(method.can_reuse(reuse) for method in methods):
        method_names = " and ".join(method.name for method in methods)
        raise InputError(f"{method_names} cannot reuse the dictionaries of a {reuse.method} model")
    return methods
