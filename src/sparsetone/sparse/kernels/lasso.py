"""The lasso kernel: greedy descent finds the atoms, and Newton steps make their codes exact.

For unit atoms with Gram matrix ``G`` and a row's correlations ``c``, it minimises

    0.5 * z @ G @ z - c @ z + sum(penalty * abs(z))

The optimum is where each residual correlation ``r = c - G @ z`` lies in its interval: the point
``penalty * sign(z)`` for an active atom, and ``[-penalty, penalty]`` for the others. How far one
lies outside is its *violation*. Each round lowers the objective in three steps:

1. Descend on the most violating atoms, again and again. This is quick to find the active atoms,
   but crawls toward their values when they are coherent.
2. Solve exactly on the active atoms, dropping any whose code reaches zero on the way.
3. Recompute every residual correlation, which clears accumulated rounding, and check them all.
"""

from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels import factor as inverse
from sparsetone.sparse.kernels.compiling import inline, kernel, variable
from sparsetone.sparse.kernels.factor import Factor
from sparsetone.sparse.kernels.rows import subtract_rows
from sparsetone.sparse.kernels.simd import (
    aligned,
    keep_largest,
    lanes,
    largest_indices,
    load,
    maximum,
    splat,
    store,
)

_SHRINK = 0.15  # Descent hands over once it has cut the round's violation to this share.


class Workspace(NamedTuple):
    """One thread's state for the row in hand. Between rows, every atom is inactive."""

    gram: Array  # (width, width), padded to whole vectors like the rest
    ceiling: Array  # The interval of an inactive atom
    floor: Array
    upper: Array  # The interval of each atom now
    lower: Array
    code: Array
    sign: Array
    residual: Array
    listed: Array  # Whether the atom is in the factor's list
    values: Array  # By slot of the factor, like the next
    direction: Array


class Effort(NamedTuple):
    """When to stop."""

    tolerance: float  # The violation to accept
    handover: float  # The violation that the first descent aims for, at the least
    rounding: float  # The violation that rounding can cause, for each unit of a residual's terms
    max_noise: float  # With more rounding than this, a row needs a wider float type
    max_growth: float  # So it does if its codes are this many times larger than what they explain
    max_steps: int  # Of descent, in each round
    max_rounds: int


def make_workspace(gram: Array, penalties: Array, positive: bool) -> Workspace:
    """A workspace for a padded Gram matrix and a penalty for each atom."""
    width = gram.shape[1]
    ceiling, floor, upper, lower, code, sign, residual = aligned((7, width), gram.dtype, fill=0)
    ceiling[:] = np.inf
    ceiling[: len(penalties)] = penalties
    floor[:] = -np.inf if positive else -ceiling
    upper[:], lower[:] = ceiling, floor
    listed = np.zeros(width, np.bool_)
    by_slot = aligned((2, 2 * width), gram.dtype, fill=0)
    return Workspace(gram, ceiling, floor, upper, lower, code, sign, residual, listed, *by_slot)


@kernel
def solve_rows(
    work: Workspace,
    factor: Factor,
    effort: Effort,
    correlations: Array,
    scales: Array,
    warm: bool,
    order: Array,
    codes: Array,
    gains: Array,
    solved: Array,
) -> None:
    """Write each row's codes, times ``scales``, into ``codes``: zeros, or the start if ``warm``.

    ``gains`` gets how far each row's objective is below that of a zero code, or NaN if rounding
    hides that. If ``order`` is not empty, it gives the place of each row's results, and each row
    starts from the one before.
    """
    atoms, follow = factor.atoms, len(order) > 0
    size = count = variable(0)
    for row in range(len(codes)):
        place = order[row] if follow else row
        for atom in range(codes.shape[1] if warm else 0):
            if codes[row, atom] != 0:
                _set_code(work, atom, float(codes[row, atom] / scales[atom]))
                count = _enlist(work, atoms, count, atom)
                codes[row, atom] = 0
        done, size, count = _solve_row(work, factor, effort, correlations, row, size, count)
        gain = norm = 0.0
        for atom in atoms[:count]:
            code = work.code[atom]
            gain += code * (0.5 * (correlations[row, atom] + work.residual[atom]))
            gain -= abs(code) * work.ceiling[atom]
            norm += abs(code)
            codes[place, atom] = code * scales[atom]
        # Rounding grows with the codes, until huge ones would seem optimal whatever they are.
        if not norm * norm <= 2 * gain * effort.max_growth**2 < np.inf:
            done, gain = False, np.nan
        gains[place], solved[place] = gain, done
        # A fresh factor now and then keeps the rounding of its updates from adding up.
        if not (follow and done and row % 256 and row + 1 < len(codes)):
            for atom in atoms[:count]:
                _set_code(work, atom, 0.0)
                work.listed[atom] = False
            size = count = 0
        if not done:  # An overflow must not reach the next row through the padding.
            work.values[:] = work.direction[:] = factor.spare[:] = factor.found[:] = 0


