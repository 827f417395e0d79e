"""Migrations that update the header of an older model file to the current format."""

from collections.abc import Callable
from typing import Any

from sparsetone.arrays import Array
from sparsetone.storage.records import digest

Header = dict[str, Any]

_VERSION_1_PAPER_CLASSES = {
    "genre": "VotingModel",
    "emotion": "BlockModel",
    "similarity": "PairModel",
}


def _from_version_1(header: Header, arrays: dict[str, Array]) -> None:
    task, method, model = header["task"], header["method"], header["model"]
    # Version 1 stored no key. It computed one from the model's values and its Python class name.
    # Music libraries hold such keys, so the same key is computed here.
    if "machine" in model:
        class_name = "MfccModel"
    elif method == "multiscale":
        class_name = f"Multiscale{task.title()}"
    else:
        class_name = _VERSION_1_PAPER_CLASSES[task]
    header["key"] = digest([class_name, model], arrays)
    if "sharpness" in model:
        model["temperature"] = 1 / model.pop("sharpness")
    if "readout" in model:
        model["head"] = model.pop("readout")
    if "coder" in model:
        model["embedder"] = {"front_end": model.pop("front_end"), **model.pop("coder")}


MIGRATIONS: dict[int, Callable[[Header, dict[str, Array]], None]] = {1: _from_version_1}
"""For each older version, the function that updates a header in place to the next version."""
