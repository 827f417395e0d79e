"""Converting *records* (frozen dataclasses) to JSON plus named arrays, and back, without pickle.

A record's fields hold arrays, JSON values, other records, or tuples of these. Unpacking follows the
type annotations of the class that the caller names, so a file cannot choose which classes are
created.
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
    """Return ``value`` as JSON data. Each array is added to ``arrays`` and replaced by its name.

    An array's name is its dotted path within the record, and ``name`` is the path of ``value``.
    """
    if isinstance(value, np.ndarray):
        arrays[name] = np.ascontiguousarray(value)
        return name
    if dataclasses.is_dataclass(value):
        return {
            field_name: pack(item, arrays, f"{name}.{field_name}".lstrip("."))
            for field_name, item in _stored_fields(value).items()
        }
    if isinstance(value, tuple):
        return [pack(item, arrays, f"{name}.{index}") for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _stored_fields(record: Any) -> dict[str, Any]:
    """Return the fields that the record's constructor takes, by name and in order."""
    fields = dataclasses.fields(record)
    return {field.name: getattr(record, field.name) for field in fields if field.init}


def unpack(kind: type[Record], data: Any, arrays: dict[str, Array]) -> Record:
    """Rebuild a record of class ``kind`` from the result of :func:`pack`."""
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
    """Return a hash of JSON data and named arrays."""
    hasher = hashlib.sha256(json.dumps(data, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        hasher.update(f"{name}{array.dtype}{array.shape}".encode())
        hasher.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return hasher.hexdigest()[:32]


def identity(record: Any, kind: str = "") -> str:
    """Return a hash of ``kind`` and of a record's values, in the order of its fields.

    Class and field names are not hashed, so renaming them does not change the result.
    """

    def without_names(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return digest(None, {"": value})
        if dataclasses.is_dataclass(value):
            value = tuple(_stored_fields(value).values())
        if isinstance(value, tuple):
            return [without_names(item) for item in value]
        return pack(value, {})

    return digest([kind, without_names(record)], {})
