"""A lasso solver for rows with few features, which solves one row in each lane of a vector.

One such row is too short to fill a vector. The method is a plain active-set method in float64. All
lanes take a Newton step together, each on its active atoms. A lane that has reached the optimum on
those atoms then adds its most violating atom (see :mod:`.lasso`). If no atom violates, the row is
solved, and the lane starts its next row from the same codes.

Rows that do not converge, or whose codes are unreliable, are left for the general solver.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline, kernel, runtime_int, unsigned
from sparsetone.sparse.kernels.lasso import LassoLimits
from sparsetone.sparse.kernels.padding import aligned
from sparsetone.sparse.kernels.reductions import bits, total, update_argmax
from sparsetone.sparse.kernels.simd import TILE, load_tile, maximum, splat, store, where

_RUN_ROWS = 64  # A lane takes this many consecutive rows at a time.
_RIDGE = 1e-14
_MAX_NEWTON_STEPS = 4  # The most Newton steps between two searches for a new atom
_DEADLINE_PERIOD = 16  # The number of iterations between two checks for rows that take too long


class Atoms(NamedTuple):
    """Unit atoms in float64, padded to an even number with a zero atom.

    The fields after ``values`` are the same as in :class:`.Workspace`.
    """

    values: Array  # (n_atoms, n_features)
    gram: Array
    scales: Array
    penalties: Array
    negative_barrier: float


class Lanes(NamedTuple):
    """The state of all lanes. The last axis of each array has one entry for each lane.

    A *slot* holds one active atom of a lane. A slot is empty if its sign is zero.
    """

    # Shape (n_features, TILE):
    row: Array
    error: Array  # The row minus its reconstruction

    values: Array  # (n_slots * n_features, TILE): the values of the atom in each slot

    # Shape (n_slots * n_slots, TILE):
    gram: Array  # The Gram matrix of the slots' atoms, below the diagonal
    factor: Array  # Its LDL factorisation

    # Shape (n_slots, TILE):
    sign: Array
    signed_penalty: Array
    code: Array
    slope: Array  # The negative gradient of the objective
    direction: Array  # The Newton step
    atom: Array

    # Shape (2, TILE):
    results: Array  # The most violating atom, and the gain
    progress: Array  # The row's position in the order, and the iteration at which it times out


def make_lanes(n_atoms: int, n_features: int) -> Lanes:
    """Return the state of lanes that have no rows yet."""
    # One extra slot is needed, because a new atom is added before the atom it replaces is removed.
    n_slots = min(n_atoms, n_features + 1)

    def tiles(count: int) -> Array:
        return aligned((count, TILE), np.float64, fill=0)

    return Lanes(
        row=tiles(n_features),
        error=tiles(n_features),
        values=tiles(n_slots * n_features),
        gram=tiles(n_slots**2),
        factor=tiles(n_slots**2),
        sign=tiles(n_slots),
        signed_penalty=tiles(n_slots),
        code=tiles(n_slots),
        slope=tiles(n_slots),
        direction=tiles(n_slots),
        atom=np.zeros((n_slots, TILE), np.uint32),
        results=tiles(2),
        progress=np.zeros((2, TILE), np.uintp),
    )


@inline
def _get(array: Array, index: int) -> Any:
    """Load ``array[index]``, which has one value for each lane."""
    return load_tile(array, index * TILE)


@inline
def _put(array: Array, index: int, tile: Any) -> None:
    """Store one value for each lane in ``array[index]``."""
    store(array, index * TILE, tile)


@kernel
def solve_in_lanes(
    state: Lanes,
    atoms: Atoms,
    limits: LassoLimits,
    rows: Array,
    order: Array,
    codes: Array,
    gains: Array,
    solved: Array,
) -> None:
    """Solve the lasso for ``rows``, of shape (n_rows, n_features), in the given ``order``.

    The results are written to ``codes``, ``gains`` and ``solved``, as in :func:`.solve_rows`.
    ``codes`` and ``solved`` must hold zeros, and they stay zero for a row that is not solved.
    """
    # busy, idle, settled, growing, reliable, done and failed are sets of lanes, stored as bits.
    # A loop over such a set takes the lowest bit, and clears it with `x & (x - 1)`.
    busy = n_used = iteration = next_run = runtime_int(0)
    idle = (1 << TILE) - 1
    max_iterations = 16 * len(state.sign) + 16
    while True:
        while idle:  # Give each idle lane its next row.
            lane, idle = unsigned(trailing_zeros(idle)), idle & (idle - 1)
            position = runtime_int(state.progress[0, lane]) + 1
            if position % _RUN_ROWS == 0 or iteration == 0:
                position, next_run = next_run, next_run + _RUN_ROWS
            if position < len(order):
                busy |= 1 << runtime_int(lane)
                state.progress[0, lane] = position
                state.progress[1, lane] = iteration + max_iterations
                for feature in range(rows.shape[1]):
                    state.row[feature, lane] = rows[order[unsigned(position)], feature]
        if not busy:
            return
        iteration += 1
        _update_slopes(state, n_used)
        # A Newton step is cheaper than the search for a new atom, and a lane can use that search
        # only after a full step. So repeat the step while many lanes are blocked.
        for _ in range(_MAX_NEWTON_STEPS):
            if _newton(state, n_used) <= TILE // 4:
                break
        max_slope, l1_norm = _update_slopes(state, n_used)
        threshold = maximum(limits.rounding * 2 * l1_norm, splat(l1_norm, limits.tolerance))
        settled = busy & bits(max_slope <= threshold)
        growing = settled & bits(_find_most_violating(state, atoms) > threshold)
        done = settled & ~growing
        reliable = bits(l1_norm * l1_norm <= _gain(state, n_used) * (2 * limits.max_growth**2))
        failed, done = done & ~reliable, done & reliable
        while growing:  # Add an atom to each lane that needs one.
            lane, growing = unsigned(trailing_zeros(growing)), growing & (growing - 1)
            n_used = _add_atom(state, atoms, lane, n_used)
        if iteration % _DEADLINE_PERIOD == 0:
            for late_lane in range(TILE):
                failed |= (busy & ~done) & ((iteration > state.progress[1, late_lane]) << late_lane)
        idle = done | failed
        busy &= ~idle
        while done:  # Write out the solved rows.
            lane, done = unsigned(trailing_zeros(done)), done & (done - 1)
            row = order[state.progress[0, lane]]
            gains[row], solved[row] = state.results[1, lane], True
            for slot in range(n_used):  # An empty slot has a zero code, so it changes nothing.
                atom = state.atom[slot, lane]
                codes[row, atom] += state.code[slot, lane] * atoms.scales[atom]
        while failed:  # Reset these lanes, so that their next rows start from zero.
            lane, failed = unsigned(trailing_zeros(failed)), failed & (failed - 1)
            for slot in range(n_used):
                state.sign[slot, lane] = state.code[slot, lane] = 0
        if n_used and not bits(abs(_get(state.sign, n_used - 1)) > 0):
            n_used -= 1


@inline
def _update_slopes(state: Lanes, n_used: int) -> tuple[Any, Any]:
    """Recompute the error and the slopes. Return the largest slope and the codes' L1 norm."""
    n_features = len(state.row)
    max_slope = l1_norm = splat(_get(state.row, 0), 0)
    for feature in range(n_features):
        error = _get(state.row, feature)
        for slot in range(n_used):
            error = error - _get(state.code, slot) * _get(state.values, slot * n_features + feature)
        _put(state.error, feature, error)
    for slot in range(n_used):
        slope = 0 - _get(state.signed_penalty, slot)
        for feature in range(n_features):
            error = _get(state.error, feature)
            slope = slope + error * _get(state.values, slot * n_features + feature)
        slope = where(_get(state.sign, slot) == 0, 0, slope)
        _put(state.slope, slot, slope)
        max_slope = maximum(max_slope, abs(slope))
        l1_norm = l1_norm + abs(_get(state.code, slot))
    return max_slope, l1_norm


