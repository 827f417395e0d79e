"""The lasso for rows of a few features, where one row cannot fill a vector: each gets a lane.

This is a plain active-set method in float64. All lanes take a Newton step on their own atoms
together. Then each lane that has reached its optimum on them takes in its most violating atom or,
if there is none, goes on to its next row, whose codes start where the last one's ended.
Rows that it cannot vouch for are left to the general kernel.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline, kernel, unsigned, variable
from sparsetone.sparse.kernels.lasso import Effort
from sparsetone.sparse.kernels.padding import aligned
from sparsetone.sparse.kernels.reductions import bits, keep_largest, total
from sparsetone.sparse.kernels.simd import TILE, load_tile, maximum, splat, store, where

_RUN = 64  # A lane takes this many neighbouring rows at a time.
_RIDGE = 1e-14


class Atoms(NamedTuple):
    """Unit atoms in float64, padded to an even number with a zero atom."""

    values: Array
    gram: Array
    scales: Array
    penalties: Array
    barrier: float  # Infinite if no code may be negative, and else zero


class Lanes(NamedTuple):
    """The last axis of each array is the lanes. A slot whose sign is zero is empty."""

    row: Array  # (n_features, TILE)
    error: Array  # What the codes leave of it
    values: Array  # (n_slots * n_features, TILE): of each slot's atom
    gram: Array  # (n_slots * n_slots, TILE): below the diagonal, like the next
    factor: Array
    sign: Array  # (n_slots, TILE), like the next five
    pull: Array  # The signed penalty
    code: Array
    slope: Array
    direction: Array
    atom: Array
    found: Array  # (2, TILE): the most violating atom, and the gain
    place: Array  # (2, TILE): the row's turn in the order, and the step at which to give it up


def make_lanes(n_atoms: int, n_features: int) -> Lanes:
    slots = min(n_atoms, n_features + 1)  # An atom comes in before the one that it pushes out.
    lengths = [n_features] * 2 + [slots * n_features] + [slots**2] * 2 + [slots] * 5
    floats = [aligned((length, TILE), np.float64, fill=0) for length in lengths]
    atom, place = np.zeros((slots, TILE), np.uint32), np.zeros((2, TILE), np.uintp)
    return Lanes(*floats, atom, aligned((2, TILE), np.float64), place)  # type: ignore[call-arg]


@inline
def _get(array: Array, index: int) -> Any:
    return load_tile(array, index * TILE)


@inline
def _put(array: Array, index: int, tile: Any) -> None:
    store(array, index * TILE, tile)


@kernel
def solve_in_lanes(
    own: Lanes,
    atoms: Atoms,
    effort: Effort,
    rows: Array,
    order: Array,
    codes: Array,
    gains: Array,
    solved: Array,
) -> None:
    """Solve ``rows[order]`` into zeroed ``codes``. Those that are not ``solved`` stay zero."""
    busy = used = step = queue = variable(0)
    idle, patience = (1 << TILE) - 1, 16 * len(own.sign) + 16
    while True:
        while idle:
            lane, idle = unsigned(trailing_zeros(idle)), idle & (idle - 1)
            turn = variable(own.place[0, lane]) + 1
            if turn % _RUN == 0 or step == 0:
                turn, queue = queue, queue + _RUN
            if turn < len(order):
                busy |= 1 << variable(lane)
                own.place[0, lane], own.place[1, lane] = turn, step + patience
                for feature in range(rows.shape[1]):
                    own.row[feature, lane] = rows[order[unsigned(turn)], feature]
        if not busy:
            return
        step += 1
        _measure(own, used)
        for _ in range(4):  # A step costs less than the search for an atom, which must wait for it.
            if _newton(own, used) <= TILE // 4:
                break
        worst, norm = _measure(own, used)
        enough = maximum(effort.rounding * 2 * norm, splat(norm, effort.tolerance))
        settled = busy & bits(worst <= enough)
        growing = settled & bits(_price(own, atoms) > enough)
        done = settled & ~growing
        sound = bits(norm * norm <= _gain(own, used) * (2 * effort.max_growth**2))
        failed, done = done & ~sound, done & sound
        while growing:
            lane, growing = unsigned(trailing_zeros(growing)), growing & (growing - 1)
            used = _take_in(own, atoms, lane, used)
        if step % 16 == 0:
            for late in range(TILE):
                failed |= (busy & ~done) & ((step > own.place[1, late]) << late)
        idle = done | failed
        busy &= ~idle
        while done:
            lane, done = unsigned(trailing_zeros(done)), done & (done - 1)
            row = order[own.place[0, lane]]
            gains[row], solved[row] = own.found[1, lane], True
            for slot in range(used):  # An empty slot adds zero to its last atom.
                atom = own.atom[slot, lane]
                codes[row, atom] += own.code[slot, lane] * atoms.scales[atom]
        while failed:
            lane, failed = unsigned(trailing_zeros(failed)), failed & (failed - 1)
            for slot in range(used):
                own.sign[slot, lane] = own.code[slot, lane] = 0
        if used and not bits(abs(_get(own.sign, used - 1)) > 0):
            used -= 1


@inline
def _measure(own: Lanes, used: int) -> tuple[Any, Any]:
    """Compute the error and each slot's slope. Return the steepest, and the codes' L1 norm."""
    n_features = len(own.row)
    worst = norm = splat(_get(own.row, 0), 0)
    for feature in range(n_features):
        error = _get(own.row, feature)
        for slot in range(used):
            error = error - _get(own.code, slot) * _get(own.values, slot * n_features + feature)
        _put(own.error, feature, error)
    for slot in range(used):
        slope = 0 - _get(own.pull, slot)
        for feature in range(n_features):
            slope = slope + _get(own.error, feature) * _get(own.values, slot * n_features + feature)
        slope = where(_get(own.sign, slot) == 0, 0, slope)
        _put(own.slope, slot, slope)
        worst, norm = maximum(worst, abs(slope)), norm + abs(_get(own.code, slot))
    return worst, norm


@inline
def _newton(own: Lanes, used: int) -> float:
    """Solve by an LDL factor, step as far as every sign holds, and empty the slot that blocks.

    Below the factor's diagonal is L, and above it L times D. Return the number blocked.
    """
    factor, way, n = own.factor, own.direction, len(own.sign)
    for j in range(used):
        given = _get(own.slope, j)
        pivot = splat(given, 1 + _RIDGE)
        for k in range(j):
            pivot = pivot - _get(factor, j * n + k) * _get(factor, k * n + j)
            given = given - _get(factor, k * n + j) * _get(way, k)
        inverse = where(_get(own.sign, j) == 0, 0, 1 / maximum(pivot, splat(pivot, _RIDGE)))
        _put(way, j, given * inverse)
        for i in range(j + 1, used):
            entry = _get(own.gram, i * n + j)
            for k in range(j):
                entry = entry - _get(factor, i * n + k) * _get(factor, k * n + j)
            _put(factor, j * n + i, entry)
            _put(factor, i * n + j, entry * inverse)
    length = splat(_get(way, 0), 1)
    blocking = splat(length, -1)
    for j in range(used - 1, -1, -1):
        direction, code = _get(way, j), _get(own.code, j)
        for i in range(used - 1, j, -1):
            direction = direction - _get(factor, i * n + j) * _get(way, i)
        _put(way, j, direction)
        blocks = (code + length * direction) * _get(own.sign, j) < 0
        if bits(blocks):
            length = where(blocks, abs(code / direction), length)
            blocking = where(blocks, j, blocking)
    for j in range(used):
        code, sign = _get(own.code, j) + length * _get(way, j), _get(own.sign, j)
        sign = where(blocking == j, 0, where(code * sign < 0, 0, sign))
        _put(own.sign, j, sign)
        _put(own.slope, j, (1 - length) * _get(own.slope, j))
        _put(own.code, j, where(sign == 0, 0, code))
    return total(where(blocking < 0, 0, splat(length, 1)))  # type: ignore[no-any-return]


@inline
def _price(own: Lanes, atoms: Atoms) -> Any:
    """Note each lane's most violating atom, and return its violation."""
    best = places = zero = splat(_get(own.row, 0), 0)
    for atom in range(0, len(atoms.values), 2):
        first = second = zero
        for feature in range(len(own.row)):
            error = _get(own.error, feature)
            first = first + atoms.values[unsigned(atom), feature] * error
            second = second + atoms.values[unsigned(atom + 1), feature] * error
        if atoms.barrier == 0:
            first, second = abs(first), abs(second)
        best, places = keep_largest(best, places, first - atoms.penalties[atom], atom)
        best, places = keep_largest(best, places, second - atoms.penalties[atom + 1], atom + 1)
    _put(own.found, 0, places)
    return best


