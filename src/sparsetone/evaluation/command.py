"""The command that repeats an evaluation, from any folder."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

from sparsetone.models.files import PathLike
from sparsetone.tasks import Task


def as_command(
    task: Task,
    sources: Sequence[PathLike],
    methods: Sequence[str],
    settings: Mapping[str, Any],
    models: Mapping[str, Any],
    options: Mapping[str, object],
) -> str | None:
    """Return the ``sparsetone evaluate`` command for these arguments, with absolute paths.

    Return None if a model is a Python object, since a command can only name files.
    """
    words = ["sparsetone", "evaluate", str(task), *map(os.path.abspath, sources)]
    for name in methods:
        words += ["--method", name]
    for name, value in settings.items():
        text = "auto" if value is None else value
        words += ["--set", f"{name}={text}"]
    for name, model in models.items():
        if isinstance(model, str | os.PathLike):
            is_starter = os.fspath(model).partition(":")[0] == "starter"
            words += [f"--{name}", os.fspath(model) if is_starter else os.path.abspath(model)]
        elif model is not None:
            return None
    for name, value in options.items():
        if value is True:
            words.append(f"--{name}")
        elif value is not False:
            words += [f"--{name}", str(value)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