@inline
def _newton(state: Lanes, n_used: int) -> float:
    """Take a Newton step in every lane, and return the number of lanes that were blocked.

    The step is solved by an LDL factorisation, with L stored below the diagonal and L times D above
    it. A lane is *blocked* if a code would change sign. The step then stops where that code is
    zero, and the code's slot is emptied.
    """
    factor = state.factor
    direction = state.direction
    n_slots = len(state.sign)
    for j in range(n_used):  # Factorisation and forward substitution
        rhs = _get(state.slope, j)
        pivot = splat(rhs, 1 + _RIDGE)
        for k in range(j):
            pivot = pivot - _get(factor, j * n_slots + k) * _get(factor, k * n_slots + j)
            rhs = rhs - _get(factor, k * n_slots + j) * _get(direction, k)
        inverse_pivot = where(_get(state.sign, j) == 0, 0, 1 / maximum(pivot, splat(pivot, _RIDGE)))
        _put(direction, j, rhs * inverse_pivot)
        for i in range(j + 1, n_used):
            entry = _get(state.gram, i * n_slots + j)
            for k in range(j):
                entry = entry - _get(factor, i * n_slots + k) * _get(factor, k * n_slots + j)
            _put(factor, j * n_slots + i, entry)
            _put(factor, i * n_slots + j, entry * inverse_pivot)
    step_size = splat(_get(direction, 0), 1)
    blocking = splat(step_size, -1)
    for j in range(n_used - 1, -1, -1):  # Back substitution, and the ratio test
        component, code = _get(direction, j), _get(state.code, j)
        for i in range(n_used - 1, j, -1):
            component = component - _get(factor, i * n_slots + j) * _get(direction, i)
        _put(direction, j, component)
        blocks = (code + step_size * component) * _get(state.sign, j) < 0
        if bits(blocks):
            step_size = where(blocks, abs(code / component), step_size)
            blocking = where(blocks, j, blocking)
    for j in range(n_used):
        code, sign = _get(state.code, j) + step_size * _get(direction, j), _get(state.sign, j)
        sign = where(blocking == j, 0, where(code * sign < 0, 0, sign))
        _put(state.sign, j, sign)
        _put(state.slope, j, (1 - step_size) * _get(state.slope, j))
        _put(state.code, j, where(sign == 0, 0, code))
    return total(where(blocking < 0, 0, splat(step_size, 1)))  # type: ignore[no-any-return]