@inline
def _gain(own: Lanes, used: int) -> Any:
    gain = splat(_get(own.row, 0), 0)
    for feature in range(len(own.row)):
        row, error = _get(own.row, feature), _get(own.error, feature)
        gain = gain + 0.5 * (row - error) * (row + error)
    for slot in range(used):
        gain = gain - _get(own.pull, slot) * _get(own.code, slot)
    _put(own.found, 1, gain)
    return gain


@inline
def _take_in(own: Lanes, atoms: Atoms, lane: int, used: int) -> int:
    """Put a lane's most violating atom in its first empty slot. Return the slots now in use."""
    atom, n, n_features = unsigned(own.found[0, lane]), len(own.sign), len(own.row)
    slot = used
    for other in range(used - 1, -1, -1):
        slot = other if own.sign[unsigned(other), lane] == 0 else slot
    if slot == n:  # Only rounding asks for more, and the row will run out of steps.
        return used
    correlation = 0.0
    for feature in range(n_features):
        own.values[unsigned(slot * n_features + feature), lane] = atoms.values[atom, feature]
        correlation += atoms.values[atom, feature] * own.error[feature, lane]
    for other in range(n):
        place = unsigned(max(slot, other) * n + min(slot, other))
        own.gram[place, lane] = atoms.gram[atom, own.atom[other, lane]]
    sign = np.copysign(1.0, correlation)
    own.atom[slot, lane], own.sign[slot, lane] = atom, sign
    own.pull[slot, lane] = sign * atoms.penalties[atom]
    return max(used, slot + 1)
