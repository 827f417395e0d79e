"""Errors whose message is meant for the user: one line that names the cause."""

import math
from numbers import Integral, Real


class InputError(ValueError):
    """A file, label or setting cannot be used. Its message is one line that names the cause.

    Examples
    --------
    >>> st.load("nowhere")
    Traceback (most recent call last):
    sparsetone.errors.InputError: nowhere: no such model file
    """


class TrackError(InputError):
    """One track cannot be analysed. Work on other tracks can go on.

    Attributes
    ----------
    transient : bool
        Whether the fault may lie with the machine, and not with the track.

    Examples
    --------
    >>> st.load("starter:genre").predict([(np.zeros(44_100), 22_050)])
    Traceback (most recent call last):
    sparsetone.errors.TrackError: track 0: the audio is silent
    """

    transient = False


class UnreachableError(TrackError):
    """The system would not hand over a track's bytes, though it might another time."""

    transient = True


def one_line(error: BaseException) -> str:
    """Word any exception as a single line."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, ValueError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}"
    return " ".join(text.splitlines())


def check_number(name: str, value: object) -> float:
    """Return a finite, non-negative number as a float, or refuse it by name."""
    if not isinstance(value, Real) or not math.isfinite(value) or float(value) < 0:
        raise InputError(f"{name} must be a finite number, 0 or more, not {value!r}")
    return float(value)


def check_count(name: str, value: object, most: float = math.inf) -> int:
    """Return a whole number from 1 to ``most``, or refuse it by name."""
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        span = "1 or more" if most == math.inf else f"from 1 to {most:,}"
        raise InputError(f"{name} must be a whole number, {span}, not {value!r}")
    return int(value)


def check_format(name: object, version: object, readable: int) -> None:
    """Refuse a stored file whose format is newer than the latest that can be read."""
    if version not in range(1, readable + 1):
        raise InputError(
            f"{name} has format version {version}, and this Sparsetone reads version "
            f"{readable}: upgrade Sparsetone"
        )
