"""Random generators from a user's ``random_state``."""

from collections.abc import Callable
from numbers import Integral

import numpy as np

from sparsetone.errors import InputError, as_input_error, short_repr

Seed = int | np.random.RandomState | np.random.Generator | None


def make_rng(random_state: Seed) -> np.random.Generator:
    """Return a Generator for ``random_state``, following scikit-learn's conventions.

    A Generator is returned unchanged. Any other value is used to seed a new one.
    """
    from sklearn.utils import check_random_state

    if isinstance(random_state, np.random.Generator):
        return random_state
    with as_input_error("random_state"):
        legacy = check_random_state(random_state)
    return np.random.default_rng(draw_seed(legacy))


def check_seed(seed: object) -> int:
    """Return ``seed`` as an int. Raise InputError unless it is a whole number, 0 or more."""
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"random_state must be a whole number, 0 or more, not {short_repr(seed)}")
    return int(seed)


def draw_seed(rng: np.random.Generator | np.random.RandomState) -> int:
    """Draw a random seed for another generator."""
    return int(rng.integers(2**31) if isinstance(rng, np.random.Generator) else rng.randint(2**31))


def rng_for_each(rng: np.random.Generator) -> Callable[[int], np.random.Generator]:
    """Return a function that gives an independent generator for each index.

    Each track can then have a fixed random stream, whatever order threads process the tracks in.
    """
    seed = draw_seed(rng)
    return lambda index: np.random.default_rng([seed, index])
