"""The command that repeats an evaluation, from any folder."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

from sparsetone.models.files import PathLike


def as_command(
    task: str,
    sources: Sequence[PathLike],
    methods: Sequence[str],
    settings: Mapping[str, Any],
    models: Mapping[str, Any],
    options: Mapping[str, object],
) -> str | None:
    """None if a model was given as an object, which no command can name."""
    words = ["sparsetone", "evaluate", str(task), *map(os.path.abspath, sources)]
    words += (word for name in methods for word in ("--method", name))
    for name, value in settings.items():
        words += "--set", f"{name}={'auto' if value is None else value}"
    for name, model in models.items():
        if isinstance(model, str | os.PathLike):
            is_starter = os.fspath(model).partition(":")[0] == "starter"
            words += f"--{name}", os.fspath(model) if is_starter else os.path.abspath(model)
        elif model is not None:
            return None
    for name, value in options.items():
        words += [f"--{name}"] * value if isinstance(value, bool) else [f"--{name}", str(value)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
