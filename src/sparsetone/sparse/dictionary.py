"""A learned dictionary as a model stores it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sparsetone.arrays import Array

if TYPE_CHECKING:
    from sparsetone.sparse.coder import Coder


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Atoms, the lasso that codes with them, and the objective at each step of learning."""

    atoms: Array
    alpha: float
    history: Array
    tol: float | None = None
    atom_classes: Array | None = None  # For a label-consistent dictionary, by class number

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """The dictionary of one of the engine's fitted estimators."""
        classes = getattr(estimator, "atom_classes_", None)
        return cls(estimator.components_, estimator.alpha, estimator.history_, atom_classes=classes)

    def __call__(self, rows: Array) -> Array:
        """The codes of some rows."""
        return self._coder(rows)

    @cached_property
    def _coder(self) -> "Coder":
        from sparsetone.sparse.coder import Coder, Lasso

        dtype = np.promote_types(self.atoms.dtype, np.float32)
        return Coder(self.atoms.astype(dtype), Lasso(self.alpha, tol=self.tol), dtype)