@inline
def _solve_row(
    work: Workspace,
    factor: Factor,
    effort: Effort,
    correlations: Array,
    row: int,
    size: int,
    count: int,
) -> tuple[bool, int, int]:
    """The factor lists ``count`` atoms, of which the first ``size`` are in its root."""
    atoms, none = factor.atoms, work.code.dtype.type(0)
    for round_ in range(effort.max_rounds + 1):
        noise = effort.rounding * refresh(work, atoms, count, correlations, row)
        if size and round_ == 0:  # The last row's atoms are likely to be this one's.
            size = count = _newton(work, factor, size, count)
            continue
        atom, other = step(work, variable(0), none, variable(0), none)
        violation, enough = _violation(work, atom, none), max(effort.tolerance, noise)
        if violation <= enough or not np.isfinite(noise):
            return noise <= effort.max_noise, size, count
        if round_ == effort.max_rounds:
            break
        stop = _SHRINK * violation if round_ else min(effort.handover, 0.5 * violation)
        stop = max(stop, enough)
        for _ in range(effort.max_steps):
            # Two atoms share each pass, whose cost is mostly the wait for the arg-max.
            change, other_change = _descend(work, atom, none), none
            count = _enlist(work, atoms, count, atom)
            shift = change * work.gram[atom, other]
            if _violation(work, other, shift) > stop:
                other_change = _descend(work, other, shift)
                count = _enlist(work, atoms, count, other)
            else:
                other = atom
            atom, other = step(work, atom, change, other, other_change)
            violation = _violation(work, atom, none)
            if violation <= stop:
                break
        if violation <= effort.tolerance and effort.handover <= effort.tolerance:
            return True, size, count
        size = count = _newton(work, factor, size, count)
    return False, size, count


@inline
def _violation(work: Workspace, atom: int, shift: float) -> float:
    """An atom's violation once ``shift`` is taken from its residual correlation."""
    residual: float = work.residual[atom] - shift
    return max(residual - work.upper[atom], work.lower[atom] - residual)  # type: ignore[no-any-return]


@inline
def _set_code(work: Workspace, atom: int, value: float) -> None:
    ceiling, floor = work.ceiling[atom], work.floor[atom]
    work.code[atom] = value
    work.upper[atom] = floor if value < 0 else ceiling
    work.lower[atom] = ceiling if value > 0 else floor


@inline
def _enlist(work: Workspace, atoms: Array, count: int, atom: int) -> int:
    """List an atom unless it is listed, with no branch to mispredict. Return the new count."""
    atoms[count] = atom
    count += not work.listed[atom]
    work.listed[atom] = True
    return count


@inline
def _descend(work: Workspace, atom: int, shift: float) -> float:
    """Give one atom its best code with the others fixed, and return the change."""
    old = work.code[atom]
    free = old + (work.residual[atom] - shift)
    new = free - min(max(free, work.floor[atom]), work.ceiling[atom])
    _set_code(work, atom, new)
    return new - old  # type: ignore[no-any-return]


@inline
def step(
    work: Workspace, atom: int, change: float, other: int, other_change: float
) -> tuple[int, int]:
    """Pass changes in two codes on to the residual, and find the next two atoms meanwhile."""
    gram, residual = work.gram, work.residual
    first, second = atom * gram.shape[1], other * gram.shape[1]
    best = splat(gram, 0)
    for at in range(0, len(residual), lanes(gram)):
        moved = load(residual, at) - splat(gram, change) * load(gram, first + at)
        moved = moved - splat(gram, other_change) * load(gram, second + at)
        store(residual, at, moved)
        violations = maximum(moved - load(work.upper, at), load(work.lower, at) - moved)
        best = keep_largest(best, violations, at)
    return largest_indices(best)  # type: ignore[no-any-return]


@inline
def refresh(work: Workspace, atoms: Array, count: int, correlations: Array, row: int) -> float:
    """Compute the residual from scratch. Return its terms' size, which bounds its rounding."""
    for at in range(0, len(work.residual), lanes(work.residual)):
        store(work.residual, at, load(correlations, row * correlations.shape[1] + at))
    norm = abs(float(correlations[row, atoms[0]])) if count else 0.0
    for slot in range(count):
        work.values[slot] = work.code[atoms[slot]]
        norm += abs(work.values[slot])
    subtract_rows(work.residual, work.gram, atoms, work.values, count)
    return norm


@inline
def _newton(work: Workspace, factor: Factor, size: int, count: int) -> int:
    """Minimise over the listed atoms with their signs fixed. Return how many stay active."""
    atoms, code, sign, direction = factor.atoms, work.code, work.sign, work.direction
    factored = size
    for atom in atoms[factored:count]:
        atoms[size], work.listed[atom] = atom, code[atom] != 0
        size += code[atom] != 0
    inverse.extend(factor, factored, size, work.gram)

    for slot in range(size):
        atom = atoms[slot]
        sign[atom] = np.sign(code[atom])
        work.values[slot] = work.residual[atom] - work.upper[atom]
    inverse.solve(factor, size, work.values, variable(0), direction)

    while True:
        length, blocking = direction.dtype.type(1), -1
        for slot in range(size):
            atom = atoms[slot]
            if sign[atom] == 0:  # Descent has already taken it to zero.
                length, blocking = direction.dtype.type(0), slot
            elif (code[atom] + length * direction[slot]) * sign[atom] < 0:
                length, blocking = min(length, abs(code[atom] / direction[slot])), slot
        for slot in range(size):
            code[atoms[slot]] += length * direction[slot]
            direction[slot] -= length * direction[slot]
        if blocking < 0:
            break
        _set_code(work, atoms[blocking], 0.0)
        work.listed[atoms[blocking]] = False
        inverse.remove(factor, size, blocking, direction)
        size -= 1
    for atom in atoms[:size]:
        if code[atom] * sign[atom] <= 0:
            _set_code(work, atom, 0.0)
    return size
