"""The two affine maps that models are finished with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparsetone.arrays import Array


@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises columns as in the training rows."""

    mean: Array
    scale: Array

    @classmethod
    def fit(cls, rows: Array) -> Self:
        scale = rows.std(axis=0)
        return cls(rows.mean(axis=0), np.where(scale > 1e-6, scale, 1))

    def __call__(self, rows: Array) -> Array:
        scaled: Array = (rows - self.mean) / self.scale
        return scaled


@dataclass(frozen=True, eq=False)
class Linear:
    """``rows @ weights + intercept``. The weights may be stored in half precision."""

    weights: Array
    intercept: Array

    def __call__(self, rows: Array) -> Array:
        values: Array = rows @ self._wide + self.intercept
        return values

    @cached_property
    def _wide(self) -> Array:
        return self.weights.astype(np.promote_types(self.weights.dtype, np.float32), copy=False)
