"""The inverse of the active atoms' Gram matrix, kept up to date as atoms come and go.

It is held as ``root.T @ root``, where ``root`` is the inverse of the Cholesky factor. Solving is
then one pass of plain products, which vectorise where triangular solves do not, and rounding
grows only with the square root of the condition number. The rows are packed end to end, each
padded with zeros to whole vectors, so that a typical factor stays in the first-level cache.

The Gram matrix is given a tiny ridge, so that dependent atoms need no special case: a Newton step
among them is merely very long, and stops where the first code reaches zero.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline
from sparsetone.sparse.kernels.simd import (
    aligned,
    lanes,
    load,
    padded,
    splat,
    squared_norm,
    store,
    totals,
)


class Factor(NamedTuple):
    """One thread's factor. Its user keeps count of the ``size`` slots that are filled."""

    atoms: Array  # The atom in each slot; unsigned, which spares Numba's negative-index test
    root: Array
    starts: Array  # Where each row of the root begins
    spare: Array  # Scratch vectors
    found: Array
    ridge: float


def make_factor(capacity: int, dtype: DTypeLike) -> Factor:
    """An empty factor with room for ``capacity`` atoms. Memory is touched only as it fills."""
    step = padded(1, dtype)
    starts = np.zeros(capacity + 5, np.intp)
    np.cumsum((np.arange(capacity + 4) // step + 1) * step, out=starts[1:])
    spare, found = aligned((2, padded(capacity, dtype) + 2 * step), dtype, fill=0)
    root = aligned((int(starts[-1]),), dtype)
    ridge = 2e-7 if root.itemsize == 4 else 1e-14
    return Factor(np.zeros(capacity + 1, np.uint32), root, starts, spare, found, ridge)


@inline
def solve(factor: Factor, size: int, given: Array, offset: int, out: Array) -> float:
    """``out = inverse @ given[offset:]``, four rows at a time. Return the two's dot product."""
    root, starts, half, step = factor.root, factor.starts, factor.spare, lanes(out)
    zero = splat(out, 0)
    for row in range(0, size, 4):  # half = root @ given
        start, length = starts[row], starts[row + 1] - starts[row]
        a = b = c = d = zero
        for at in range(0, length, step):
            part = load(given, offset + at)
            a = a + part * load(root, start + at)
            b = b + part * load(root, start + at + length)
            c = c + part * load(root, start + at + 2 * length)
            d = d + part * load(root, start + at + 3 * length)
        store(half, row, totals(a, b, c, d))
    store(half, size, zero)

    for at in range(0, size + 1, step):  # out = half @ root
        a = b = c = d = zero
        for row in range(at, size, 4):
            start, length = starts[np.uintp(row)] + at, (row // step + 1) * step
            a = a + splat(out, half[np.uintp(row)]) * load(root, start)
            b = b + splat(out, half[np.uintp(row + 1)]) * load(root, start + length)
            c = c + splat(out, half[np.uintp(row + 2)]) * load(root, start + 2 * length)
            d = d + splat(out, half[np.uintp(row + 3)]) * load(root, start + 3 * length)
        store(out, at, (a + b) + (c + d))
    return squared_norm(half, size)


@inline
def extend(factor: Factor, size: int, count: int, gram: Array) -> float:
    """Take in the unit atoms listed in slots ``size`` to ``count``.

    Return the last one's squared distance from the span of those before it.
    """
    atoms, root, starts, _, found, ridge = factor
    # Gathering every Gram entry first lets the cache misses overlap.
    for new in range(size, count):
        start, atom = starts[new], atoms[new]
        # Clear this row and, since solve reads whole groups of four, the rest of a new group.
        for at in range(start, starts[new + (1 if new % 4 else 4)], lanes(root)):
            store(root, at, splat(root, 0))
        for slot in range(new):
            root[np.uintp(start + slot)] = gram[atom, atoms[slot]]
    distance = 1.0
    for new in range(size, count):
        distance = max(1 - solve(factor, new, root, starts[new], found), 0.0)
        # A small distance's rounding grows with the weights that rebuild it; so must the ridge.
        weights = squared_norm(found, new) if distance < 0.02 else 0.0
        scale = 1 / math.sqrt(distance + ridge * (1 + weights))
        for at in range(0, new + 1, lanes(root)):
            store(root, starts[new] + at, splat(root, -scale) * load(found, at))
        root[starts[new] + new] = scale
    return distance


@inline
def remove(factor: Factor, size: int, slot: int, solution: Array) -> None:
    """Take out the atom in ``slot``, and move the later ones up.

    ``solution``, a result of :func:`solve`, becomes that of the system without the atom.
    """
    atoms, root, starts, carried, rotated, _ = factor
    step = lanes(root)
    for at in range(0, size, step):
        store(carried, at, load(root, starts[slot] + at) if at <= slot else splat(root, 0))
    # Givens rotations gather the atom's column into the carried row, which is then left out.
    gathered = float(carried[slot])
    for row in range(slot + 1, size):
        entry = root[starts[row] + slot]
        length = math.sqrt(gathered * gathered + entry * entry)
        cos, sin = splat(root, gathered / length), splat(root, entry / length)
        gathered = length
        for at in range(0, row + 1, step):
            own, other = load(root, starts[row] + at), load(carried, at)
            store(carried, at, cos * other + sin * own)
            store(rotated, at, cos * own - sin * other)
        for at in range(0, row, step):
            store(root, starts[row - 1] + at, load(rotated, at))
        for column in range(slot, row):
            root[np.uintp(starts[row - 1] + column)] = rotated[np.uintp(column + 1)]
        if row % step:
            root[starts[row - 1] + row] = 0

    # The carried row is now a multiple of the inverse's column for the atom.
    share = splat(root, solution[slot] / gathered)
    for at in range(0, size, step):
        store(solution, at, load(solution, at) - share * load(carried, at))
    for later in range(slot + 1, size):
        atoms[later - 1], solution[later - 1] = atoms[later], solution[later]
