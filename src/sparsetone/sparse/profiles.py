"""How much each class uses each atom: the data behind the thesis's Figures 7 to 9."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetone.arrays import Array


@dataclass(frozen=True)
class Profiles:
    """How much each class uses each atom.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    activations : ndarray of shape (n_classes, n_atoms)
        The mean absolute code of each atom in each class.
    atom_classes : ndarray of shape (n_atoms,)
        The class that each atom belongs to, if the dictionary is label-consistent.
    own_shares : ndarray of shape (n_atoms,)
        The fraction of each atom's activation that comes from the atom's class. Without
        ``atom_classes``, the class that uses the atom most is taken.

    Examples
    --------
    >>> st.Profiles(np.array(["a", "b"]), np.array([[3.0], [1.0]])).own_shares
    array([0.75])
    """

    classes: Array
    activations: Array
    atom_classes: Array | None = None

    @classmethod
    def of(cls, codes: Array, labels: Array, atom_classes: Array | None = None) -> Self:
        """Return the profiles of ``codes``, given the class label of each row."""
        classes = np.unique(labels)
        means = np.array([np.abs(codes[labels == label]).mean(axis=0) for label in classes])
        return cls(classes, means, atom_classes)

    @property
    def own_shares(self) -> Array:
        """The fraction of each atom's activation in its class, or else in its top class."""
        if self.atom_classes is None:
            in_class = self.activations.max(axis=0)
        else:
            is_atom_class = self.classes[:, None] == self.atom_classes
            in_class = (self.activations * is_atom_class).sum(axis=0)
        totals = self.activations.sum(axis=0)
        shares: Array = in_class / np.where(totals > 0, totals, 1)
        return shares
