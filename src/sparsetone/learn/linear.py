"""Two affine maps that models store: a standard scaler and a linear layer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparsetone.arrays import Array


@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises each column with the mean and standard deviation of the training rows."""

    mean: Array
    scale: Array

    @classmethod
    def fit(cls, rows: Array) -> Self:
        """Return the scaler for these rows. A column that is nearly constant is only centred."""
        scale = rows.std(axis=0)
        return cls(rows.mean(axis=0), np.where(scale > 1e-6, scale, 1))

    def __call__(self, rows: Array) -> Array:
        scaled: Array = (rows - self.mean) / self.scale
        return scaled


@dataclass(frozen=True, eq=False)
class Linear:
    """The map ``rows @ weights + intercept``. The weights may be stored as float16."""

    weights: Array
    intercept: Array

    def __call__(self, rows: Array) -> Array:
        values: Array = rows @ self._working_weights + self.intercept
        return values

    @cached_property
    def _working_weights(self) -> Array:
        """The weights in float32 or a wider type."""
        return self.weights.astype(np.promote_types(self.weights.dtype, np.float32), copy=False)
