"""From a user's ``random_state`` to generators."""

from collections.abc import Callable
from numbers import Integral

import numpy as np

from sparsetone.errors import InputError, as_input_error, short_repr

Seed = int | np.random.RandomState | np.random.Generator | None


def make_rng(random_state: Seed) -> np.random.Generator:
    """A generator as it is, and otherwise one drawn as scikit-learn's conventions ask."""
    from sklearn.utils import check_random_state

    if isinstance(random_state, np.random.Generator):
        return random_state
    with as_input_error("random_state"):
        legacy = check_random_state(random_state)
    return np.random.default_rng(draw_seed(legacy))


def check_seed(seed: object) -> int:
    """Return a whole number that can seed a generator, or refuse it."""
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"random_state must be a whole number, 0 or more, not {short_repr(seed)}")
    return int(seed)


def draw_seed(rng: np.random.Generator | np.random.RandomState) -> int:
    return int(rng.integers(2**31) if isinstance(rng, np.random.Generator) else rng.randint(2**31))


def rng_for_each(rng: np.random.Generator) -> Callable[[int], np.random.Generator]:
    """A generator for each number, so that threads may take the tracks in any order."""
    seed = draw_seed(rng)
    return lambda index: np.random.default_rng([seed, index])
