"""Frozen dataclasses as JSON plus named arrays, and back. Nothing is pickled.

A record's fields hold arrays, JSON values, other records, or tuples of these. Unpacking follows
the type annotations of the class that the caller names, so a file cannot choose what is built.
"""

import dataclasses
import hashlib
import json
import types
import typing
from typing import Any, TypeVar

import numpy as np

from sparsetone.arrays import Array

Record = TypeVar("Record")


def pack(value: Any, arrays: dict[str, Array], name: str = "") -> Any:
    """Return a value as JSON data. Each array goes into ``arrays``, and leaves its name behind."""
    if isinstance(value, np.ndarray):
        arrays[name] = np.ascontiguousarray(value)
        return name
    if dataclasses.is_dataclass(value):
        return {
            field.name: pack(getattr(value, field.name), arrays, f"{name}.{field.name}".lstrip("."))
            for field in dataclasses.fields(value)
            if field.init
        }
    if isinstance(value, tuple):
        return [pack(item, arrays, f"{name}.{index}") for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def unpack(kind: type[Record], data: Any, arrays: dict[str, Array]) -> Record:
    """Rebuild a record of class ``kind`` from what :func:`pack` made of it."""
    return typing.cast(Record, _unpack(kind, data, arrays))


def _unpack(kind: Any, data: Any, arrays: dict[str, Array]) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Array or kind == Array:
        return arrays[data]
    if origin in (types.UnionType, typing.Union) and type(None) in arguments:
        return None if data is None else _unpack(arguments[0], data, arrays)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        return kind(**{name: _unpack(hints[name], item, arrays) for name, item in data.items()})
    if origin is tuple:
        return tuple(_unpack(arguments[0], item, arrays) for item in data)
    return data


def digest(data: Any, arrays: dict[str, Array]) -> str:
    """A hash of packed content."""
    summary = hashlib.sha256(json.dumps(data, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        summary.update(f"{name}{array.dtype}{array.shape}".encode())
        summary.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return summary.hexdigest()[:32]


def identity(record: Any, kind: str = "") -> str:
    """A hash of a record's values in their order. No name of a class or field goes into it."""

    def values(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return digest(None, {"": value})
        if dataclasses.is_dataclass(value):
            value = tuple(getattr(value, f.name) for f in dataclasses.fields(value) if f.init)
        return list(map(values, value)) if isinstance(value, tuple) else pack(value, {})

    return digest([kind, values(record)], {})
