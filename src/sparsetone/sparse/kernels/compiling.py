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

runtime_int = cast(Callable[[int], int], np.intp)
"""Makes a constant a plain integer. Numba would otherwise compile a callee for each constant."""
unsigned = cast(Callable[[int], int], np.uintp)
"""Makes an index unsigned, so that Numba leaves out its check for negative indices."""

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on first use, and cache the machine code on disk.

    A kernel cannot allocate memory, and it releases the GIL.
    """
    dispatcher = numba.njit(**_OPTIONS)(function)
    # Numba raises RuntimeError if it finds no cache folder that it can write to.
    with suppress(RuntimeError):
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a helper function that is inlined into the kernels that call it.

    A real call would have to pass the workspace, which costs as much as a short loop.
    """
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, with two changes for which Numba has no public option.

    A change to any file in the kernel's folder invalidates the entry, where Numba checks only the
    file that defines the kernel. And a damaged entry is compiled again, where Numba raises an
    error.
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
            _log_compiling()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # A full disk or a damaged index only costs time.
            super().save_overload(sig, data)


@functools.cache
def _hash_sources(folder: Path) -> str:
    """Return a hash of the Python files in a folder, which hold all that a kernel can inline."""
    paths = sorted(folder.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@functools.cache
def _log_compiling() -> None:
    """Tell the user, once in each process, that kernels are being compiled."""
    logging.getLogger("sparsetone").warning("Compiling kernels; this happens only once.")
