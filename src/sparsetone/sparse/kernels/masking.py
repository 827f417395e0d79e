"""Rows with missing values. Each has a Gram matrix of its own, which is made as it is needed."""

from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline
from sparsetone.sparse.kernels.rows import subtract_rows
from sparsetone.sparse.kernels.simd import lanes, load, store


class Mask(NamedTuple):
    """Which features each row has. Kernels that get None in its place compile without it."""

    observed: Array  # (n_rows, n_features)
    rescales: Array  # (n_rows, width): what makes each atom a unit one again on those features
    atoms: Array  # (width, n_features)
    columns: Array  # Their transpose
    features: Array  # Scratch: the present row's observed ones, and a weight for each
    weights: Array
    known: Array  # Which rows of the Gram matrix hold for the present row
    present: Array  # That row, and its number of features


def make_mask(observed: Array, rescales: Array, atoms: Array, columns: Array) -> Mask:
    features, weights = np.empty(len(columns) + 1, np.uint32), np.empty(len(columns), atoms.dtype)
    scratch = features, weights, np.empty(len(atoms), np.bool_), np.empty(2, np.intp)
    return Mask(observed, rescales, atoms, columns, *scratch)


@inline
def turn_to(mask: Mask | None, row: int) -> None:
    if mask is not None:
        count = 0
        for feature in range(mask.observed.shape[1]):
            mask.features[count] = feature
            count += mask.observed[row, feature]
        mask.present[0], mask.present[1] = row, count
        mask.known[:] = False


@inline
def rescale(mask: Mask | None, atom: int) -> float:
    if mask is None:
        return 1.0
    return float(mask.rescales[mask.present[0], atom])


@inline
def need_gram_row(mask: Mask | None, gram: Array, atom: int) -> None:
    if mask is not None and not mask.known[atom]:
        rescales, count, out = mask.rescales[mask.present[0]], mask.present[1], gram[atom]
        for i in range(count):
            mask.weights[i] = -rescales[atom] * mask.atoms[atom, mask.features[i]]
        subtract_rows(out, rescales, 0.0, mask.columns, mask.features, mask.weights, count)
        for at in range(0, len(out), lanes(out)):
            store(out, at, load(out, at) * load(rescales, at))
        out[atom], mask.known[atom] = 1, True
