"""Errors whose message is meant for the user: one line that names the cause."""

import math
import os
import reprlib
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class InputError(ValueError):
    """A file, label or setting cannot be used. Its message is one line that names the cause.

    Examples
    --------
    >>> st.load("nowhere")
    Traceback (most recent call last):
    sparsetone.errors.InputError: nowhere: no such model file
    """


class InputTypeError(InputError, TypeError):
    """Input of the wrong type. scikit-learn's conventions ask for a ``TypeError`` here."""


class TrackError(InputError):
    """One track cannot be analysed. Work on other tracks can go on.

    Attributes
    ----------
    transient : bool
        True if the cause may be a temporary problem of the machine, so a retry may succeed.

    Examples
    --------
    >>> st.load("starter:genre").predict([(np.zeros(44_100), 22_050)])
    Traceback (most recent call last):
    sparsetone.errors.TrackError: track 0: the audio is silent
    """

    transient = False


class UnreachableError(TrackError):
    """The operating system could not read a track's file. A later attempt may succeed."""

    transient = True


def one_line(error: BaseException) -> str:
    """Return a one-line message for any exception."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, ValueError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.splitlines())


@contextmanager
def as_input_error(name: str) -> Iterator[None]:
    """Turn another library's error about the argument ``name`` into a one-line InputError."""
    try:
        yield
    except InputError:
        raise
    except (OverflowError, TypeError, ValueError) as error:
        first_line, *other_lines = str(error).splitlines() or [""]
        # The other lines print the whole array, or give advice that is about other estimators.
        advice = [line for line in other_lines if line.startswith("Reshape your data")]
        error_class = InputTypeError if isinstance(error, TypeError) else InputError
        cause = textwrap.shorten(
            ". ".join([first_line.rstrip(":"), *advice]), 250, placeholder="..."
        )
        raise error_class(f"{name} cannot be used: {cause}") from error


def short_repr(value: object) -> str:
    """Return a short, one-line form of a value, for use in a message."""
    if isinstance(value, str):
        return repr(value)
    return " ".join(reprlib.repr(value).split())


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Raise InputError unless ``value`` is one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {short_repr(value)}")


def check_flag(name: str, value: object) -> bool:
    """Return ``value`` as a bool. Raise InputError unless it is True, False, 1 or 0."""
    if getattr(value, "ndim", 0) or value not in (0, 1):
        raise InputError(f"{name} must be True or False, not {short_repr(value)}")
    return bool(value)


def check_jobs(n_jobs: object) -> None:
    """Raise InputError unless ``n_jobs`` is None or a whole number other than 0."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(
            f"n_jobs must be None or a whole number other than 0, not {short_repr(n_jobs)}"
        )


def check_path(name: str, value: object) -> None:
    """Raise InputError unless ``value`` is a string or path object that can name a file."""
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str) or "\0" in path:
        raise InputError(f"{name} must be a path, not {short_repr(value)}")


def check_number(name: str, value: object) -> float:
    """Return ``value`` as a float. Raise InputError unless it is finite and not negative."""
    if not isinstance(value, Real) or not _is_finite(value) or float(value) < 0:
        raise InputError(f"{name} must be a finite number, 0 or more, not {short_repr(value)}")
    return float(value)


def _is_finite(value: Real) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # The value is an int that is too large for a float.
        return False


def check_count(name: str, value: object, maximum: float = math.inf) -> int:
    """Return ``value`` as an int. Raise InputError unless it is from 1 to ``maximum``."""
    if not isinstance(value, Integral) or not 1 <= int(value) <= maximum:
        allowed = "1 or more" if maximum == math.inf else f"from 1 to {maximum:,}"
        raise InputError(f"{name} must be a whole number, {allowed}, not {short_repr(value)}")
    return int(value)


def check_format(name: object, version: object, latest: int) -> None:
    """Raise InputError unless the format version of the file ``name`` is from 1 to ``latest``."""
    if version not in range(1, latest + 1):
        raise InputError(
            f"{name} has format version {version}, and this Sparsetone reads version "
            f"{latest}: upgrade Sparsetone"
        )
