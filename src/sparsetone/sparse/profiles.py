"""How much each class uses each atom: the data behind the thesis's Figures 7 to 9."""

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
        Each atom's own class, if the dictionary is label-consistent.
    own_shares : ndarray of shape (n_atoms,)
        Each atom's share of activation in its own class or, if it has none, its strongest.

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
        """The profiles of some rows' codes."""
        classes = np.unique(labels)
        means = np.array([np.abs(codes[labels == label]).mean(axis=0) for label in classes])
        return cls(classes, means, atom_classes)

    @property
    def own_shares(self) -> Array:
        """Each atom's share of activation in its own class or, if it has none, its strongest."""
        if self.atom_classes is None:
            own = self.activations.max(axis=0)
        else:
            own = (self.activations * (self.classes[:, None] == self.atom_classes)).sum(axis=0)
        totals = self.activations.sum(axis=0)
        shares: Array = own / np.where(totals > 0, totals, 1)
        return shares
