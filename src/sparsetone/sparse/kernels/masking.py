"""Support for rows with missing values.

Each such row has a different Gram matrix, because only the observed features count. A row of that
matrix is computed when its atom is first used.
"""

from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline
from sparsetone.sparse.kernels.rows import subtract_rows
from sparsetone.sparse.kernels.simd import lanes, load, store


class Mask(NamedTuple):
    """The observed features of each row. Kernels that get None compile without mask support."""

    observed: Array  # (n_rows, n_features)
    scales: Array  # (n_rows, n_padded_atoms): 1 / each atom's length on the observed features
    atoms: Array  # (n_padded_atoms, n_features): the unit atoms
    columns: Array  # The transpose of atoms
    features: Array  # Scratch: the indices of the current row's observed features
    weights: Array  # Scratch: a weight for each of those features
    gram_ready: Array  # (n_padded_atoms,): which Gram rows are computed for the current row
    current: Array  # (2,): the index of the current row, and its number of observed features


def make_mask(observed: Array, scales: Array, atoms: Array, columns: Array) -> Mask:
    """Return a mask with new scratch arrays."""
    return Mask(
        observed,
        scales,
        atoms,
        columns,
        features=np.empty(len(columns) + 1, np.uint32),
        weights=np.empty(len(columns), atoms.dtype),
        gram_ready=np.empty(len(atoms), np.bool_),
        current=np.empty(2, np.intp),
    )


@inline
def select_row(mask: Mask | None, row: int) -> None:
    """Make ``row`` the current row: list its observed features, and mark all Gram rows as stale."""
    if mask is not None:
        n_observed = 0
        for feature in range(mask.observed.shape[1]):
            mask.features[n_observed] = feature
            n_observed += mask.observed[row, feature]
        mask.current[0], mask.current[1] = row, n_observed
        mask.gram_ready[:] = False


@inline
def mask_scale(mask: Mask | None, atom: int) -> float:
    """Return the factor that gives an atom unit length on the current row's observed features."""
    if mask is None:
        return 1.0
    return float(mask.scales[mask.current[0], atom])


@inline
def ensure_gram_row(mask: Mask | None, gram: Array, atom: int) -> None:
    """Compute ``gram[atom]`` for the current row's observed features, unless that is done."""
    if mask is not None and not mask.gram_ready[atom]:
        scales = mask.scales[mask.current[0]]
        n_observed = mask.current[1]
        out = gram[atom]
        for i in range(n_observed):
            mask.weights[i] = -scales[atom] * mask.atoms[atom, mask.features[i]]
        subtract_rows(out, scales, 0.0, mask.columns, mask.features, mask.weights, n_observed)
        for offset in range(0, len(out), lanes(out)):
            store(out, offset, load(out, offset) * load(scales, offset))
        out[atom] = 1
        mask.gram_ready[atom] = True
