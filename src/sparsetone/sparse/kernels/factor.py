"""The inverse of the active atoms' Gram matrix, updated as atoms are added and removed.

The inverse is stored as ``root.T @ root``, where ``root`` is the inverse of the Cholesky factor. A
linear system is then solved by two matrix-vector products. These vectorise well, unlike triangular
solves. Rounding errors grow only with the square root of the condition number.

A tiny ridge is added to the Gram matrix, so linearly dependent atoms need no special case. A Newton
step on such atoms is just very long, and it stops where the first code reaches zero.

A *slot* is an atom's position in the factor. A *tile* is a 4 x 4 matrix held in one vector.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline, runtime_int, unsigned
from sparsetone.sparse.kernels.padding import VECTOR_BYTES, aligned, padded
from sparsetone.sparse.kernels.reductions import row_totals, squared_norm, totals
from sparsetone.sparse.kernels.simd import (
    first_lanes,
    lanes,
    load,
    load_four,
    load_tile,
    splat,
    store,
    where,
)

_SMALL_DISTANCE = 0.02  # An atom with a smaller squared distance to the others gets more ridge.


class Factor(NamedTuple):
    """The factor of one thread. The caller keeps track of ``size``, the number of filled slots."""

    atoms: Array  # The atom in each slot, unsigned. Unfilled slots also hold a valid atom index.
    root: Array  # The rows of the lower triangular root, one after another
    starts: Array  # The position in root at which each row begins
    panel: Array  # Scratch space for Gram entries
    partial: Array  # Scratch space for the product of the root with a vector or with the panel
    ridge: float


def make_factor(capacity: int, dtype: DTypeLike) -> Factor:
    """Return an empty factor for up to ``capacity`` atoms. Unused memory is never touched.

    The rows of the root are packed one after another, so that a typical root fits in the L1 cache.
    Each row is padded with zeros to a whole number of vectors. Rows are written and read in groups
    of four rows of equal length. In the last group, the rows after ``size`` may hold any finite
    values.
    """
    n_lanes = VECTOR_BYTES // np.dtype(dtype).itemsize
    rows = capacity + 4
    starts = np.zeros(rows + 1, np.intp)
    np.cumsum((np.arange(rows) // n_lanes + 1) * n_lanes, out=starts[1:])
    panel, partial = aligned((2, 4 * padded(rows, dtype)), dtype)
    root = aligned((int(starts[-1]),), dtype)
    ridge = 2e-7 if root.itemsize == 4 else 1e-14
    return Factor(np.zeros(rows, np.uint32), root, starts, panel, partial, ridge)


@inline
def solve(factor: Factor, size: int, rhs: Array, out: Array) -> float:
    """Write ``inverse_gram @ rhs`` to ``out``, and return the dot product of ``rhs`` and ``out``.

    Both arrays are indexed by slot, and their first ``size`` entries count.
    """
    root, starts, partial = factor.root, factor.starts, factor.partial
    n_lanes = lanes(out)
    zero = splat(out, 0)
    for row in range(0, size, 4):  # partial = root @ rhs
        start, length = starts[unsigned(row)], (row // n_lanes + 1) * n_lanes
        a = b = c = d = zero
        for offset in range(0, length, n_lanes):
            rhs_part = where(first_lanes(zero, size - offset), load(rhs, offset), 0)
            a = a + rhs_part * load(root, start + offset)
            b = b + rhs_part * load(root, start + offset + length)
            c = c + rhs_part * load(root, start + offset + 2 * length)
            d = d + rhs_part * load(root, start + offset + 3 * length)
        store(partial, row, totals(a, b, c, d))
    store(partial, size, zero)

    for offset in range(0, size, n_lanes):  # out = partial @ root
        a = zero
        for row in range(offset, size, 4):
            a = a + _combine(partial, row, _load_group(factor, row, offset))
        store(out, offset, a)
    return squared_norm(partial, runtime_int(0), size)


@inline
def _load_group(factor: Factor, row: int, offset: int) -> tuple[Any, Any, Any, Any]:
    """Load one vector from each of four rows of the root, starting at column ``offset``."""
    root, n_lanes = factor.root, lanes(factor.root)
    start, length = factor.starts[unsigned(row)] + offset, (row // n_lanes + 1) * n_lanes
    a, b = load(root, start), load(root, start + length)
    return a, b, load(root, start + 2 * length), load(root, start + 3 * length)


@inline
def _combine(weights: Array, offset: int, group: tuple[Any, Any, Any, Any]) -> Any:
    """Return the sum of four vectors, weighted by ``weights[offset : offset + 4]``."""
    a, b, c, d = group
    sums = weights[unsigned(offset)] * a + weights[unsigned(offset + 1)] * b
    return sums + weights[unsigned(offset + 2)] * c + weights[unsigned(offset + 3)] * d


@inline
def extend(factor: Factor, size: int, count: int, gram: Array) -> float:
    """Add the unit atoms in slots ``size`` to ``count - 1`` by a block Cholesky update.

    The atoms are added four at a time. Return the squared distance of the last atom from the span
    of the atoms before it.
    """
    distance = 1.0
    for first in range(size // 4 * 4, count, 4):
        _gather_gram(factor, first, count - 1, gram)
        _project(factor, first)
        distance = _orthonormalise(factor, first, count - first)
    return distance


@inline
def _gather_gram(factor: Factor, first: int, last: int, gram: Array) -> None:
    """Copy the Gram entries between four new atoms and all atoms so far into the panel.

    Each tile has a row for each new atom, and a column for each of four slots.
    """
    atoms, panel = factor.atoms, factor.panel
    a, b = atoms[first], atoms[min(first + 1, last)]  # A short group repeats its last atom.
    c, d = atoms[min(first + 2, last)], atoms[min(first + 3, last)]
    for group in range(0, first + 4, 4):
        for column in range(4):
            old_atom = atoms[unsigned(group + column)]
            offset = 4 * group + column
            entries = gram[a, old_atom], gram[b, old_atom], gram[c, old_atom], gram[d, old_atom]
            for new in range(4):
                panel[unsigned(offset + 4 * new)] = entries[new]


@inline
def _project(factor: Factor, first: int) -> None:
    """Subtract from four new atoms their projections on the span of the earlier atoms.

    Each remainder is a linear combination of atoms, whose weights are written to the new atom's row
    of the root. The Gram matrix of the four remainders is written to the panel's first tile.
    """
    _, root, starts, panel, partial, _ = factor
    n_lanes = lanes(root)
    zeros = splat(load_tile(panel, 0), 0)
    p = q = r = s = zeros
    for row in range(0, first, 4):  # partial = panel @ root.T, in tiles
        start, length = starts[unsigned(row)], (row // n_lanes + 1) * n_lanes
        a = b = c = d = zeros
        for offset in range(0, row + 4, 4):
            tile = load_tile(panel, 4 * offset)
            a = a + tile * load_four(root, start + offset)
            b = b + tile * load_four(root, start + offset + length)
            c = c + tile * load_four(root, start + offset + 2 * length)
            d = d + tile * load_four(root, start + offset + 3 * length)
        store(partial, 4 * row, row_totals(a, b, c, d))
    for offset in range(0, 4 * first, 16):  # partial @ partial.T
        tile = load_tile(partial, offset)
        p, q = p + tile * load_four(partial, offset), q + tile * load_four(partial, offset + 4)
        r, s = r + tile * load_four(partial, offset + 8), s + tile * load_four(partial, offset + 12)
    store(panel, 0, load_tile(panel, 4 * first) - row_totals(p, q, r, s))

    start, length = starts[first], (first // n_lanes + 1) * n_lanes
    for offset in range(0, length, n_lanes):  # new rows = identity - partial @ root
        row0, row1 = _unit_vector(root, first - offset), _unit_vector(root, first + 1 - offset)
        row2, row3 = _unit_vector(root, first + 2 - offset), _unit_vector(root, first + 3 - offset)
        for row in range(offset, first, 4):
            group = _load_group(factor, row, offset)
            row0 = row0 - _combine(partial, 4 * row, group)
            row1 = row1 - _combine(partial, 4 * row + 4, group)
            row2 = row2 - _combine(partial, 4 * row + 8, group)
            row3 = row3 - _combine(partial, 4 * row + 12, group)
        store(root, start + offset, row0)
        store(root, start + offset + length, row1)
        store(root, start + offset + 2 * length, row2)
        store(root, start + offset + 3 * length, row3)


@inline
def _unit_vector(like: Array, index: int) -> Any:
    """Return a vector of zeros with a one at ``index``, or only zeros if ``index`` is outside."""
    one = splat(like, 1)
    return where(first_lanes(one, index), 0, where(first_lanes(one, index + 1), one, 0))


@inline
def _orthonormalise(factor: Factor, first: int, count: int) -> float:
    """Apply Gram-Schmidt to up to four remainders, and return the last one's squared length."""
    root = factor.root
    gram = factor.panel  # The 4 x 4 Gram matrix of the remainders
    n_lanes = lanes(root)
    as_float = root.dtype.type
    start, length = factor.starts[first], (first // n_lanes + 1) * n_lanes
    distance: float = as_float(1)
    for new in range(4):
        if new == count:
            break
        distance = max(gram[5 * new], as_float(0))  # The diagonal entry
        row = start + new * length
        # The rounding error of a small distance grows with the weights of the remainder, so the
        # ridge must grow with them too.
        weight_energy = (
            squared_norm(root, row, length) if distance < _SMALL_DISTANCE else as_float(1)
        )
        inverse_pivot = as_float(1) / (distance + as_float(factor.ridge) * weight_energy)
        for later in range(new + 1, 4):
            coefficient = gram[4 * new + later] * inverse_pivot
            for other in range(later, 4):
                gram[4 * later + other] -= coefficient * gram[4 * new + other]
        scale = math.sqrt(inverse_pivot)
        for offset in range(row, row + length, n_lanes):
            remainder = load(root, offset)
            store(root, offset, scale * remainder)
            for later in range(new + 1, 4):
                position = offset + (later - new) * length
                coefficient = gram[4 * new + later] * inverse_pivot
                store(root, position, load(root, position) - coefficient * remainder)
    return distance


@inline
def remove(factor: Factor, size: int, slot: int, solution: Array) -> None:
    """Remove the atom in ``slot`` by a Cholesky downdate. Each later atom moves down one slot.

    ``solution`` holds a result of :func:`solve`. It is updated to solve the system without the
    atom.
    """
    atoms, root, starts, carried, _, _ = factor
    n_lanes = lanes(root)
    for offset in range(0, size, n_lanes):
        store(carried, offset, _load_without(root, starts[slot], offset, slot, slot))
    # Givens rotations move the atom's whole column into the carried row, which is then dropped.
    carried_entry = float(root[starts[slot] + slot])
    squares = carried_entry * carried_entry
    for row in range(slot + 1, size):
        entry = float(root[starts[row] + slot])
        squares += entry * entry
        length = math.sqrt(squares)
        cos, sin = carried_entry / length, entry / length
        carried_entry = length
        for offset in range(0, row, n_lanes):
            current = _load_without(root, starts[row], offset, slot, row)
            other = load(carried, offset)
            store(carried, offset, cos * other + sin * current)
            store(root, starts[row - 1] + offset, cos * current - sin * other)
        atoms[row - 1] = atoms[row]

    # The carried row is now a multiple of the inverse's column for the atom.
    coefficient = solution[slot] / carried_entry
    for offset in range(0, size, n_lanes):
        rest = _load_without(solution, runtime_int(0), offset, slot, size - 1)
        store(solution, offset, rest - coefficient * load(carried, offset))


@inline
def _load_without(array: Array, start: int, offset: int, slot: int, length: int) -> Any:
    """Load a vector from the row at ``start``, as if the row's entry at ``slot`` were deleted.

    The shortened row has ``length`` entries. Lanes after those are zero.
    """
    unshifted, shifted = load(array, start + offset), load(array, start + offset + 1)
    joined = where(first_lanes(unshifted, slot - offset), unshifted, shifted)
    return where(first_lanes(unshifted, length - offset), joined, 0)
