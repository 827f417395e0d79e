"""The inverse of the active atoms' Gram matrix, kept up to date as atoms come and go.

It is held as ``root.T @ root``, where ``root`` is the inverse of the Cholesky factor. Solving is
then one pass of plain products, which vectorise where triangular solves do not, and rounding
grows only with the square root of the condition number.

The Gram matrix is given a tiny ridge, so that dependent atoms need no special case: a Newton step
among them is merely very long, and stops where the first code reaches zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline, unsigned, variable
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


class Factor(NamedTuple):
    """One thread's factor. Its user keeps count of the ``size`` slots that are filled."""

    atoms: Array  # The atom in each slot; unsigned, and some atom even in the unfilled ones
    root: Array
    starts: Array  # Where each row of the root begins
    panel: Array  # Scratch, like the next
    half: Array
    ridge: float


def make_factor(capacity: int, dtype: DTypeLike) -> Factor:
    """An empty factor with room for ``capacity`` atoms. Memory is touched only as it fills.

    The root's rows are packed end to end, so that a typical one stays in the first-level cache.
    Each is padded with zeros to whole vectors. They are written and read in groups of four, which
    have one length; a group's rows past ``size`` hold any finite values.
    """
    step, rows = VECTOR_BYTES // np.dtype(dtype).itemsize, capacity + 4
    starts = np.zeros(rows + 1, np.intp)
    np.cumsum((np.arange(rows) // step + 1) * step, out=starts[1:])
    panel, half = aligned((2, 4 * padded(rows, dtype)), dtype)
    root = aligned((int(starts[-1]),), dtype)
    ridge = 2e-7 if root.itemsize == 4 else 1e-14
    return Factor(np.zeros(rows, np.uint32), root, starts, panel, half, ridge)


@inline
def solve(factor: Factor, size: int, given: Array, out: Array) -> float:
    """``out = inverse @ given``. Return the two's dot product."""
    root, starts, half, step = factor.root, factor.starts, factor.half, lanes(out)
    zero = splat(out, 0)
    for row in range(0, size, 4):  # half = root @ given
        start, length = starts[unsigned(row)], (row // step + 1) * step
        a = b = c = d = zero
        for at in range(0, length, step):
            part = where(first_lanes(zero, size - at), load(given, at), 0)
            a = a + part * load(root, start + at)
            b = b + part * load(root, start + at + length)
            c = c + part * load(root, start + at + 2 * length)
            d = d + part * load(root, start + at + 3 * length)
        store(half, row, totals(a, b, c, d))
    store(half, size, zero)

    for at in range(0, size, step):  # out = half @ root
        a = zero
        for row in range(at, size, 4):
            a = a + _combine(half, row, _group(factor, row, at))
        store(out, at, a)
    return squared_norm(half, variable(0), size)


@inline
def _group(factor: Factor, row: int, at: int) -> tuple[Any, Any, Any, Any]:
    """The vectors at one column of a group of four rows."""
    root, step = factor.root, lanes(factor.root)
    start, length = factor.starts[unsigned(row)] + at, (row // step + 1) * step
    a, b = load(root, start), load(root, start + length)
    return a, b, load(root, start + 2 * length), load(root, start + 3 * length)


@inline
def _combine(weights: Array, at: int, group: tuple[Any, Any, Any, Any]) -> Any:
    a, b, c, d = group
    sums = weights[unsigned(at)] * a + weights[unsigned(at + 1)] * b
    return sums + weights[unsigned(at + 2)] * c + weights[unsigned(at + 3)] * d


@inline
def extend(factor: Factor, size: int, count: int, gram: Array) -> float:
    """Take in the unit atoms listed in slots ``size`` to ``count``, a group of four at a time.

    Return the last one's squared distance from the span of those before it.
    """
    distance = 1.0
    for first in range(size // 4 * 4, count, 4):
        _gather(factor, first, count - 1, gram)
        _project(factor, first)
        distance = _orthonormalise(factor, first, count - first)
    return distance


@inline
def _gather(factor: Factor, first: int, last: int, gram: Array) -> None:
    """Fill the panel with tiles of Gram entries: a row for each new atom, four slots across."""
    atoms, panel = factor.atoms, factor.panel
    a, b = atoms[first], atoms[min(first + 1, last)]  # A short group repeats its last atom.
    c, d = atoms[min(first + 2, last)], atoms[min(first + 3, last)]
    for group in range(0, first + 4, 4):
        for column in range(4):
            old, at = atoms[unsigned(group + column)], 4 * group + column
            entries = gram[a, old], gram[b, old], gram[c, old], gram[d, old]
            for new in range(4):
                panel[unsigned(at + 4 * new)] = entries[new]


@inline
def _project(factor: Factor, first: int) -> None:
    """Take from four new atoms what the older ones explain.

    Their rows of the root get what is left of each, as weights on all atoms. The panel's first
    tile gets the Gram matrix of those remainders.
    """
    _, root, starts, panel, half, _ = factor
    step, zeros = lanes(root), splat(load_tile(panel, 0), 0)
    p = q = r = s = zeros
    for row in range(0, first, 4):  # half = panel @ root.T, in tiles
        start, length = starts[unsigned(row)], (row // step + 1) * step
        a = b = c = d = zeros
        for at in range(0, row + 4, 4):
            tile = load_tile(panel, 4 * at)
            a = a + tile * load_four(root, start + at)
            b = b + tile * load_four(root, start + at + length)
            c = c + tile * load_four(root, start + at + 2 * length)
            d = d + tile * load_four(root, start + at + 3 * length)
        store(half, 4 * row, row_totals(a, b, c, d))
    for at in range(0, 4 * first, 16):  # half @ half.T
        tile = load_tile(half, at)
        p, q = p + tile * load_four(half, at), q + tile * load_four(half, at + 4)
        r, s = r + tile * load_four(half, at + 8), s + tile * load_four(half, at + 12)
    store(panel, 0, load_tile(panel, 4 * first) - row_totals(p, q, r, s))

    start, length = starts[first], (first // step + 1) * step
    for at in range(0, length, step):  # The new rows = identity - half @ root
        e, f = _unit(root, first - at), _unit(root, first + 1 - at)
        g, h = _unit(root, first + 2 - at), _unit(root, first + 3 - at)
        for row in range(at, first, 4):
            group = _group(factor, row, at)
            e, f = e - _combine(half, 4 * row, group), f - _combine(half, 4 * row + 4, group)
            g, h = g - _combine(half, 4 * row + 8, group), h - _combine(half, 4 * row + 12, group)
        store(root, start + at, e)
        store(root, start + at + length, f)
        store(root, start + at + 2 * length, g)
        store(root, start + at + 3 * length, h)


@inline
def _unit(like: Array, index: int) -> Any:
    """A vector of zeros with a one at ``index``, if it reaches that far."""
    one = splat(like, 1)
    return where(first_lanes(one, index), 0, where(first_lanes(one, index + 1), one, 0))


@inline
def _orthonormalise(factor: Factor, first: int, count: int) -> float:
    """Gram-Schmidt on up to four remainders. Return the last one's squared length."""
    root, gram, step, real = factor.root, factor.panel, lanes(factor.root), factor.root.dtype.type
    start, length = factor.starts[first], (first // step + 1) * step
    distance: float = real(1)
    for new in range(4):
        if new == count:
            break
        distance, row = max(gram[5 * new], real(0)), start + new * length
        # A small distance's rounding grows with the weights that rebuild it; so must the ridge.
        weights = squared_norm(root, row, length) if distance < 0.02 else real(1)
        inverse = real(1) / (distance + real(factor.ridge) * weights)
        for later in range(new + 1, 4):
            share = gram[4 * new + later] * inverse
            for other in range(later, 4):
                gram[4 * later + other] -= share * gram[4 * new + other]
        scale = math.sqrt(inverse)
        for at in range(row, row + length, step):
            own = load(root, at)
            store(root, at, scale * own)
            for later in range(new + 1, 4):
                place = at + (later - new) * length
                store(root, place, load(root, place) - gram[4 * new + later] * inverse * own)
    return distance


@inline
def remove(factor: Factor, size: int, slot: int, solution: Array) -> None:
    """Take out the atom in ``slot``, and move the later ones up.

    ``solution``, a result of :func:`solve`, becomes that of the system without the atom.
    """
    atoms, root, starts, carried, _, _ = factor
    step = lanes(root)
    for at in range(0, size, step):
        store(carried, at, _without(root, starts[slot], at, slot, slot))
    # Givens rotations gather the atom's column into the carried row, which is then left out.
    gathered = float(root[starts[slot] + slot])
    squares = gathered * gathered
    for row in range(slot + 1, size):
        entry = float(root[starts[row] + slot])
        squares += entry * entry
        length = math.sqrt(squares)
        cos, sin, gathered = gathered / length, entry / length, length
        for at in range(0, row, step):
            own, other = _without(root, starts[row], at, slot, row), load(carried, at)
            store(carried, at, cos * other + sin * own)
            store(root, starts[row - 1] + at, cos * own - sin * other)
        atoms[row - 1] = atoms[row]

    # The carried row is now a multiple of the inverse's column for the atom.
    share = solution[slot] / gathered
    for at in range(0, size, step):
        rest = _without(solution, variable(0), at, slot, size - 1)
        store(solution, at, rest - share * load(carried, at))


@inline
def _without(array: Array, start: int, at: int, slot: int, length: int) -> Any:
    """The vector ``at`` in a row that has lost its value at ``slot``, and has ``length`` left."""
    own, next_ = load(array, start + at), load(array, start + at + 1)
    closed = where(first_lanes(own, slot - at), own, next_)
    return where(first_lanes(own, length - at), closed, 0)
