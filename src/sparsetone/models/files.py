"""Models to and from files, and the starter models that ship in the package."""

import os
from collections.abc import Iterable
from importlib.resources import files

from sparsetone import __version__
from sparsetone.arrays import Array
from sparsetone.errors import InputError
from sparsetone.models.base import Model
from sparsetone.models.registry import METHODS, find_method
from sparsetone.storage import model_file
from sparsetone.storage.atomic import replacing
from sparsetone.storage.records import pack, unpack

TASKS = tuple(METHODS)
PathLike = str | os.PathLike[str]


def model_to_bytes(model: Model) -> bytes:
    arrays: dict[str, Array] = {}
    header = {"task": model.task, "method": model.method, "written_by": __version__}
    return model_file.to_bytes({**header, "model": pack(model, arrays)}, arrays)


def model_from_bytes(content: bytes, name: str) -> Model:
    header, arrays = model_file.from_bytes(content, name)
    try:
        return unpack(find_method(header["task"], header["method"]).model, header["model"], arrays)
    except (AttributeError, InputError, KeyError, TypeError) as error:
        raise InputError(
            f"{name} holds a kind of model that this Sparsetone does not know"
        ) from error


def save_model(model: Model, path: PathLike) -> None:
    """Write a model, leaving any old file intact until the new one is complete."""
    content = model_to_bytes(model)
    with replacing(path) as file:
        file.write(content)


def read_model(path: PathLike) -> Model:
    """Read a model file, or the starter that ``starter:genre`` and the like name."""
    prefix, _, task = os.fspath(path).partition(":")
    if prefix == "starter" and task in TASKS:
        content = files("sparsetone").joinpath("starters", f"{task}.safetensors").read_bytes()
    else:
        content = model_file.read_bytes(path)
    return model_from_bytes(content, os.fspath(path))


def by_task(models: Iterable[Model]) -> dict[str, Model]:
    """Models by their task, of which each may have only one."""
    found: dict[str, Model] = {}
    for model in models:
        if found.setdefault(model.task, model) is not model:
            raise InputError(f"two {model.task} models were given; use one for each task")
    return found


def starter(task: str) -> Model:
    """The model that ships in the package for a task."""
    return read_model(f"starter:{task}")


def reused_model(name: PathLike | None, task: str) -> Model | None:
    """The model whose dictionaries a user asks to reuse: a file, or ``starter``."""
    if name is None:
        return None
    return starter(task) if name == "starter" else read_model(name)


def reused_name(name: object, task: str) -> str | None:
    """What a new model records of the one that it reuses: never a folder."""
    if not isinstance(name, str | os.PathLike):
        return None
    return f"starter:{task}" if name == "starter" else os.path.basename(name)
