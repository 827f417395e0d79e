"""Models to and from files, and the starter models that ship in the package."""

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
    arrays: dict[str, Array] = {}
    header = {"task": model.task, "method": model.method, "key": model.key}
    return model_file.to_bytes(
        header | {"written_by": __version__, "model": pack(model, arrays)}, arrays
    )


def model_from_bytes(content: bytes, name: str) -> Model:
    """Today's kind of model, from a file of any format up to today's."""
    version, header, arrays = model_file.from_bytes(content, name)
    try:
        for step in range(version, model_file.FORMAT_VERSION):
            MIGRATIONS[step](header, arrays)
        model = unpack(find_method(header["task"], header["method"]).model, header["model"], arrays)
        object.__setattr__(model, "origin", Origin(os.path.basename(name), header["key"], version))
    except (AttributeError, InputError, KeyError, TypeError) as error:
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
    """Read a model file, or the starter that ``starter:genre`` and the like name."""
    check_path("a model file", path)
    prefix, _, task = os.fspath(path).partition(":")
    if prefix == "starter" and task in TASKS:
        content = files("sparsetone").joinpath("starters", f"{task}.safetensors").read_bytes()
    else:
        content = model_file.read_bytes(path)
    return model_from_bytes(content, os.fspath(path))


def starter(task: str) -> Model:
    """The model that ships in the package for a task."""
    return read_model(f"starter:{task}")


def as_model(given: Any, task: str | None = None) -> Model:
    """The model that a user means: a file, a fitted estimator or, for a task, ``starter``."""
    if isinstance(given, str | os.PathLike):
        if task and given == "starter":
            return starter(task)
        return read_model(given)
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise InputError(f"a model is a file or a fitted estimator, not {short_repr(given)}")
    return model


def reused_model(given: Any) -> Model | None:
    """The model to build on. Of the starters, which share an embedder, similarity has the tags."""
    return None if given is None else as_model(given, Task.similarity)


def by_task(models: Iterable[Model]) -> dict[str, Model]:
    """Models by their task, of which each may have only one."""
    found: dict[str, Model] = {}
    for model in models:
        if model.task not in TASKS:
            raise InputError("an embedder has no answers to give; use it with --reuse")
        if found.setdefault(model.task, model) is not model:
            raise InputError(f"two {model.task} models were given; use one for each task")
    return found
