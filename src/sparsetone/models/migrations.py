"""Bringing the header of a model file of an earlier format up to today's."""

from collections.abc import Callable
from typing import Any

from sparsetone.arrays import Array
from sparsetone.storage.records import digest

Header = dict[str, Any]


def _from_version_1(header: Header, arrays: dict[str, Array]) -> None:
    task, method, model = header["task"], header["method"], header["model"]
    # Version 1 stored no key, but hashed the names of Python's classes. Libraries hold such keys.
    papers = {"genre": "VotingModel", "emotion": "BlockModel", "similarity": "PairModel"}
    name = f"Multiscale{task.title()}" if method == "multiscale" else papers[task]
    header["key"] = digest(["MfccModel" if "machine" in model else name, model], arrays)
    if "sharpness" in model:
        model["temperature"] = 1 / model.pop("sharpness")
    if "readout" in model:
        model["head"] = model.pop("readout")
    if "coder" in model:
        model["embedder"] = {"front_end": model.pop("front_end"), **model.pop("coder")}


MIGRATIONS: dict[int, Callable[[Header, dict[str, Array]], None]] = {1: _from_version_1}
"""For each earlier version, the step to the next."""
