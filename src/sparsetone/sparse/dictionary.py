"""A learned dictionary in the form that models store, and its atoms in a form for display."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.problems import Lasso

if TYPE_CHECKING:
    from sparsetone.sparse.coder import Coder

TOP_ATOMS = 8
"""The number of top atoms that a model lists."""


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Atoms, the lasso that codes with them, and the objective at each step of learning."""

    atoms: Array
    alpha: float
    history: Array
    tol: float | None = None
    atom_classes: Array | None = None  # Each atom's class number, in a label-consistent dictionary

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Return the dictionary of a fitted dictionary estimator."""
        classes = getattr(estimator, "atom_classes_", None)
        atoms, alpha = estimator.components_, estimator.alpha_
        return cls(atoms, alpha, estimator.history_, atom_classes=classes)

    def __call__(self, rows: Array) -> Array:
        """Return the codes of ``rows``."""
        return self._coder(rows)

    @cached_property
    def _coder(self) -> Coder:
        from sparsetone.sparse.coder import Coder

        dtype = np.promote_types(self.atoms.dtype, np.float32)
        return Coder(self.atoms.astype(dtype), Lasso(self.alpha, tol=self.tol), dtype)


@dataclass(frozen=True, eq=False)
class Atoms:
    """One dictionary's atoms, reshaped for display, with labelled axes.

    Attributes
    ----------
    name : str
        The view or layer.
    about : str
        What an atom is, in a sentence.
    values : ndarray of shape (n_atoms, ...)
        A picture or a curve for each atom.
    axes : dict of str to ndarray
        For each further dimension of ``values``, its label and its coordinates or names. Where an
        atom is used at several band positions, the frequencies have a row for each.
    history : ndarray
        The objective at each step of learning.
    history_axes : tuple of str
        Axis labels for ``history``: the name of a step, and the name of the objective.

    Examples
    --------
    >>> timbre = st.TrackEmbedder(reuse="starter").fit([]).atoms_["timbre"]
    >>> timbre.values.shape, list(timbre.axes)
    ((512, 64, 8), ['frequency (Hz)', 'time (ms)'])
    """

    name: str
    about: str
    values: Array
    axes: dict[str, Array]
    history: Array
    history_axes: tuple[str, str] = "mini-batch", "mean objective"


class AtomChoice(NamedTuple):
    """One atom of a model, with the weight that the model gives it."""

    dictionary: int  # The index of the dictionary within the model
    atom: int  # The index of the atom within that dictionary
    weight: float
    sign: int = 1  # The sign of the codes that the weight applies to
    position: int = 0  # The index of the band position at which the atom is used
