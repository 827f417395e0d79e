"""Reading and writing model files, including the starter models that ship in the package."""

import os
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from sparsetone import __version__
from sparsetone.arrays import Array
from sparsetone.errors import InputError, check_path, short_repr
from sparsetone.models.base import Model, Origin
from sparsetone.models.migrations import MIGRATIONS
from sparsetone.models.registry import find_method
from sparsetone.storage import model_file
from sparsetone.storage.atomic import check_writable, replacing
from sparsetone.storage.records import pack, unpack
from sparsetone.tasks import TASKS, Task

PathLike = str | os.PathLike[str]


def model_to_bytes(model: Model) -> bytes:
    """Return the content of the model's file."""
    arrays: dict[str, Array] = {}
    header = {
        "task": model.task,
        "method": model.method,
        "key": model.key,
        "written_by": __version__,
        "model": pack(model, arrays),
    }
    return model_file.to_bytes(header, arrays)


def model_from_bytes(content: bytes, name: str) -> Model:
    """Build a model from a file's content. A file of an older format is migrated first."""
    version, header, arrays = model_file.from_bytes(content, name)
    try:
        for step in range(version, model_file.FORMAT_VERSION):
            MIGRATIONS[step](header, arrays)
        model_class = find_method(header["task"], header["method"]).model
        model = unpack(model_class, header["model"], arrays)
        object.__setattr__(model, "origin", Origin(os.path.basename(name), header["key"], version))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} holds a kind of model that this Sparsetone does not know"
        ) from error
    return model


def save_model(model: Model, path: PathLike) -> None:
    """Write a model, leaving any old file intact until the new one is complete."""
    check_path("path", path)
    check_writable(path)
    content = model_to_bytes(model)
    with replacing(path) as file:
        file.write(content)


def read_model(path: PathLike) -> Model:
    """Read a model file. A name such as ``starter:genre`` reads that starter model."""
    check_path("a model file", path)
    prefix, _, task = os.fspath(path).partition(":")
    if prefix == "starter" and task in TASKS:
        content = files("sparsetone").joinpath("starters", f"{task}.safetensors").read_bytes()
    else:
        content = model_file.read_bytes(path)
    return model_from_bytes(content, os.fspath(path))


def starter(task: Task) -> Model:
    """Return the model that ships in the package for a task."""
    return read_model(f"starter:{task}")


def as_model(source: Any, task: Task | None = None) -> Model:
    """Return the model for a path, a fitted estimator or a model.

    If ``task`` is set, the word ``starter`` means that task's starter model.
    """
    if isinstance(source, str | os.PathLike):
        if task and source == "starter":
            return starter(task)
        return read_model(source)
    model = getattr(source, "model_", source)
    if not isinstance(model, Model):
        raise InputError(f"a model is a file or a fitted estimator, not {short_repr(source)}")
    return model


def reused_model(source: Any) -> Model | None:
    """Return the model that a ``reuse`` argument names, or None.

    All starters have the same embedder. ``starter`` means the similarity one, which also has tags.
    """
    return None if source is None else as_model(source, Task.similarity)


def by_task(models: Iterable[Model]) -> dict[Task, Model]:
    """Return the models by their task. Refuse two models for the same task."""
    models_by_task: dict[Task, Model] = {}
    for model in models:
        if not isinstance(model.task, Task):
            raise InputError("an embedder makes no predictions; use it with --reuse")
        if models_by_task.setdefault(model.task, model) is not model:
            raise InputError(f"two {model.task} models were given; use one for each task")
    return models_by_task