@inline
def _find_most_violating(state: Lanes, atoms: Atoms) -> Any:
    """Store each lane's most violating atom in ``state.results[0]``, and return the violations."""
    best = positions = zero = splat(_get(state.row, 0), 0)
    for atom in range(0, len(atoms.values), 2):
        first = second = zero
        for feature in range(len(state.row)):
            error = _get(state.error, feature)
            first = first + atoms.values[unsigned(atom), feature] * error
            second = second + atoms.values[unsigned(atom + 1), feature] * error
        if atoms.negative_barrier == 0:
            first, second = abs(first), abs(second)
        violation = first - atoms.penalties[atom]
        best, positions = update_argmax(best, positions, violation, atom)
        violation = second - atoms.penalties[atom + 1]
        best, positions = update_argmax(best, positions, violation, atom + 1)
    _put(state.results, 0, positions)
    return best


@inline
def _gain(state: Lanes, n_used: int) -> Any:
    """Store and return each lane's gain: the objective of zero codes minus the current one."""
    gain = splat(_get(state.row, 0), 0)
    for feature in range(len(state.row)):
        row, error = _get(state.row, feature), _get(state.error, feature)
        gain = gain + 0.5 * (row - error) * (row + error)
    for slot in range(n_used):
        gain = gain - _get(state.signed_penalty, slot) * _get(state.code, slot)
    _put(state.results, 1, gain)
    return gain


@inline
def _add_atom(state: Lanes, atoms: Atoms, lane: int, n_used: int) -> int:
    """Put one lane's most violating atom in its first empty slot. Return the new ``n_used``."""
    atom = unsigned(state.results[0, lane])
    n_slots = len(state.sign)
    n_features = len(state.row)
    slot = n_used
    for other in range(n_used - 1, -1, -1):
        slot = other if state.sign[unsigned(other), lane] == 0 else slot
    if slot == n_slots:  # Only rounding errors can fill every slot. The row will then time out.
        return n_used
    correlation = 0.0
    for feature in range(n_features):
        state.values[unsigned(slot * n_features + feature), lane] = atoms.values[atom, feature]
        correlation += atoms.values[atom, feature] * state.error[feature, lane]
    for other in range(n_slots):
        entry = unsigned(max(slot, other) * n_slots + min(slot, other))
        state.gram[entry, lane] = atoms.gram[atom, state.atom[other, lane]]
    sign = np.copysign(1.0, correlation)
    state.atom[slot, lane], state.sign[slot, lane] = atom, sign
    state.signed_penalty[slot, lane] = sign * atoms.penalties[atom]
    return max(n_used, slot + 1)
