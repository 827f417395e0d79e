"""A model as one safetensors file: arrays, plus JSON metadata with a version and a checksum."""

import json
import os
from pathlib import Path
from typing import Any

import safetensors.numpy

from sparsetone.arrays import Array
from sparsetone.errors import InputError, check_format
from sparsetone.storage.records import digest

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 512 * 2**20


def to_bytes(header: dict[str, Any], arrays: dict[str, Array]) -> bytes:
    """Return the content of a model file with this header and these arrays."""
    metadata = {"format_version": FORMAT_VERSION, "checksum": digest(header, arrays), **header}
    content = safetensors.numpy.save(arrays, {"sparsetone": json.dumps(metadata)})
    if len(content) > MAX_MODEL_BYTES:
        raise InputError(f"the model is larger than the limit of {MAX_MODEL_BYTES >> 20} MiB")
    return content


def from_bytes(content: bytes, name: str) -> tuple[int, dict[str, Any], dict[str, Array]]:
    """Return the format version, header and arrays in the content of a model file.

    Raise InputError, with a message that starts with ``name``, if the content is not a valid model.
    """
    try:
        # A safetensors file starts with the length of its JSON header, in 8 bytes.
        length = int.from_bytes(content[:8], "little")
        metadata = json.loads(content[8 : 8 + length])["__metadata__"]
        header = json.loads(metadata["sparsetone"])
        version, checksum = header.pop("format_version"), header.pop("checksum")
        check_format(name, version, FORMAT_VERSION)
        arrays = safetensors.numpy.load(content)
    except InputError:
        raise
    except Exception as error:  # The parsers can raise many kinds of error for other files.
        raise InputError(f"{name} is not a Sparsetone model, or is cut short") from error
    if digest(header, arrays) != checksum:
        raise InputError(f"{name} is damaged: its checksum does not match")
    return version, header, arrays


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return a model file's content. Raise InputError if it is missing or too large."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model file")
    if Path(path).stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path} is larger than a model's limit of {MAX_MODEL_BYTES >> 20} MiB")
    return Path(path).read_bytes()
