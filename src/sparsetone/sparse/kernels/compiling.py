"""Compiling kernels with Numba, and keeping their machine code on disk."""

import functools
import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

variable = cast(Callable[[int], int], np.intp)
"""Hides an integer constant from Numba, which would compile each callee again just for it."""
unsigned = cast(Callable[[int], int], np.uintp)
"""Spares an index Numba's test for counting from the end."""

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. A kernel allocates nothing and holds no GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's can be written to.
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A part of a kernel. Inlined, since passing a workspace costs as much as a short loop."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, which by itself watches only a kernel's own file and fails on a torn entry.

    Numba has no public way to change either.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _hash_sources(Path(function.__code__.co_filename).parent)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            compiled = super().load_overload(sig, target_context)
        except Exception:  # Damaged bytes can fail to unpickle in any way.
            compiled = None
            with suppress(OSError):
                self.flush()
        if compiled is None:
            _explain_the_pause()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # A full disk or a damaged index only costs time.
            super().save_overload(sig, data)


@functools.cache
def _hash_sources(folder: Path) -> str:
    """A hash of all that a kernel can inline: the files in its folder."""
    paths = sorted(folder.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@functools.cache
def _explain_the_pause() -> None:
    logging.getLogger("sparsetone").warning("Compiling kernels; this happens only once.")
